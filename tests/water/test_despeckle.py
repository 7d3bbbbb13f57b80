"""Marine snow goes, and animals stay."""

import cv2
import numpy as np
import pytest
import torch
from scenekit import clip_of, pictures_of, restored, smooth
from steadykit import deflicker, levels, pan, submerged, water

from unmurk import Deflicker, Water
from unmurk.frames import FrameList

SIZE, FRAMES = {"height": 180, "width": 320}, 11
WHITE = (0.85, 0.95, 0.95)


def reef(speed=1, seed=0):
    return smooth(submerged(pan(FRAMES, speed, seed, **SIZE)), 2) * 0.7


def painted(clip, draw, colour=WHITE):
    """`draw(mask, t)` draws on each frame's 8-bit mask."""
    masks = np.zeros((len(clip), 1, *clip.shape[2:]), np.uint8)
    for t, mask in enumerate(masks):
        draw(mask[0], t)
    return torch.lerp(clip, torch.tensor(colour)[:, None, None], smooth(torch.from_numpy(masks / np.float32(255))))


def snowy(clip, scatter=1.0):
    generator = np.random.default_rng(0)
    places, speeds = generator.random((40, 2)) * (320, 180), generator.normal((2, 3), scatter, (40, 2))

    def draw(mask, t):
        for place in (places + t * speeds) % (320, 180):
            cv2.circle(mask, place.astype(int), 1, 200, -1)

    return painted(clip, draw)


def test_snow_goes_only_when_asked():
    truth = reef()
    given = snowy(truth)
    assert levels(deflicker(given, despeckle=True) - truth) < 0.35 * levels(given - truth)
    assert levels(deflicker(given) - given) < 0.1 * levels(given - truth)


def test_water_despeckles_too():
    truth = reef()
    clean, kept, gone = (
        water(clip, look_from=truth, despeckle=asked)
        for clip, asked in ((truth, False), (snowy(truth), False), (snowy(truth), True))
    )
    assert levels(gone - clean) < 0.35 * levels(kept - clean)


def test_snow_that_drifts_as_one_through_open_water_goes():
    truth = torch.full((FRAMES, 3, 180, 320), 0.1)
    given = snowy(truth, scatter=0)
    assert levels(deflicker(given, despeckle=True) - truth) < 0.3 * levels(given - truth)


def fish(mask, t):
    cv2.ellipse(mask, (60 + 9 * t, 90), (9, 3), 0, 0, 360, 255, -1)


def fry(mask, t):
    cv2.ellipse(mask, (60 + 5 * t, 90), (3, 1), 0, 0, 360, 255, -1)


def antenna(mask, t):
    cv2.line(mask, (160, 150), (110 + 6 * t, 90), 255, 1)


def fin(mask, t):
    cv2.ellipse(mask, (160, 90), (30, 12), 0, 0, 360, 255, -1)
    cv2.line(mask, (150 + 4 * (t % 5), 100), (150 + 4 * (t % 5), 106), 255, 2)


@pytest.mark.parametrize(
    ("draw", "colour"), [(fish, WHITE), (fry, (0.95, 0.8, 0.1)), (fry, (0.0, 0.0, 0.0)), (antenna, WHITE), (fin, WHITE)]
)
def test_animals_stay(draw, colour):
    given = painted(reef(speed=0), draw, colour)
    assert 255 * (deflicker(given, despeckle=True) - deflicker(given)).abs().max() < 20


def test_nothing_comes_from_another_shot():
    first, second = snowy(reef()), snowy(reef(seed=40))
    joined = deflicker(torch.cat([first, second]), despeckle=True, preset="fast")
    assert torch.equal(joined[:FRAMES], deflicker(first, despeckle=True, preset="fast"))


def test_any_span_gives_the_same_pictures():
    clip, settings = clip_of(snowy(reef())), Water(despeckle=True, preset="fast")
    assert torch.equal(
        pictures_of(restored(clip, settings, spans=[(6, 8)])), pictures_of(restored(clip, settings))[6:8]
    )


@pytest.mark.parametrize("size", [(1, 5), (17, 31), (2, 700)])
@pytest.mark.parametrize("count", [1, 7])
def test_any_shape_is_taken(size, count):
    frames = clip_of(torch.rand(1, 3, *size, generator=torch.Generator().manual_seed(0))).items * count
    result = restored(FrameList(frames), Deflicker(despeckle=True, preset="fast"))
    assert levels(pictures_of(result) - pictures_of(frames)) < 1
