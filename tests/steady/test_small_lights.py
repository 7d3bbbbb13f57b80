"""Bulbs, signs and screens."""

import pytest
import torch
from kernelkit import stored
from scenekit import clip_of, pictures_of, resize, restored
from steadykit import deflicker, glow, levels, pan, per_frame

from unmurk import Deflicker
from unmurk.frames import FrameList

FRAMES, SIZE = 48, (144, 256)  # twice the proxy's
TIME = torch.arange(FRAMES)
BULB, HALO = (glow(100, 60, radius, *SIZE) for radius in (2.5, 12))
LAMP = 0.5 * (BULB > 0.4) + 0.12 * HALO
SCREEN = 0.3 * torch.nn.functional.pad(torch.ones(30, 45), (81, 130, 45, 69))


def room():
    return resize(0.35 * pan(FRAMES, speed=0), SIZE)


def panned(clip, speed):
    return torch.stack([frame.roll(speed * t, -1) for t, frame in enumerate(clip)])


@pytest.mark.parametrize(
    ("light", "signal", "speed"),
    [
        (LAMP, TIME % 2, 0),
        (LAMP, 0.5 + 0.5 * torch.sin(2 * torch.pi * TIME / 3), 1),
        (SCREEN, 0.6 + 0.4 * torch.sin(2 * torch.pi * TIME / 5.3), 0),
    ],
    ids=["bulb on and off", "bulb in a pan", "screen"],
)
def test_a_fast_light_is_steadied_with_its_glow(light, signal, speed):
    given = room() + light * per_frame(signal)
    result = panned(deflicker(panned(given, speed)), -speed)
    for part in (light > 0.2, (light > 0.01) & (light < 0.2)):
        if part.any():
            assert levels(result[..., part].diff(dim=0)) < 0.2 * levels(given[..., part].diff(dim=0))
            assert result[..., part].mean().item() == pytest.approx(given[..., part].mean().item(), abs=0.01)


@pytest.mark.parametrize("signal", [TIME % 20 < 10, TIME % 15 < 2], ids=["indicator", "beacon"])
def test_a_light_that_blinks_on_purpose_is_kept(signal):
    given = room() + LAMP * per_frame(signal)
    assert (deflicker(given) - given).abs().max() < 0.02


def test_a_passer_by_leaves_no_ghost():
    truth, given = (room() + LAMP * per_frame(signal) for signal in (torch.full((FRAMES,), 0.5), TIME % 2))
    walker = (torch.arange(SIZE[1]) - 5 * per_frame(TIME)).abs() < 8
    truth, given = (torch.where(walker, 0.9, clip) for clip in (truth, given))
    error = (deflicker(given) - truth)[..., BULB < 0.01]
    assert error.abs().max() < 0.1


def test_a_light_is_steadied_in_video_planes():
    given = room() + LAMP * per_frame(TIME % 2)
    clip = FrameList([stored(picture.numpy(), (2, 2), 8) for picture in given])
    assert pictures_of(restored(clip, Deflicker()))[:, 1, 60, 100].diff().abs().max() < 0.1 * LAMP.max()


def test_any_span_gives_the_same_pictures_at_part_strength():
    clip, settings = clip_of(room() + LAMP * per_frame(TIME % 2)), Deflicker(preset="fast", strength=0.5)
    whole = pictures_of(restored(clip, settings))
    assert torch.equal(pictures_of(restored(clip, settings, spans=[(20, 23)])), whole[20:23])
    assert whole[4:-4, :, 60, 100].diff(dim=0).abs().max() < 0.75 * LAMP.max()
