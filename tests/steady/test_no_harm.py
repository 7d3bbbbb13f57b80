"""With no source, a clip that does not flicker comes back as it was."""

import numpy as np
import pytest
import torch
from steadykit import HEIGHT, WIDTH, deflicker, flickering, landscape, noise, pan, per_frame, psnr

FRAMES = 48


def course(frames, values):
    return per_frame(np.interp(np.arange(FRAMES), frames, values))


def zoom():
    picture = landscape(4 * HEIGHT, 4 * WIDTH)[None]
    views = torch.stack([torch.eye(2, 3) * 0.5 * 0.985**t for t in range(FRAMES)])
    grid = torch.nn.functional.affine_grid(views, (FRAMES, 3, HEIGHT, WIDTH), align_corners=False)
    return torch.nn.functional.grid_sample(picture.expand(FRAMES, -1, -1, -1), grid, "bicubic", align_corners=False)


def fence():
    """Its posts pass just as upright bands would, but with the scene."""
    x = torch.arange(WIDTH) + per_frame(torch.arange(FRAMES))
    return pan(FRAMES) * (0.8 + 0.2 * torch.sin(2 * torch.pi * x / 8))


STEADY = {
    "dip to black": lambda: pan(FRAMES) * course([16, 23, 30], [1, 0, 1]),
    "fade in and out": lambda: pan(FRAMES) * course([0, 9, 38, 47], [0, 1, 1, 0]),
    "fade to white": lambda: torch.lerp(pan(FRAMES), torch.ones(1), course([8, 20, 26, 38], [0, 1, 1, 0])),
    "short dissolve": lambda: torch.lerp(pan(FRAMES), pan(FRAMES, seed=50), course([20, 30], [0, 1])),
    "long dissolve": lambda: torch.lerp(pan(FRAMES), pan(FRAMES, seed=50), course([2, 45], [0, 1])),
    "dimming after a moment": lambda: pan(FRAMES) * course([6, 47], [1, 0.6]),
    "cut through black": lambda: torch.cat([pan(24), pan(24, seed=50)]) * course([12, 23, 24, 36], [1, 0, 0, 1]),
    "cut": lambda: torch.cat([pan(24), 0.5 * pan(24, seed=50)]),
    "fast pan": lambda: pan(FRAMES, speed=4),
    "zoom": zoom,
    "fence": fence,
}


@pytest.mark.parametrize("name", STEADY)
def test_every_frame_of_a_steady_clip_comes_back(name):
    clip = STEADY[name]()
    assert min(map(psnr, deflicker(clip), clip, strict=True)) > 45


@pytest.mark.parametrize("blank", [0.0, 1.0])
def test_blank_frames_stay_and_the_lit_ones_are_steadied_among_themselves(blank):
    truth = pan(FRAMES, speed=0) * 0.8
    given = flickering(truth)
    given[1::2] = blank
    result = deflicker(given)
    assert (result[1::2] - blank).abs().max() < 1e-5
    assert psnr(result[::2], truth[::2]) > psnr(given[::2], truth[::2]) + 9


def test_strong_flicker_is_not_taken_for_fades():
    truth = pan(FRAMES, speed=0) * 0.7
    gains = 0.05 * noise(FRAMES)
    gains[20:24] = torch.tensor([-0.13, -0.04, 0.04, 0.13])
    assert (deflicker(truth * per_frame(gains).exp()) - truth).mean((1, 2, 3)).diff().abs().max() < 0.003


def test_a_fade_survives_flicker():
    truth = pan(FRAMES) * course([18, 30], [1, 0.3])
    given = flickering(truth, 3, 0.03)
    result = deflicker(given)
    assert (result - truth).mean((1, 2, 3)).abs().max() < 0.015
    assert psnr(result, truth) > psnr(given, truth) + 5
