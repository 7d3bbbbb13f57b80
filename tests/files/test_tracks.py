import json
from pathlib import Path

import numpy as np
import pytest
from filekit import H264, PICTURE, TONE, ffmpeg, packets, probe, source, streams, video

CUES = "1\n00:00:00,100 --> 00:00:00,400\nDepth 12 m\n\n2\n00:00:00,500 --> 00:00:00,900\n{}\n\n"
CHAPTERS = ";FFMETADATA1\ntitle=Dive 7\n" + "".join(
    f"[CHAPTER]\nTIMEBASE=1/1000\nSTART={start}\nEND={start + 500}\ntitle={title}\n"
    for start, title in ((0, "Descent"), (500, "Épave"))
)
PRIVATE = "-metadata location=+48.8584+002.2945/ -metadata com.apple.quicktime.model=Pocketcam"


def many_tracks(folder, name="in.mkv", subtitles="srt", cue="Depth 13 m"):
    (folder / "cues.srt").write_text(CUES.format(cue))
    (folder / "chapters.txt").write_text(CHAPTERS, "utf-8")
    inputs = f"{PICTURE} {TONE} {TONE} {source(folder / 'cues.srt')} {source(folder / 'chapters.txt')}"
    tags = "-metadata:s:a:0 language=eng -metadata:s:a:1 language=fra -disposition:a:0 0 -disposition:a:1 default"
    maps = "-map 0 -map 1 -map 2 -map 3 -map_metadata 4 -map_chapters 4"
    return ffmpeg(f"{inputs} {maps} {H264} -c:a:0 aac -c:a:1 ac3 -c:s {subtitles} {tags}", folder / name)


def cues(path):
    return ffmpeg(f"-copyts {source(path)} -map 0:s -f srt", "-").decode()


def with_data(clip, tag):
    """A copy with a data track, as GoPro's `gpmd` and Android's `mett` are: subtitles, relabelled."""
    (samples := clip.with_name("samples.srt")).write_text(CUES.format("DEVC"))
    output = ffmpeg(f"{source(clip)} {source(samples)} -an -c:v copy -c:s mov_text", clip.with_name("data.mp4"))
    output.write_bytes(output.read_bytes().replace(b"tx3g", tag).replace(b"sbtl", b"meta"))
    return output


@pytest.mark.parametrize(("name", "subtitles"), [("in.mkv", "srt"), ("in.mp4", "mov_text")])
@pytest.mark.parametrize("output", [None, "out.mp4", "out.mkv"])
def test_sound_subtitles_and_chapters_are_kept(dark, tmp_path, name, subtitles, output):
    given = many_tracks(tmp_path, name, subtitles)
    result = dark(given, *["-o", output] * bool(output))
    output = output or name.replace(".", ".unmurk.")
    assert "left out" not in result.err
    assert ("converted" in result.err) == (output[-3:] != name[-3:])
    assert [(s["tags"]["language"], s["disposition"]["default"]) for s in streams(output, "audio")] == [
        ("eng", 0),
        ("fra", 1),
    ]
    assert packets(output, "a:1") == packets(given, "a:1")
    assert cues(output) == cues(given)
    assert [chapter["tags"]["title"] for chapter in probe(output)["chapters"]] == ["Descent", "Épave"]
    assert probe(output)["format"]["tags"]["title"] == "Dive 7"


def test_subtitles_and_chapters_follow_a_trim(dark, tmp_path):
    dark(many_tracks(tmp_path, "in.mp4", "mov_text"), "-o", "out.mp4", "--start", 0.6, "--end", 0.8)
    assert cues("out.mp4").split() == ["1", "00:00:00,000", "-->", "00:00:00,200", "Depth", "13", "m"]
    (chapter,) = probe("out.mp4")["chapters"]
    assert (float(chapter["start_time"]), float(chapter["end_time"]), chapter["tags"]["title"]) == (0, 0.2, "Épave")


@pytest.mark.parametrize(
    ("name", "sound", "output", "written", "codec"),
    [
        ("in.avi", "pcm_mulaw -ar 8000", "out", "out/in.unmurk.mov", "pcm_mulaw"),
        ("in.mkv", "libvorbis", "out", "out/in.unmurk.mkv", "vorbis"),
        ("in.mkv", "pcm_alaw -ar 8000", "out.mp4", "out.mp4", "aac"),
        ("in.mkv", "pcm_alaw -ar 8000", "out.mkv", "out.mkv", "flac"),
        ("in.mov", "pcm_s24le -ac 6 -ar 96000", "out.mp4", "out.mp4", "aac"),
        ("in.mkv", "flac", "out.mov", "out.mov", "aac"),
        ("in.m2ts", "pcm_bluray -ac 2", "out.mkv", "out.mkv", "flac"),
        ("in.avi", "mp3 -ar 8000", "out.mp4", "out.mp4", "aac"),
        ("in.mkv", "dca -strict -2", "out.mkv", "out.mkv", "dts"),
        ("in.ts", "aac", "out.mkv", "out.mkv", "aac"),
        ("in.mp4", "aac -ar 44100", "out.webm", "out.webm", "opus"),
    ],
)
def test_sound_is_copied_where_it_can_be_and_converted_where_not(dark, tmp_path, name, sound, output, written, codec):
    given = ffmpeg(f"{PICTURE} {TONE} {H264} -c:a {sound}", tmp_path / name)
    dark(given, "-o", output)
    (before,), (after,) = streams(given, "audio"), streams(written, "audio")
    assert (after["codec_name"], after["channels"]) == (codec, before["channels"])
    original, samples = (ffmpeg(f"{source(path)} -map 0:a -ac 1 -ar 8000 -f s16le", "-") for path in (given, written))
    assert len(samples) / len(original) == pytest.approx(1, abs=0.06)
    assert max(memoryview(samples).cast("h")) > 1000


