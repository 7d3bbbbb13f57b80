"""The faults that people report of low-light tools."""

import pytest
import torch
from darkkit import HEIGHT, WIDTH, as_video, colourfulness, dark, noisy, rms, run, scene, shown
from scenekit import resize, smooth

PRESETS = pytest.mark.parametrize("preset", ["fast", "balanced"])


def test_a_dark_clip_comes_out_at_a_natural_level():
    assert 0.33 < dark(noisy(scene() * 0.15)).mean() < 0.6


def test_a_bright_window_keeps_its_detail_and_has_no_halo():
    clip = scene(speed=0) * 0.15
    clip[..., 20:76, 60:124] = 0.08
    clip[..., 36:60, 80:92] = 0.6
    clip[..., 36:60, 92:104] = 0.9
    result = dark(noisy(clip, 0.004)).mean((0, 1))
    dimmer, brighter = result[40:56, 83:89].mean(), result[40:56, 95:101].mean()
    assert dimmer + 0.03 < brighter < 0.995
    assert result[40:56, 74:78].mean() == pytest.approx(float(result[40:56, 64:68].mean()), abs=0.01)


@PRESETS
def test_a_well_lit_clip_comes_back_almost_unchanged(preset):
    video = as_video(scene(14))
    assert rms(run(video, preset=preset)[0] - shown(video.items)) < 1.5 / 255


@pytest.mark.parametrize("tint", [(0.008, 0, 0.01), (0, 0.008, 0)], ids=["purple", "green"])
def test_lifted_shadows_lose_the_cameras_tint_and_stay_dark(tint):
    clip = scene(speed=0).mean(1, keepdim=True).repeat(1, 3, 1, 1) * 0.2
    clip[..., :48] = 0
    shadow = dark(noisy(clip + 0.02 + torch.tensor(tint)[:, None, None], 0.005))[..., :40]
    assert colourfulness(shadow.mean((0, 2, 3), keepdim=True)) < 0.008
    assert shadow.mean() < 0.08


def test_a_purple_floor_goes_from_dim_things_as_well_as_from_black():
    clip = scene(speed=0).mean(1, keepdim=True).repeat(1, 3, 1, 1) * 0.2
    clip[..., :24], clip[..., 24:48] = 0, 0.012
    dim = dark(noisy(clip + torch.tensor([0.018, 0.013, 0.021])[:, None, None], 0.003))[..., 28:44]
    assert colourfulness(dim.mean((0, 2, 3), keepdim=True)) < 0.008


@PRESETS
def test_bars_stay_black(preset):
    clip = noisy(scene(14) * 0.15)
    clip[..., :14, :] = clip[..., -14:, :] = 0
    result = dark(clip, preset=preset)
    assert result[..., :12, :].mean() < 0.3 / 255
    assert result[..., :12, :].max() < 4 / 255
    assert result[..., 14:-14, :].mean() > 0.33


def test_infrared_grey_stays_grey():
    clip = noisy(scene().mean(1, keepdim=True) * 0.3).repeat(1, 3, 1, 1)
    assert colourfulness(dark(clip)).max() < 0.5 / 255
    clip[:, 0, 30:50, 30:60] += 0.006  # what a codec leaves
    assert colourfulness(dark(clip)).max() < 1 / 255


def test_a_codecs_colour_blotches_are_not_amplified():
    clip = scene(speed=0) * 0.15
    clip[..., 48:] = 0.09
    # A codec holds its errors for several frames.
    held = noisy(torch.zeros(3, 3, HEIGHT, WIDTH), 0.006).repeat_interleave(4, 0)
    stains = resize(noisy(torch.zeros(3, 12, 16), 0.006, seed=1), (HEIGHT, WIDTH))
    video = as_video(clip + held + stains)

    def patchiness(result):
        wall = smooth(result[6, :, 8:-8, 64:], 4)
        tint = (wall - wall.mean(0)) / wall.mean()
        return rms(tint - tint.mean((1, 2), keepdim=True))

    assert patchiness(run(video)[0]) < 0.6 * patchiness(shown(video.items))


