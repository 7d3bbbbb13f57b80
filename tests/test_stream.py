"""`unmurk.stream`."""

import gc
import threading
import time
import tracemalloc
from itertools import count, islice

import numpy as np
import pytest
import torch
from darkkit import noisy, scene
from scenekit import smooth

import unmurk
from unmurk import Dark, Deflicker, UnmurkError, Water
from unmurk.stages.denoise.network import Runner

CLIP = (255 * noisy(scene(24, size=(48, 64)) * 0.2).clamp(0, 1)).byte().permute(0, 2, 3, 1).contiguous().numpy()
ALL = [Dark(preset="fast"), Dark(), Water(), Water(denoise=True, preset="fast"), Deflicker(), Deflicker(preset="best")]


def endless(read):
    """One buffer, filled again and again."""
    buffer = np.empty_like(CLIP[0])
    for number in count():
        read.append(number)
        buffer[:] = CLIP[abs((number + 23) % 46 - 23)]
        yield buffer


@pytest.mark.parametrize("settings", [*ALL, Dark(strength=0)], ids=str)
def test_it_reads_at_most_8_frames_ahead(settings):
    read = []
    leads = [read[-1] - number for number, _ in zip(range(30), unmurk.stream(endless(read), settings), strict=False)]
    assert len(leads) == 30 and max(leads) <= 8


@pytest.mark.parametrize("settings", ALL[:3], ids=str)
def test_it_comes_near_a_whole_clips_result(settings):
    streamed = np.stack(list(islice(unmurk.stream(endless([]), settings), 20)))
    whole = unmurk.restore_frames(CLIP, settings)[:20]
    assert abs(streamed[8:].astype(int) - whole[8:]).mean() < 5


@pytest.mark.parametrize("length", [0, 1, 3])
@pytest.mark.parametrize("form", [lambda f: f[..., 0] / 255, lambda f: torch.tensor(f).permute(2, 0, 1).half() / 255])
def test_every_frame_comes_back_in_its_own_kind(length, form):
    given = [form(frame) for frame in CLIP[:length]]
    made = list(unmurk.stream(iter(given), Dark(preset="fast")))
    assert [(type(f), f.shape, f.dtype) for f in made] == [(type(f), f.shape, f.dtype) for f in given]
    assert all(after.mean() > 2 * before.mean() for before, after in zip(given, made, strict=True))


def test_a_source_rides_with_the_frames():
    flickering = CLIP[:16] * np.resize([3.0, 3.6], 16)[:, None, None, None] / 255
    steady = np.stack(list(unmurk.stream(iter(flickering), Deflicker(source=iter(CLIP)))))
    assert np.ptp((steady.sum((1, 2, 3)) / CLIP[:16].sum((1, 2, 3)))[4:]) * 255 < 0.1
    with pytest.raises(UnmurkError, match="source ends after 5 frames"):
        list(unmurk.stream(iter(flickering), Deflicker(source=CLIP[:5])))


@pytest.mark.parametrize("breaks", [False, True])
def test_closing_it_or_an_error_in_the_source_ends_its_threads(breaks):
    def source():
        yield from CLIP
        raise OSError("unplugged")

    before, frames = set(threading.enumerate()), unmurk.stream(source(), Dark())
    next(frames)
    assert set(threading.enumerate()) - before
    if breaks:
        with pytest.raises(OSError, match="unplugged"):
            list(frames)
    else:
        frames.close()
    deadline = time.monotonic() + 10
    while (left := set(threading.enumerate()) - before) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not left


@pytest.mark.parametrize(
    ("frames", "settings", "fps", "message"),
    [
        (CLIP, Dark(preset="paper"), 30, "cannot restore a stream"),
        (CLIP, Dark(), 0, "fps"),
        (5, Dark(), 30, "not int"),
        ([CLIP[0], CLIP[1, :32]], Dark(), 30, "follows"),
    ],
)
def test_what_cannot_be_streamed_is_refused(frames, settings, fps, message):
    with pytest.raises(UnmurkError, match=message):
        list(unmurk.stream(frames, settings, fps=fps))


def test_it_learns_the_sensors_hot_pixels_and_its_noise_as_it_goes(monkeypatch):
    monkeypatch.setattr("unmurk.stages.denoise.live._STEPS", 24)
    used, build = [], Runner.__init__
    monkeypatch.setattr(Runner, "__init__", lambda *given: used.append(given[1]["decode"]) or build(*given))
    clip = noisy(smooth(scene(56, speed=0, size=(128, 160)), 4) * 0.15, 0.01)
    clip[..., 20::30, 20::30] += 0.15
    made = torch.stack(list(unmurk.stream(iter(clip.clamp(0, 1)), Dark())))
    heights = (made[..., 20::30, 20::30] - made[..., 23::30, 20::30]).mean((1, 2, 3))
    assert heights[-1] < 0.3 * heights[40]
    assert len(used) == 2 and (used[0] != used[1]).any()


def test_its_memory_does_not_grow():
    frames, sizes = unmurk.stream(endless(read := []), Dark(preset="fast")), []
    tracemalloc.start()
    for _ in range(2):
        sum(1 for _ in islice(frames, 180))
        read.clear()
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < 1.1 * sizes[0]