@pytest.mark.parametrize("output", ["out.mp4", "out.mkv"])
def test_cover_art_stays_cover_art(dark, clip, output):
    cover = ffmpeg(f"{PICTURE} -s 200x200 -frames:v 1", clip.with_name("cover.jpg"))
    how = "-map 0 -map 1 -c copy -disposition:v:1 attached_pic"
    dark(ffmpeg(f"{source(clip)} {source(cover)} {how}", clip.with_name("in.mp4")), "-o", output)
    dark(output, "-o", "again.mp4")
    for path in (output, "again.mp4"):
        assert [(s["width"], s["disposition"]["attached_pic"]) for s in streams(path, "video")] == [(96, 0), (200, 1)]
        assert cover.read_bytes() in Path(path).read_bytes()


def test_prores_stays_prores_with_its_timecode(dark, tmp_path):
    given = ffmpeg(f"{PICTURE} {TONE} -c:v prores_ks -c:a pcm_s24le -timecode 01:02:03:04", tmp_path / "in.mov")
    assert "left out" not in dark(given, "--start", 0.4).err
    stream = video("in.unmurk.mov")
    assert (stream["codec_name"], stream["tags"]["timecode"]) == ("prores", "01:02:03:14")


def test_gopro_telemetry_is_copied_and_other_data_is_named(dark, clip):
    dark(given := with_data(clip, b"gpmd"), "-o", "gopro.mp4")
    assert [stream["codec_tag_string"] for stream in streams("gopro.mp4", "data")] == ["gpmd"]
    assert packets("gopro.mp4", "d") == packets(given, "d")
    assert "left out track 1" in dark(given, "-o", "gopro.mkv", "--quiet").err
    result = dark(with_data(clip, b"mett"), "-o", "android.mp4", "--json")
    assert "track 1 (data" in json.loads(result.out)["left_out"][0] and not streams("android.mp4", "data")


@pytest.mark.parametrize("output", ["out.mp4", "out.mov", "out.mkv"])
def test_tags_are_kept_or_stripped(dark, clip, output):
    tags = f"{PRIVATE} -metadata creation_time=2024-05-06T07:08:09Z -metadata comment=Mine -movflags use_metadata_tags"
    tags += " -metadata:s:v handler_name=Pocketcam"
    given = ffmpeg(f"{source(with_data(clip, b'gpmd'))} -map 0 -c copy {tags}", clip.with_name("in.mov"))
    dark(given, "-o", output)
    kept = {key.lower(): value for key, value in probe(output)["format"]["tags"].items()}
    assert kept["location"] == "+48.8584+002.2945/" and kept["com.apple.quicktime.model"] == "Pocketcam"
    assert kept["creation_time"].startswith("2024-05-06T07:08:09") and kept["comment"].startswith("Mine\n")

    dark(given, "-o", output, "--strip-metadata", "--overwrite")
    assert not any(secret in Path(output).read_bytes() for secret in (b"48.858", b"Pocketcam", b"DEVC", b"loci"))
    assert probe(output)["format"]["tags"]["creation_time"].startswith("2024-05-06T07:08:09")


def test_stripping_drops_subtitles_only_if_they_log_a_position(dark, tmp_path):
    dark(many_tracks(tmp_path), "-o", "plain.mkv", "--strip-metadata")
    dark(many_tracks(tmp_path, cue="[latitude: -8.27] [longitude: 115.59]"), "-o", "drone.mkv", "--strip-metadata")
    assert (len(streams("plain.mkv", "subtitle")), len(streams("drone.mkv", "subtitle"))) == (1, 0)


def test_a_tag_that_is_not_utf8_does_no_harm(dark, clip):
    given = ffmpeg(f"{source(clip)} -c copy -metadata title=Plongxe", clip.with_name("in.mkv"))
    given.write_bytes(given.read_bytes().replace(b"Plongxe", b"Plong\xe9e"))
    dark(given, "-o", "out.mp4")
    assert probe("out.mp4")["format"]["tags"]["title"].startswith("Plong")


@pytest.mark.parametrize("layout", ["2.1", "3.0", "4.0", "5.0", "6.1"])
def test_every_channel_reaches_webm(dark, tmp_path, layout):
    count = sum(map(int, layout.split(".")))
    tones = f"-f lavfi -i aevalsrc={'|'.join(['0.3*sin(500*t)'] * count)}:c={layout}:d=1"
    dark(ffmpeg(f"{PICTURE} {tones} {H264} -c:a pcm_s16le", tmp_path / "in.mov"), "-o", "out.webm")
    sound = np.frombuffer(ffmpeg(f"{source(Path('out.webm'))} -f f32le", "-"), "<f4").reshape(-1, count)
    assert sound.std(0) == pytest.approx([0.21] * count, abs=0.05)


def test_what_an_encoder_refuses_is_found_before_the_work(dark, tmp_path):
    given = ffmpeg(f"-f lavfi -i color=s=16x9000:d=0.04 {H264}", tmp_path / "in.mp4")
    (line,) = dark(given, "-o", "out.webm", "--quiet", expect=1).lines[-1:]
    assert "cannot write 16x9000 as av1" in line