@pytest.mark.parametrize("colour", [(1, 0.2, 0.15), (1, 0.6, 0.25), (0.3, 0.9, 0.3)], ids=["wall", "sunset", "leaves"])
def test_a_scene_of_one_colour_keeps_it(colour):
    clip = (0.04 + 0.14 * scene().mean(1, keepdim=True)) * torch.tensor(colour)[:, None, None]
    means = dark(noisy(clip, 0.005)).mean((0, 2, 3))
    assert (means / means.max()).tolist() == pytest.approx([value / max(colour) for value in colour], abs=0.12)


@PRESETS
@pytest.mark.parametrize(("side", "speed"), [(3, 7), (14, 8)], ids=["small", "fast"])
def test_a_moving_thing_is_neither_erased_nor_doubled(preset, side, speed):
    background = scene(14, speed=0) * 0.15
    clip = background.clone()
    for t in range(14):
        clip[t, :, 60 : 60 + side, 5 + speed * t : 5 + speed * t + side] += 0.06
    added = dark(noisy(clip), preset=preset, brighten=False) - dark(noisy(background), preset=preset, brighten=False)
    track = added[7, :, 60 : 60 + side].mean((0, 1)) / 0.06
    left = 5 + speed * 7
    assert track[left : left + side].mean() > 0.7
    assert torch.cat([track[: left - 2], track[left + side + 2 :]]).abs().max() < 0.2


@PRESETS
def test_nothing_is_invented_on_a_plain_wall(preset):
    result = dark(noisy(torch.full((14, 3, HEIGHT, WIDTH), 0.1)), preset=preset, brighten=False)
    # The noise was 0.01, with peaks of five times that.
    assert rms(result[4:] - 0.1) < 0.001
    assert (result[4:] - 0.1).abs().max() < 0.015


def test_exposure_does_not_pump_when_something_bright_enters():
    clip = scene(40, speed=0) * 0.15
    for t in range(16, 40):
        clip[t, :, :, : min(44, 6 * (t - 15))] = 0.8
    level = dark(noisy(clip, 0.005))[..., 64:].mean((1, 2, 3))
    assert level.diff().abs().max() < 0.5 / 255
    assert level.max() / level.min() < 1.06


def test_exposure_is_not_carried_across_a_cut():
    first, second = noisy(scene(10) * 0.1, 0.005), noisy(scene(10, name="coffee") * 0.5, 0.005)
    together, _, cuts = run(as_video(torch.cat([first, second])))
    assert cuts == [10]
    assert rms(together - torch.cat([dark(first), dark(second)])) < 1 / 255


@pytest.mark.parametrize("lit", [0.25, 1])
def test_a_light_that_is_switched_on_is_seen_to_come_on(lit):
    light = torch.tensor([0.1] * 15 + [lit] * 15)[:, None, None, None]
    result = dark(noisy(scene(30, speed=0) * light, 0.005))
    level = result.mean((1, 2, 3))
    assert level[15] > 1.25 * level[14]
    assert level[:15].max() / level[:15].min() < 1.03
    assert level[15:].max() / level[15:].min() < 1.03
    assert level[14] > 0.25
    assert level[15] < 0.65


def test_flicker_of_brightness_and_colour_goes():
    gains = noisy(torch.ones(24, 3, 1, 1), 0.04, seed=2)
    means = dark(noisy(scene(24, speed=0) * 0.15 * gains, 0.005)).mean((2, 3))
    assert means.diff(dim=0).abs().mean() < 0.3 / 255


def test_a_flash_of_lightning_stays():
    light = torch.full((20, 1, 1, 1), 0.12)
    light[10] = 0.4
    level = dark(noisy(scene(20, speed=0) * light, 0.005)).mean((1, 2, 3))
    assert level[10] > 1.25 * level[9]
    assert level[9] == pytest.approx(float(level[0]), rel=0.03)
