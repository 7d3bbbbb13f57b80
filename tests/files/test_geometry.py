import json

import av
import numpy as np
import pytest
from filekit import H264, PICTURE, Gain, decoded, ffmpeg, frame_times, shown, source, video

from unmurk.media.encoding import Encoding


def turned(path, degrees, mirror=False):
    """The same stream with a display matrix."""
    with av.open(path) as given, av.open(output := path.with_name("turned.mp4"), "w") as copy:
        stream = copy.add_stream_from_template(given.streams.video[0])
        stream.set_display_rotation(degrees, hflip=mirror)
        for packet in given.demux(video=0):
            if packet.size:
                packet.stream = stream
                copy.mux(packet)
    return output


@pytest.mark.parametrize(("degrees", "mirror"), [(90, False), (180, False), (270, False), (0, True), (90, True)])
@pytest.mark.parametrize("output", ["out.mp4", "out.mkv"])
def test_a_turned_video_is_shown_the_same_way(dark, clip, degrees, mirror, output):
    dark(given := turned(clip, degrees, mirror), "-o", output)
    assert abs(shown(given) - shown(clip)).mean() > 20
    assert abs(shown(output) - shown(given)).mean() < 2.5
    assert video(output)["width"] == (64 if output == "out.mkv" and degrees % 180 else 96)


def test_a_source_is_turned_to_match_the_input(cli, clip, monkeypatch):
    original = turned(clip, 90)
    upright = ffmpeg(f"{source(original)} {H264}", clip.with_name("upright.mp4"))
    monkeypatch.setattr(
        "unmurk.jobs.methods.create_method", lambda _, settings, runtime, guide: Gain(guide, *[None] * 3)
    )
    for given, guide in ((upright, original), (original, upright)):
        cli("deflicker", given, "--source", guide, "-o", "out.mp4", "--overwrite", "--start", 0.4)
        assert abs(shown("out.mp4") - shown(upright)[10:]).mean() < 2.5


@pytest.mark.parametrize(
    ("output", "codec"),
    [("o.mp4", "h264"), ("o.mkv", "hevc"), ("o.mov", "prores"), ("o.mkv", "ffv1"), ("o.webm", "av1")],
)
def test_pixel_aspect_is_kept_when_only_the_container_states_it(dark, clip, output, codec):
    dark(ffmpeg(f"{source(clip)} -c copy -aspect 2:1", clip.with_name("wide.mkv")), "-o", output, "--codec", codec)
    assert video(output)["sample_aspect_ratio"] == "4:3"
    with av.open(output) as container:
        assert next(container.decode(video=0)).rotation == 0


@pytest.mark.parametrize("size", [(97, 65), (16, 16)])
@pytest.mark.parametrize("codec", ["h264", "hevc", "av1", "prores", "ffv1"])
def test_odd_and_tiny_sizes_are_kept(dark, tmp_path, size, codec):
    given = ffmpeg(f"{PICTURE} -frames:v 3 -s {size[0]}x{size[1]} -c:v ffv1", tmp_path / "in.mkv")
    dark(given, "-o", "out.mkv", "--codec", codec)
    assert (video("out.mkv")["width"], video("out.mkv")["height"]) == size
    assert abs(shown("out.mkv") - shown(given)).mean() < 6


@pytest.mark.parametrize("count", [1, 2, 11])
def test_the_shortest_clips_and_last_segments(dark, tmp_path, count):
    dark(ffmpeg(f"{PICTURE} -frames:v {count} {H264}", tmp_path / "in.mp4"), "-o", "out.mp4")
    assert frame_times("out.mp4") == pytest.approx([n / 25 for n in range(count)])
    assert float(video("out.mp4")["duration"]) == pytest.approx(count / 25)


def test_an_encoders_undefined_times_of_decoding_do_no_harm(dark, clip, monkeypatch):
    encode = Encoding.encode

    def careless(*arguments):
        for packet in encode(*arguments):
            packet.dts = 2**40
            yield packet

    monkeypatch.setattr(Encoding, "encode", careless)
    dark(clip, "-o", "out.mp4", "--codec", "hevc", "--end", 0.44)
    assert frame_times("out.mp4") == frame_times(clip)[:11]


@pytest.mark.parametrize("first", ["top", "bottom"])
def test_interlaced_video_loses_its_combs_and_no_frame(dark, tmp_path, first):
    bar = "-f lavfi -i \"nullsrc=s=96x64:r=50:d=0.8,geq=lum='16+200*lt(mod(X+6*N,48),24)':cb=128:cr=128\""
    weave = f"-vf tinterlace=interleave_{first},setfield={first[0]}ff -flags +ildct+ilme -top {int(first == 'top')}"
    given = ffmpeg(f"{bar} {weave} -r 25 {H264}", tmp_path / "in.ts")
    record = json.loads(dark(given, "-o", "out.mp4", "--json").out)
    before, after = (decoded(path, "gray").reshape(20, 64, 96) for path in (given, "out.mp4"))
    assert abs(np.diff(after, axis=1)).mean() < abs(np.diff(before, axis=1)).mean() / 10
    assert abs(after - before)[:, int(first == "bottom") :: 2].mean() < 2
    assert record["notes"] == ["deinterlaced the video"] and video("out.mp4")["field_order"] == "progressive"


def test_a_change_of_size_and_range_is_conformed_to_the_first_frame(dark, tmp_path):
    second = "-s 192x128 -pix_fmt yuvj420p -color_range pc -output_ts_offset 1"
    parts = [ffmpeg(f"{PICTURE} {H264} -bf 0 {how}", tmp_path / "a.ts").read_bytes() for how in ("", second)]
    (tmp_path / "in.ts").write_bytes(b"".join(parts))
    dark("in.ts", "-o", "out.mp4")
    frames = shown("out.mp4")
    assert (video("out.mp4")["width"], len(frames)) == (96, 50)
    assert abs(frames[25:] - frames[:25]).mean() < 3
