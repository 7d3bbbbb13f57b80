"""The built-in enhancer: each test is a fault that is reported of underwater tools."""

import pytest
import torch
from scenekit import smooth
from steadykit import HEIGHT, WIDTH, fine, glow, levels, noise, pan, per_frame, psnr, submerged, water

both_presets = pytest.mark.parametrize("preset", ["fast", "balanced"])


def tinted(clip, *gains):
    return clip * torch.tensor(gains)[:, None, None]


def blue_water(frames):
    depth = torch.linspace(0, 1, HEIGHT)[:, None].expand(HEIGHT, WIDTH)
    return torch.stack([0.04 + 0 * depth, 0.5 - 0.12 * depth, 0.72 - 0.1 * depth]).repeat(frames, 1, 1, 1)


@both_presets
@pytest.mark.parametrize("frames", [1, 6])
def test_cast_and_haze_go_from_a_clip_or_a_photograph(preset, frames):
    truth = pan(frames)
    given = submerged(truth)
    assert psnr(water(given, preset=preset), truth) > psnr(given, truth) + 8


@pytest.mark.parametrize("gains", [(1, 1, 1), (1.1, 0.8, 0.7)], ids=["corrected", "red filter"])
def test_reds_that_are_there_already_are_not_blown_out(gains):
    given = tinted(pan(4), *gains)
    result = water(given)
    assert result[:, 0].mean() < given[:, 0].mean() + 0.02
    assert (result[:, 0] > 0.99).float().mean() < 0.002
    assert psnr(result, given) > 28


def test_correcting_twice_changes_little():
    once = water(submerged(pan(4))).clamp(0, 1)
    assert psnr(water(once), once) > 27


@pytest.mark.parametrize("reef_rows", [0, 12, 30])
def test_open_water_stays_blue_and_smooth(reef_rows):
    given = blue_water(4)
    given[:, :, HEIGHT - reef_rows :] = submerged(pan(4), background=(0.04, 0.45, 0.65))[:, :, HEIGHT - reef_rows :]
    before, after = (clip[:, :, :12] for clip in (given, water(given).clamp(0, 1)))
    red, green, blue = after.unbind(1)
    assert (blue > green).all()
    assert (green > red + 0.05).all()
    assert (blue - red).mean() > 0.5 * (before[:, 2] - before[:, 0]).mean()
    assert after.diff(dim=2).abs().max() < 2.5 * before.diff(dim=2).abs().max()


def test_a_nearly_black_frame_does_not_become_noise():
    given = (tinted(torch.ones(6, 3, HEIGHT, WIDTH), 0.005, 0.02, 0.03) + 0.008 * noise(6, 3, HEIGHT, WIDTH)).clamp(0)
    result = water(given)
    assert result.mean() < 0.04
    assert levels(fine(result)) < 1.3 * levels(fine(given))


@both_presets
def test_colour_holds_while_a_diver_crosses(preset):
    given = submerged(pan(200, speed=0))
    for t in range(110, 150):
        left = 3 * (t - 110) - 40
        given[t, :, 14:, max(0, left) : max(0, left + 40)] = torch.tensor([0.5, 0.15, 0.1])[:, None, None]
    background = water(given, preset=preset)[:, :, :8].mean((2, 3))
    assert 255 * (background.amax(0) - background.amin(0)).max() < 2


def test_colour_does_not_leak_across_a_cut():
    green, blue = submerged(pan(8)), submerged(pan(8, seed=50), (0.1, 0.3, 0.5), (0.02, 0.25, 0.6))
    assert torch.equal(water(torch.cat([green, blue])), torch.cat([water(green), water(blue)]))


def test_edges_do_not_darken_in_a_pan():
    given = submerged(pan(30, speed=3)) * (0.75 + 0.25 * glow(WIDTH / 2, HEIGHT / 2, 35))
    steadied, plain = water(given), water(given, preset="fast")
    for edge in slice(0, 6), slice(-6, None):
        assert (steadied - plain)[..., edge].mean((1, 2, 3)).abs().max() < 0.02


@both_presets
def test_the_cameras_exposure_jumps_go(preset):
    steady, jumps = submerged(pan(30)), torch.ones(30)
    jumps[8:10], jumps[20:23] = 1.15, 0.85
    difference = water(steady * per_frame(jumps), preset=preset) - water(steady, preset=preset)
    assert 255 * difference.mean((1, 2, 3)).abs().max() < 3


def test_a_descent_stays_darker_and_keeps_its_shadows():
    result = water(submerged(pan(260, speed=0)) * per_frame(torch.linspace(1, 0.4, 260)), preset="fast")
    level = result.mean((1, 2, 3))
    assert level[-1] / level[0] < 0.55
    assert level.diff().max() < 0.001
    assert (result[-1] < 0).float().mean() < 0.01


@both_presets
def test_a_flash_and_caustics_survive(preset):
    plain = submerged(pan(20, speed=0) * 0.7)
    x, y = torch.arange(WIDTH), torch.arange(HEIGHT)[:, None]
    time = per_frame(torch.arange(20))
    caustics = 0.1 * (torch.sin(x / 2 + time / 2 + torch.sin(y / 3)) * torch.sin(y / 2 - time / 3)).clamp_min(0) ** 2
    flash = per_frame([t in (9, 10) for t in range(20)]) * 0.2 * glow(40, 24, 5)
    for light in caustics, flash:
        added = (water(plain + light, look_from=plain, preset=preset) - water(plain, preset=preset))[:, 1:2]
        moving, wanted = added - added.mean(0), light - light.mean(0)
        gain = levels(fine(water(plain[:1])[:, 1])) / levels(fine(plain[:1, 1]))
        assert (moving * wanted).sum() / wanted.square().sum() > 0.8 * gain


@both_presets
def test_detail_is_neither_invented_nor_moved(preset):
    """Where the input is flat so is the output, and elsewhere its fine detail is the input's under one matrix."""
    size = {"height": 360, "width": 640}
    given = submerged(pan(4, speed=4, **size)) * 0.9 + 0.02 * noise(4, 1, 360, 640)
    given[..., :120, :] = smooth(given[..., :120, :].mean((2, 3), keepdim=True).expand(-1, -1, 120, 640))
    before, after = fine(given), fine(water(given, preset=preset))
    assert after[..., :100, :].abs().max() < 0.5 / 255
    before, after = (one[..., 130:, :].movedim(1, -1).reshape(-1, 3) for one in (before, after))
    assert levels(before @ torch.linalg.lstsq(before, after).solution - after) < 0.05 * levels(after)


def test_a_fixed_look_gives_one_colour_the_same_result_in_every_file():
    survey = submerged(pan(6))
    files = [submerged(pan(4, seed=7)), submerged(pan(4, seed=8), (0.1, 0.3, 0.4), (0.1, 0.35, 0.6))]
    for file in files:
        file[:, :, 10:30, 20:50] = torch.tensor([0.15, 0.5, 0.5])[:, None, None]

    def gap(**settings):
        first, second = (water(file, **settings)[:, :, 16:24, 28:42] for file in files)
        return levels(first - second)

    assert gap(look_from=survey) < 0.5
    assert gap() > 10
