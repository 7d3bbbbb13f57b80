"""Holes, joins and late tracks: every frame that can be read is restored, and the status is true."""

import json
import random
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import pytest
from filekit import H264, HEVC10, PICTURE, ffmpeg, frame_times, probe, shown, source, streams, video

import unmurk

FOUR_SECONDS = "-f lavfi -i testsrc2=s=96x64:r=25:d=4 -f lavfi -i sine=d=4"
TWO_SECONDS = f"-f lavfi -i testsrc2=s=96x64:r=25:d=2 -f lavfi -i sine=d=2 {H264} -c:a aac"
KINDS = {
    "plain.mp4": f"{H264} -movflags faststart",
    "fragmented.mp4": f"{H264} -movflags frag_keyframe+empty_moov",
    "in.mkv": f"{H264} -cluster_time_limit 300",
    "in.ts": H264,
    "hevc.m2ts": f"{HEVC10} -c:a ac3",
    "in.avi": "-c:v mpeg4 -g 8 -q:v 3",
    "in.mpg": "-c:v mpeg2video -g 8 -bf 2 -q:v 3",
    "in.flv": f"{H264} -c:a aac",
}


def decodable(path):
    """How many frames FFmpeg gives when it reads straight through."""
    count = 0
    with suppress(av.FFmpegError, IndexError), av.open(path) as container:
        decoder, packets = container.streams.video[0].cctx, []
        decoder.thread_count = 1
        with suppress(av.FFmpegError):
            packets.extend(packet for packet in container.demux(video=0) if packet.size)
        for packet in [*packets, None] if decoder else ():
            with suppress(av.FFmpegError):
                count += len(decoder.decode(packet))
    return count


def damaged(data, seed):
    """With a run of zeros or of noise, as from a bad card; or without a part, as from a network or a power cut."""
    chance = random.Random(seed)
    start, length = chance.randrange(len(data)), int(20 * 1000 ** chance.random())
    kind = chance.choice(["zeros", "zeros", "noise", "noise", "dropped", "cut"])
    if kind in ("dropped", "cut"):
        return data[:start] + (data[start + length :] if kind == "dropped" else b"")
    return (data[:start] + (bytes(length) if kind == "zeros" else chance.randbytes(length)) + data[start + length :])[
        : len(data)
    ]


def check_damaged(given, data, seed):
    given.write_bytes(damaged(data, seed))
    try:
        record = unmurk.restore(given, given.with_name("out.mkv"), unmurk.Dark(), unmurk.Output(overwrite=True))
    except unmurk.UnmurkError:
        return "refused"
    assert decodable(record.output) == record.frames >= min(100, decodable(given)), seed
    assert record.status == "partial" or record.frames == 100, seed
    return record.status


@pytest.mark.filterwarnings("ignore::unmurk.DamageWarning")
@pytest.mark.parametrize("name", KINDS)
def test_damage_anywhere_loses_no_frame_that_can_be_read_and_is_told(gain, monkeypatch, tmp_path, name):
    monkeypatch.setattr("filekit.Gain.segment_length", 40)
    given = ffmpeg(f"{FOUR_SECONDS} {KINDS[name]}", tmp_path / name)
    assert unmurk.restore(given, tmp_path / "whole.mkv", unmurk.Dark()).status == "restored"
    data = given.read_bytes()
    assert [check_damaged(given, data, seed) for seed in range(10)].count("partial") >= 5


