import os
import re
import shutil
import struct
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from filekit import H264, PICTURE, TONE, ffmpeg, frame_times, probe, shown, source
from PIL import Image


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


def refused(dark, name):
    before = sorted(Path().iterdir())
    (line,) = dark(name, expect=1).lines
    assert sorted(Path().iterdir()) == before
    return line


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("in.mp4", b"", "the file is empty"),
        ("in.mp4", b"These are my notes about the video.\n", "not a video"),
        ("in.txt", b"These are my notes about the video.\n" * 99, "not a video"),
        ("in.png", b"These are my notes about the picture.\n", "not a video"),
        ("in.png", png_claiming(64, 64), "cut short or damaged"),
        ("in.png", png_claiming(9000, 9000), "too large"),
        ("in.png", png_claiming(60000, 60000), "too large"),
        ("in.png", png_claiming(8, 8), "too small"),
        ("in.y4m", b"YUV4MPEG2 W16000 H9000 F25:1 C420\nFRAME\n", "too large"),
        ("in.dng", b"II*\0", "raw"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_restored_is_refused_by_its_cause(dark, name, content, cause):
    Path(name).write_bytes(content)
    assert cause in refused(dark, name)


@pytest.mark.parametrize("name", ["in.mp4", "in.wav", "in.mp3"])
def test_sound_alone_is_refused(dark, tmp_path, name):
    assert "no video stream" in refused(dark, ffmpeg(TONE, tmp_path / name))


def test_a_recording_without_its_index_is_refused(dark, clip):
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    assert "index (moov atom) is missing" in refused(dark, clip)


def test_a_stack_of_pictures_is_not_taken_for_its_first(dark):
    Image.new("L", (32, 32)).save("in.tif", save_all=True, append_images=[Image.new("L", (32, 32))])
    assert "several pictures" in refused(dark, "in.tif")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_for(dark):
    os.mkfifo("in.mp4")
    assert "not a regular file" in refused(dark, "in.mp4")


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8", "list.ffconcat"])
@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile a.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"],
    ids=["concat", "hls"],
)
def test_a_playlist_opens_no_other_file(dark, clip, name, text):
    ffmpeg(f"{source(clip)} -c copy", clip.with_name("a.ts"))
    Path(name).write_text(text)
    assert "playlist" in refused(dark, name)


@pytest.mark.parametrize("name", ["file:clip.mp4", "concat:clip.mp4|clip.mp4"])
def test_an_address_is_only_a_name(dark, clip, name):
    assert "no such file" in refused(dark, name)


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("in.ts", ""),
        ("in.mp4", "-movflags faststart"),
        ("in.mp4", "-movflags frag_keyframe"),
        ("in.mkv", ""),
        ("in.avi", ""),
    ],
)
def test_a_file_cut_short_gives_what_it_has_and_says_how_much(dark, tmp_path, name, how):
    given = ffmpeg(f"{PICTURE} {TONE} {H264} -bf 0 {how}", tmp_path / name)
    whole = shown(given)
    given.write_bytes(given.read_bytes()[: given.stat().st_size * 6 // 10])
    (line,) = dark(given, "-o", "out.mp4", "--quiet", expect=3).lines
    frames = shown("out.mp4")
    assert "cut short" in line and f"restored {len(frames)} frames" in line
    assert 8 < len(frames) < 25 and len(frames) >= len(frame_times(given)) - 1
    assert abs(frames - whole[: len(frames)])[:-1].mean() < 2


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.ts"])
def test_damage_in_the_middle_loses_only_those_frames(dark, tmp_path, name):
    given = ffmpeg(f"-f lavfi -i testsrc2=s=96x64:r=25:d=3 {H264}", tmp_path / name)
    times, whole, data = frame_times(given), shown(given), bytearray(given.read_bytes())
    places = [int(packet["pos"]) for packet in probe(given, "-show_packets")["packets"]]
    data[places[18] + 20 : places[42]] = bytes(places[42] - places[18] - 20)
    given.write_bytes(data)
    (line,) = dark(given, "-o", "out.mp4", "--quiet", expect=3).lines
    after = frame_times("out.mp4")
    assert re.search(f"damaged: restored {len(after)} frames", line) and 40 < len(after) < 60
    assert after[-10:] == pytest.approx(times[-10:])
    assert abs(shown("out.mp4")[-10:] - whole[-10:]).mean() < 2


def test_errors_within_a_frame_are_reported(dark, clip):
    packet = probe(clip, "-select_streams", "v", "-show_packets")["packets"][8]
    data, middle = bytearray(clip.read_bytes()), int(packet["pos"]) + int(packet["size"]) // 2
    data[middle : middle + 200] = np.random.default_rng(0).bytes(200)
    clip.write_bytes(data)
    assert "damaged" in dark(clip, expect=3).err


def test_a_disk_too_full_for_the_join_is_found_early(dark, clip, monkeypatch):
    before = clip.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
        result = dark(clip, "-o", "out.mp4", expect=1)
    assert "disk is too full" in result.lines[-1] and "25/25" not in result.err
    assert not Path("out.mp4").exists() and clip.read_bytes() == before
    assert "carrying on: 10 of 25" in dark(clip, "-o", "out.mp4").err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_disk_that_fills_is_named(dark, clip, monkeypatch):
    from unmurk.media.container import open_output

    monkeypatch.setattr("unmurk.media.video_writer.open_output", lambda _, muxer: open_output(Path("/dev/full"), muxer))
    assert dark(clip, "-o", "out.mp4", "--quiet", expect=1).lines == ["unmurk: cannot write out.mp4: the disk is full"]
    assert not Path("out.mp4").exists()


def test_an_unwritable_folder_is_found_before_any_work(dark, clip, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")  # a mode would not stop root

    monkeypatch.setattr(Path, "mkdir", refuse)
    assert dark(clip, "-o", "out.mp4", expect=1).lines == ["unmurk: cannot write out.mp4: permission denied"]
