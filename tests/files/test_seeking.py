import pickle

import numpy as np
import pytest
from filekit import H264, HEVC10, decoded, ffmpeg
from hypothesis import given, settings
from hypothesis import strategies as st

from unmurk.media.reading import open_footage

KINDS = {
    "b_frames.mp4": H264,
    "open_gop.mkv": f"{H264} -x264-params open-gop=1:b-adapt=0",
    "refresh.mp4": f"{H264} -x264-params intra-refresh=1",
    "open_gop.ts": f"{HEVC10} -pix_fmt yuv420p",
    "raw.h264": f"{H264} -x264-params open-gop=1:b-adapt=0",
    "raw.hevc": f"{HEVC10} -pix_fmt yuv420p",
    "b_frames.avi": H264,
    "xvid.avi": "-c:v mpeg4 -bf 2 -g 9",
    "dvd.mpg": "-c:v mpeg2video -bf 2 -g 9 -q:v 2",
    "hidden_frames.webm": "-c:v libvpx-vp9 -g 12 -cpu-used 5",
    "stream.flv": H264,
    "windows.wmv": "-g 9",
    "raw.mjpeg": "",
    "interlaced.ts": f"{H264} -vf setfield=tff -flags +ildct+ilme",
    "animated.gif": "",
}


@pytest.mark.parametrize("name", KINDS)
def test_any_range_is_exactly_that_part_of_the_whole(name, tmp_path):
    path = ffmpeg(f"-f lavfi -i testsrc2=s=96x64:r=25:d=2 {KINDS[name]}", tmp_path / name)
    clip = open_footage(path)
    whole = list(clip.frames())
    assert len(clip) == len(whole) == 50
    assert clip.rate == pytest.approx(25)
    assert [float(frame.time - whole[0].time) for frame in whole] == pytest.approx([n / 25 for n in range(50)])
    if name not in ("interlaced.ts", "animated.gif"):
        theirs = decoded(path, "yuvj420p" if "mjpeg" in name else "yuv420p").reshape(50, -1)[:, : 96 * 64]
        assert abs(np.stack([frame.stored_luma.ravel() for frame in whole], dtype=int) - theirs).max() <= 2

    @settings(max_examples=15)
    @given(st.integers(0, 50), st.integers(0, 12))
    def check(start, count):
        for ours, expected in zip(clip.frames(start, start + count), whole[start : start + count], strict=True):
            assert ours.time == expected.time
            assert np.array_equal(ours.stored_luma, expected.stored_luma)
            assert np.array_equal(ours.stored_chroma, expected.stored_chroma)

    check()
    assert not (clip.lost or clip.flawed or clip.cut_short or clip.holes)


@pytest.mark.parametrize("name", ["b_frames.mp4", "open_gop.mkv", "open_gop.ts", "raw.h264", "b_frames.avi"])
def test_a_late_range_does_not_read_the_file_from_its_start(name, tmp_path, monkeypatch):
    from unmurk.media import index

    clip = open_footage(ffmpeg(f"-f lavfi -i testsrc2=s=96x64:r=25:d=8 {KINDS[name]}", tmp_path / name))
    read, demux = [], index.demux
    monkeypatch.setattr(index, "demux", lambda *streams: (read.append(p) or p for p in demux(*streams)))
    assert len(list(clip.frames(180, 182))) == 2
    assert len(read) < 40


def test_a_file_with_one_key_frame_is_decoded_a_few_times_however_long_it_is(tmp_path, monkeypatch):
    from unmurk.media import index

    how = f"-f lavfi -i testsrc2=s=32x32:r=25:d=160 {H264} -g 9999 -sc_threshold 0"
    clip = open_footage(ffmpeg(how, tmp_path / "in.mp4"))
    whole = [np.asarray(frame.stored_luma).tobytes() for frame in clip.frames()]
    read, demux = [], index.demux
    monkeypatch.setattr(index, "demux", lambda *streams: (read.append(None) or p for p in demux(*streams)))
    for start in range(500, 4000, 1000):
        next(clip.frames(start, start + 3))
    for start in range(0, 4000, 100):
        first, stop = max(0, start - 40), start + 120
        for *pair, expected in zip(clip.frames(first, stop), clip.frames(first, stop), whole[first:stop], strict=False):
            assert [np.asarray(frame.stored_luma).tobytes() for frame in pair] == [expected, expected]
    assert len(read) < 7 * 4000 and not clip.lost  # from the start each time, it would be 40 times
    assert pickle.loads(pickle.dumps(clip)).span == clip.span
