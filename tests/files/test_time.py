from fractions import Fraction

import numpy as np
import pytest
from filekit import H264, PICTURE, TONE, ffmpeg, frame_times, probe, shown, source, streams, video

from unmurk.media.tags import advance_timecode

VARIABLE = (
    "-vf \"settb=1/90000,setpts='if(lt(N,13),N*1800,21600+(N-12)*5400)+mod(N,3)*170'\" "
    "-fps_mode passthrough -enc_time_base:v 1:90000 -video_track_timescale 90000 -bf 0"
)
# A white frame and a beep, both at 1.2 s.
CLAPPER = (
    "-f lavfi -i \"color=black:s=64x64:r=25:d=2,negate=enable='eq(n,30)'\" "
    "-f lavfi -i \"aevalsrc='0.8*sin(2*PI*1000*t)*between(t,1.2,1.3)':s=48000:d=2\""
)


def clap(path):
    """When the white frame is shown, and when the beep sounds."""
    flash = frame_times(path)[shown(path).mean(axis=(1, 2, 3)).argmax()]
    sound = ffmpeg(f"-copyts {source(path)} -map 0:a -ac 1 -ar 48000 -f f32le", "-")
    first = probe(path, "-select_streams", "a", "-show_frames")["frames"][0]["best_effort_timestamp_time"]
    return flash, float(first) + np.argmax(abs(np.frombuffer(sound, "<f4")) > 0.3) / 48000


@pytest.mark.parametrize(
    ("output", "codec", "slack"),
    [("o.mp4", "h264", 0), ("o.mp4", "hevc", 0), ("o.mp4", "av1", 0), ("o.mov", "prores", 0), ("o.mkv", "ffv1", 5e-4)],
)
def test_every_timestamp_of_variable_rate_video_is_kept(dark, tmp_path, output, codec, slack):
    given = ffmpeg(f"{PICTURE} {TONE} {H264} {VARIABLE}", tmp_path / "in.mp4")
    assert dark(given, "-o", output, "--codec", codec, "--quiet").err == ""
    assert frame_times(output) == pytest.approx(frame_times(given), abs=slack + 1e-6)
    assert float(probe(output)["format"]["duration"]) == pytest.approx(1, abs=0.03)
    assert abs(shown(output) - shown(given)).mean() < 2


def test_a_fractional_rate_stays_exact(dark, tmp_path):
    dark(ffmpeg(f"-r 30000/1001 {PICTURE} {H264}", tmp_path / "in.mp4"), "-o", "out.mp4")
    assert video("out.mp4")["avg_frame_rate"] == "30000/1001"


def test_a_raw_stream_gets_the_rate_in_its_bitstream(dark, tmp_path):
    dark(ffmpeg(f"-f lavfi -i testsrc2=s=96x64:r=60 -frames:v 25 {H264}", tmp_path / "in.h264"), "-o", "out.mp4")
    assert frame_times("out.mp4") == pytest.approx([n / 60 for n in range(25)], abs=1e-6)


@pytest.mark.parametrize("output", ["out.mp4", "out.mkv"])
@pytest.mark.parametrize(
    ("name", "how", "options", "moment", "frames"),
    [
        ("in.mp4", "", "", 1.2, 50),
        ("in.mp4", "-output_ts_offset 10", "", 11.2, 50),
        ("in.mp4", "-output_ts_offset 10", "--start 0.5 --end 0:01.6", 0.68, 27),
        ("in.ts", "-c:a ac3 -output_ts_offset 5000", "", 1.2, 50),
        ("in.avi", "-c:a pcm_mulaw -ar 8000 -bf 0", "--start 1", 0.2, 25),
        ("in.mkv", "-c:a libopus", "--start 1", 0.2, 25),
    ],
)
def test_sound_stays_in_step(dark, tmp_path, name, how, options, moment, frames, output):
    given = ffmpeg(f"{CLAPPER} {H264} {how}", tmp_path / name)
    dark(given, "-o", output, *options.split())
    (flash, beep), before = clap(output), clap(given)
    assert flash == pytest.approx(moment, abs=0.002)
    assert beep - flash == pytest.approx(before[1] - before[0], abs=0.003)
    assert len(frame_times(output)) == frames
    last = probe(output, "-select_streams", "a", "-show_packets")["packets"][-1]
    assert float(last["pts_time"]) == pytest.approx(frame_times(output)[-1], abs=0.13)


@pytest.mark.parametrize("output", ["out.mp4", "out.mkv"])
def test_frames_that_an_edit_list_hides_stay_hidden(dark, tmp_path, output):
    whole = ffmpeg(f"{CLAPPER} {H264} -g 100 -sc_threshold 0", tmp_path / "whole.mp4")
    dark(ffmpeg(f"-ss 0.8 {source(whole)} -c copy", tmp_path / "in.mp4"), "-o", output)
    assert len(frame_times(output)) == 30
    assert clap(output) == pytest.approx((0.4, 0.4), abs=0.003)


def test_recordings_joined_end_to_end_keep_their_order_and_sound(dark, tmp_path):
    first, second = (
        ffmpeg(f"{it} {H264} -c:a mp2", tmp_path / "a.ts").read_bytes()
        for it in (f"{PICTURE} {TONE} -s 64x64", CLAPPER)
    )
    (tmp_path / "in.ts").write_bytes(first + second)
    dark("in.ts", "-o", "out.mkv")
    times = frame_times("out.mkv")
    assert len(times) == 75 and np.diff(times).max() < 0.1
    assert shown("out.mkv").mean(axis=(1, 2, 3)).argmax() == 55
    assert len(streams("out.mkv", "audio")) == 1
    assert float(probe("out.mkv")["format"]["duration"]) == pytest.approx(times[-1], abs=0.1)


def test_a_capture_that_starts_between_key_frames_is_not_damage(dark, tmp_path):
    whole = ffmpeg(f"{PICTURE} {H264} -bf 0", tmp_path / "whole.ts")
    given = ffmpeg(f"{source(whole)} -ss 0.1 -c copy -copyinkf", tmp_path / "in.ts")
    dark(given, "-o", "out.mp4")
    assert len(frame_times("out.mp4")) == 17


@pytest.mark.parametrize(
    ("code", "frames", "rate", "later"),
    [
        ("01:02:03:04", 47, 25, "01:02:05:01"),
        ("23:59:59:29", 1, 30, "00:00:00:00"),
        ("00:00:59;29", 1, Fraction(30000, 1001), "00:01:00;02"),
        ("00:09:59;29", 1, Fraction(30000, 1001), "00:10:00;00"),
        ("00:00:00;00", 107892, Fraction(30000, 1001), "01:00:00;00"),
    ],
)
def test_timecode_advances(code, frames, rate, later):
    assert advance_timecode(code, frames, Fraction(rate)) == later