@pytest.mark.parametrize("name", ["fragmented.mp4", "in.mkv", "in.ts"])
def test_a_hole_is_counted_and_what_follows_keeps_its_time(dark, tmp_path, name):
    given = ffmpeg(f"{FOUR_SECONDS} {KINDS[name]}", tmp_path / name)
    times, data = frame_times(given), bytearray(given.read_bytes())
    data[len(data) // 2 : len(data) * 2 // 3] = bytes(len(data) * 2 // 3 - len(data) // 2)
    given.write_bytes(data)
    record = json.loads(dark(given, "-o", "out.mp4", "--json", expect=3).out)
    counts = [int(part.split()[0]) for part in record["problem"].split(", ") if part.endswith(("missing", "read"))]
    assert 60 < record["frames"] == 100 - sum(counts) < 95
    assert frame_times("out.mp4")[-20:] == pytest.approx(times[-20:], abs=1e-3)
    dark(given, "-o", "early.mp4", "--end", 1)


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.ts", "in.flv"])
@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_late_start_and_a_pause_are_not_damage(dark, tmp_path, name, codec):
    pause = "-vf setpts=PTS+(1+5*gte(N\\\\,14))/TB -fps_mode passthrough"
    given = ffmpeg(f"{PICTURE} -f lavfi -i sine=d=7 {pause} {H264} -bf 0 -c:a aac", tmp_path / name)
    dark(given, "-o", "out.mp4", "--codec", codec)
    assert frame_times("out.mp4") == pytest.approx(frame_times(given), abs=1e-3)


def heard(path):
    """Seconds of sound."""
    return (
        np.count_nonzero(abs(np.frombuffer(ffmpeg(f"{source(path)} -ac 1 -ar 8000 -f f32le", "-"), "<f4")) > 1e-4)
        / 8000
    )


@pytest.mark.parametrize(
    "second",
    [
        "-output_ts_offset 1.95",
        "-output_ts_offset 2.3",
        "-mpegts_start_pid 512",
        "-mpegts_start_pid 512 -mpegts_service_id 7 -mpegts_pmt_start_pid 4000 -output_ts_offset 900",
        "-mpegts_start_pid 512 -c:v mpeg2video -q:v 2 -s 128x96 -c:a ac3 -ar 48000 -ac 2",
    ],
)
def test_joined_recordings_are_whole(dark, tmp_path, second):
    parts = [ffmpeg(f"{TWO_SECONDS} {how}", tmp_path / "part.ts").read_bytes() for how in ("", second, "")]
    Path("in.ts").write_bytes(b"".join(parts))
    assert "left out" not in dark("in.ts", "-o", "out.mp4").err
    frames = shown("out.mp4")
    assert len(frames) == 150 and abs(frames[100:] - frames[:50]).mean() < 2 and frames[50:100].std(0).max() > 20
    assert len(streams("out.mp4", "audio")) == 1 and heard("out.mp4") == pytest.approx(6, abs=0.15)
    last = probe("out.mp4", "-select_streams", "a", "-show_packets")["packets"][-1]
    assert float(last["pts_time"]) == pytest.approx(frame_times("out.mp4")[-1], abs=0.06)


def test_two_programmes_at_once_are_not_joined(dark, tmp_path):
    given = ffmpeg(f"{TWO_SECONDS} -map 0 -map 0 -map 1 -map 1", tmp_path / "in.ts")
    assert "only the largest video" in dark(given, "-o", "out.mp4").err
    assert len(frame_times("out.mp4")) == 50 and len(streams("out.mp4", "audio")) == 2


@pytest.mark.parametrize("announced", [True, False])
def test_sound_that_starts_late_is_kept(dark, tmp_path, announced):
    long = "-f lavfi -i testsrc2=s=96x64:r=25:d=12"
    if announced:
        ffmpeg(f"{long} -itsoffset 9 -f lavfi -i sine=d=2 {H264} -c:a aac", tmp_path / "in.ts")
    else:
        silent, sounding = (ffmpeg(how, tmp_path / "a.ts").read_bytes() for how in (f"{long} {H264}", TWO_SECONDS))
        Path("in.ts").write_bytes(silent + sounding + silent * 4)
    dark("in.ts", "-o", "out.mp4")
    start = float(streams("out.mp4", "audio")[0]["start_time"]) - float(video("out.mp4")["start_time"])
    assert start == pytest.approx(9 if announced else 12, abs=0.05) and heard("out.mp4") == pytest.approx(2, abs=0.1)
