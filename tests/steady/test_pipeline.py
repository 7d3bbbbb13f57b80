"""What both methods promise of any clip."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import torch
from scenekit import clip_of, pictures_of, restoration, restored
from steadykit import deflicker, flickering, levels, pan, submerged, water

from unmurk import Deflicker, Water
from unmurk.engine import memory
from unmurk.engine.restoration import Restoration
from unmurk.frames import ColourMatrix, Frame, FrameList
from unmurk.runtime import running
from unmurk.stages.learned import Learned

both_methods = pytest.mark.parametrize("method", [water, deflicker])
VIDEO = ColourMatrix(black=16, luma_span=219, neutral=128, chroma_span=224)


@pytest.mark.parametrize("kind", [Water, Deflicker])
@pytest.mark.parametrize("preset", ["fast", "best", "paper"])
@pytest.mark.parametrize(
    ("size", "chroma", "count"),
    [
        ((16, 16), (8, 8), 3),
        ((17, 31), (9, 16), 2),
        ((33, 18), (33, 9), 1),
        ((1, 5), (1, 5), 2),
        ((2, 700), (1, 350), 2),
    ],
)
def test_any_shape_keeps_its_planes_and_times(kind, preset, size, chroma, count):
    if preset == "paper" and size != (17, 31):
        count = 1  # its tables take long to fill
    generator = np.random.default_rng(0)
    planes = [generator.integers(60, 200, shape, np.uint8) for shape in ((1, *size), (2, *chroma))]
    frames = [Frame(*planes, VIDEO, Fraction(t, 7), Fraction(1, 7)) for t in range(count)]
    results = restored(FrameList(frames), kind(preset=preset, steps=None if preset == "fast" else 1))
    for result, frame in zip(results, frames, strict=True):
        assert (result.size, result.stored_chroma.shape[1:], result.time) == (size, chroma, frame.time)
        assert np.isfinite(result.rgb()).all()


@both_methods
@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_a_blank_clip_stays_as_it_is(method, level):
    assert (method(torch.full((4, 3, 24, 32), level)) - level).abs().max() < 0.5 / 255


@both_methods
def test_grey_stays_grey(method):
    result = method(flickering(pan(8) * 0.5 + 0.3)[:, :1].expand(-1, 3, -1, -1))
    assert (result - result.mean(1, keepdim=True)).abs().max() < 1e-4


@both_methods
@pytest.mark.parametrize("bars", [(0, 0, 9, 9), (14, 15, 0, 0)])
def test_bars_stay_black_and_change_nothing_inside(method, bars):
    given = flickering(submerged(pan(10)), spread=0.03)
    result = method(torch.nn.functional.pad(given, bars))
    inside = ..., slice(bars[2], bars[2] + 48), slice(bars[0], bars[0] + 80)
    assert levels(result[inside] - method(given)) < 2
    result[inside] = 0
    assert result.abs().max() < 1e-6


@both_methods
def test_strength_scales_the_effect(method):
    given = flickering(submerged(pan(6)))
    assert (method(given, strength=0) - given).abs().max() < 1e-6
    assert (method(given, strength=0.25) - torch.lerp(given, method(given), 0.25)).abs().max() < 1e-5


@pytest.mark.parametrize("settings", [Water(preset="fast"), Deflicker(preset="best")], ids=["water", "best"])
def test_any_span_in_any_order_gives_the_same_pictures(settings):
    count = 420 if isinstance(settings, Water) else 130
    clip = clip_of(flickering(submerged(pan(count, height=16, width=24)), spread=0.02))
    settings = replace(settings, device="cpu")
    whole = pictures_of(restored(clip, replace(settings, threads=1)))
    parts = pictures_of(restored(clip, replace(settings, threads=2), spans=[(count - 8, count + 50), (79, 83)]))
    assert torch.equal(parts, torch.cat([whole[-8:], whole[79:83]]))


def test_windows_join_without_a_seam():
    truth = pan(210, speed=0, height=24, width=32)
    error = deflicker(flickering(truth), truth, preset="fast") - truth
    assert 255 * error.mean((2, 3)).diff(dim=0).abs().max() < 0.2


class Counted:
    """A clip that knows how far it has been read."""

    def __init__(self, clip):
        self.clip, self.rate, self.size, self.furthest = clip, clip.rate, clip.size, 0

    def __len__(self):
        return 10**6

    def frames(self, start=0, stop=None):
        for number in range(start, stop):
            self.furthest = max(self.furthest, number)
            yield self.clip.items[number % len(self.clip)]


def test_a_long_clip_is_read_only_a_little_ahead():
    clip, settings = Counted(clip_of(pan(2, speed=0, height=16, width=16))), Deflicker(preset="fast", threads=1)
    with running(settings) as runtime:
        frames = Restoration(clip, settings, runtime).restore(Learned(), 0, len(clip))
        assert all(clip.furthest < number + 250 for number, _ in zip(range(100), frames, strict=False))
        frames.close()


def test_frames_too_large_to_hold_are_read_again_with_the_same_result(monkeypatch):
    truth = pan(8)
    held = deflicker(flickering(truth), truth)
    monkeypatch.setattr(memory, "_USUAL_BYTES", 0)
    assert torch.equal(deflicker(flickering(truth), truth), held)


def test_cuts_are_reported():
    clip = clip_of(torch.cat([pan(5), pan(1, seed=30), pan(4, seed=60)]))
    assert restoration(clip, Deflicker(preset="fast"))[2] == [5, 6]
