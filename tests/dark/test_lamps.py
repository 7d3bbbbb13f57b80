"""Light that differs across the picture."""

import pytest
import torch
from darkkit import HEIGHT, WIDTH, colourfulness, dark, noisy, scene
from scenekit import smooth


def contrast(part):
    return float((part - smooth(part, 8)).std())


def test_a_lamps_fall_off_is_evened_as_far_as_shadows_says_and_night_keeps_its_depth():
    things = 0.25 + 0.6 * scene(8, speed=0, name="coffee")[..., : WIDTH // 4].repeat(1, 1, 1, 4)
    clip = noisy(things * torch.logspace(0, -1, WIDTH), 0.002)
    shares = []
    for shadows in (0, 0.4, None):
        result = dark(clip, **{} if shadows is None else {"shadows": shadows})
        shares.append(float(result[..., -32:].mean() / result[..., :32].mean()))
    assert 1.1 * shares[0] < shares[1] < shares[2] / 1.1 < 0.9


def test_with_no_evening_one_level_has_one_result():
    clip = (0.25 + 0.6 * scene(8, speed=0)) * torch.logspace(0, -1, WIDTH)
    clip[..., 40:56, 8:24] = clip[..., 40:56, 104:120] = 0.1
    result = dark(noisy(clip, 0.002), shadows=0)[..., 44:52, :]
    assert result[..., 12:20].mean() == pytest.approx(float(result[..., 108:116].mean()), abs=0.004)


def test_the_black_beyond_a_lamp_is_not_lifted():
    clip = scene(8, speed=0) * 0.5 * torch.linspace(1, -1, WIDTH).clamp(0)
    beyond = dark(noisy(clip + 0.008, 0.006))[..., -40:]
    assert beyond.mean() < 0.05 and colourfulness(beyond.mean((0, 2, 3), keepdim=True)) < 0.005


def test_a_plate_in_a_headlight_keeps_its_contrast():
    clip = scene(8, speed=0) * 0.1
    clip[..., 40:60, 40:88] = 0.92
    clip[..., 44:56, 44:84:4] = clip[..., 44:56, 45:84:4] = 0.62
    result, letters = dark(noisy(clip, 0.003)), (..., slice(45, 55), slice(44, 84))
    assert result[..., :30, :].mean() > 2.5 * clip[..., :30, :].mean()
    assert result[letters].max() < 0.995 and contrast(result[letters]) > 0.6 * contrast(clip[letters])


def test_a_flash_does_not_clip():
    light = torch.full((20, 1, 1, 1), 0.08)
    light[10] = 0.9
    assert (dark(noisy(scene(20, speed=0) * light, 0.003))[10].amin(0) > 0.99).float().mean() < 0.005


def test_shadows_that_really_are_blue_stay_blue():
    clip = 0.1 + scene(8, speed=0).mean(1, keepdim=True) * torch.tensor([0.16, 0.14, 0.1])[:, None, None]
    clip[..., : HEIGHT // 3, :] = torch.tensor([0.025, 0.04, 0.075])[:, None, None]
    red, _, blue = dark(noisy(clip, 0.004))[..., 4:24, :].mean((0, 2, 3))
    assert blue > 2 * red
