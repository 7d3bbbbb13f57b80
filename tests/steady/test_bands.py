"""Bands of mains and dimmer flicker under a rolling shutter."""

import numpy as np
import pytest
import torch
from scenekit import clip_of, pictures_of, resize, restored
from steadykit import deflicker, fine, levels, noise, pan, per_frame

from unmurk import Deflicker
from unmurk.filters import floats
from unmurk.stages.deflicker.waves import steady_waves

FRAMES, SIZE = 40, (180, 96)


def scene(frames=FRAMES):
    return resize(0.15 + 0.6 * pan(frames, height=90, width=48), SIZE)


def wave(bands, phases):
    return torch.sin(2 * torch.pi * (bands * torch.arange(SIZE[0])[:, None] / SIZE[0] + per_frame(phases)))


def rolling(bands, period, frames=FRAMES):
    return wave(bands, torch.arange(frames) / period)


def lit(clip, pulse):
    return clip * (1 + 0.35 * pulse) ** (1 / 2.2)


LEFT = torch.sigmoid((48 - torch.arange(SIZE[1])) / 5)
PULSES = {
    "one": lambda: rolling(1, 4.3),
    "forty": lambda: rolling(40, -2.2),
    "alternating": lambda: rolling(7, 2),
    "slow": lambda: rolling(5.5, 45),
    "jumping": lambda: wave(14, noise(FRAMES)),
    "square, with a standing harmonic": lambda: torch.tanh(3 * rolling(9, 3)),
    "two lamps": lambda: torch.lerp(rolling(3, 3), rolling(17, -4.6), LEFT),
}


@pytest.mark.parametrize(("name", "turned"), [*((name, False) for name in PULSES), ("forty", True), ("slow", True)])
def test_bands_go_and_contrast_stays(name, turned):
    truth = scene()
    given = lit(truth, PULSES[name]())
    result = deflicker(given.mT).mT if turned else deflicker(given)
    assert levels(result - truth) < 0.2 * levels(given - truth)
    assert (fine(result) * fine(truth)).sum() / fine(truth).square().sum() == pytest.approx(1, abs=0.02)


def test_a_wave_is_found_between_the_spectrums_bins():
    phase = 6.3 * np.arange(120) / 120 + 0.137 * np.arange(50)[:, None]
    profiles = 0.1 * np.sin(2 * np.pi * phase) + np.random.default_rng(0).normal(0, 0.01, (2, 50, 120))
    found = steady_waves(floats(np.diff(profiles, axis=1)))[0]
    assert found.bands == pytest.approx(6.3, abs=0.05)
    assert np.angle(found.turns[1]) / (2 * np.pi) == pytest.approx(0.137, abs=0.002)


def test_any_span_gives_the_same_pictures():
    clip, settings = clip_of(lit(scene(130), rolling(11, 3.4, 130))[..., :32]), Deflicker(preset="fast")
    whole = pictures_of(restored(clip, settings))
    assert torch.equal(pictures_of(restored(clip, settings, spans=[(85, 88)])), whole[85:88])
