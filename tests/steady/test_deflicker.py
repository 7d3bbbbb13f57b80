"""What deflicker must remove, and what it must leave."""

import pytest
import torch
from scenekit import resize
from steadykit import HEIGHT, WIDTH, deflicker, fine, flickering, glow, levels, noise, pan, per_frame, psnr

from unmurk import UnmurkError

both_presets = pytest.mark.parametrize("preset", ["fast", "balanced"])


def hazy(clip):
    return clip * 0.6 + 0.2


@both_presets
@pytest.mark.parametrize("cells", [1, 3])
def test_flicker_goes_and_the_enhancement_stays(preset, cells):
    truth = pan(30)
    given = flickering(truth, cells)
    assert psnr(given, truth) < 33
    assert psnr(deflicker(given, hazy(truth), preset=preset), truth) > 44


@both_presets
def test_a_time_lapse_is_steadied_with_no_source(preset):
    truth = pan(40) * per_frame(torch.linspace(1, 0.7, 40))
    given = flickering(truth)
    assert psnr(deflicker(given, preset=preset), truth) > psnr(given, truth) + 9


def test_old_film_with_repeated_frames_is_steadied_and_stays_grey():
    truth = pan(16, speed=0).mean(1, keepdim=True)
    given = flickering(truth.expand(-1, 3, -1, -1), 2, 0.1)[:, :1].repeat_interleave(3, 0).expand(-1, 3, -1, -1)
    result, truth = deflicker(given), truth.repeat_interleave(3, 0)
    assert levels((result - truth).diff(dim=0)) < levels((given - truth).diff(dim=0)) / 4
    assert levels(result - result.mean(1, keepdim=True)) < 0.01


@pytest.mark.parametrize("bands", [0, 2])
def test_mains_flicker_goes_even_from_a_bare_wall(bands):
    truth = pan(30, speed=0)
    truth[..., WIDTH // 2 :] = 0.6
    phase = bands * torch.arange(HEIGHT)[:, None] / HEIGHT + per_frame(torch.arange(30) / 3)
    given = truth * (1 + 0.15 * torch.sin(2 * torch.pi * phase))
    assert psnr(deflicker(given), truth) > psnr(given, truth) + 10


@both_presets
def test_a_steady_clip_is_left_alone(preset):
    truth = pan(20)
    assert psnr(deflicker(truth, preset=preset), truth) > 50


@pytest.mark.parametrize("guided", [True, False])
def test_the_cameras_exposure_jumps_go_and_a_lasting_dimming_stays(guided):
    truth = pan(50) * per_frame([1.0] * 28 + [0.6] * 22)
    jumps = torch.ones(50)
    jumps[[0, 10, 11]], jumps[40:43] = 1.15, 0.85
    given = truth * per_frame(jumps)
    result = deflicker(given, given * 0.7 if guided else None)
    ratio = result.mean((1, 2, 3)) / truth.mean((1, 2, 3))
    assert (ratio - 1).abs().max() < 0.02
    assert max(part.diff().abs().max() for part in ratio.split(28)) < 0.005


@both_presets
@pytest.mark.parametrize("background", [0.6, 0.02])
def test_a_local_flash_in_the_source_survives(preset, background):
    truth = pan(24) * background
    dark = truth.clone()
    truth[12:14, 1:] += 0.35 * glow(40, 24, 6)
    result = deflicker(flickering(truth, spread=0.03), hazy(truth), preset=preset)
    flash = (result - dark)[:, 2, 22:27, 38:43].mean((1, 2)) / (truth - dark)[12, 2, 22:27, 38:43].mean()
    assert flash[12:14].min() > 0.9
    assert flash[[10, 11, 14, 15]].abs().max() < 0.05


@pytest.mark.parametrize("preset", ["fast", "balanced", "best"])
def test_fish_and_particles_neither_fade_nor_leave_ghosts(preset):
    empty = pan(14) * 0.6
    things = torch.zeros_like(empty)
    for t in range(14):
        things[t, :, 10:16, 5 * t : 5 * t + 8] = 0.3
        things[t, :, 30 + t * 7 % 15, t * 23 % WIDTH] = 0.3
    truth = empty + things
    result = deflicker(flickering(truth, spread=0.03), hazy(truth), preset=preset)
    assert (result - empty)[things > 0].min() > 0.26
    assert (result - empty)[things == 0].abs().max() < 0.03


def test_a_pan_does_not_drag_dark_corners_about():
    truth = pan(30, speed=3) * (0.55 + 0.45 * glow(WIDTH / 2, HEIGHT / 2, 35))
    result = deflicker(flickering(truth), hazy(truth))
    for edge in slice(0, 6), slice(-6, None):
        assert result[..., edge].mean() / truth[..., edge].mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("guided", [True, False])
def test_nothing_leaks_across_a_cut(guided):
    first, second = pan(12), pan(12, seed=50) * torch.tensor([0.4, 0.7, 1])[:, None, None]
    truth = torch.cat([first, second])
    given = flickering(truth)
    whole = deflicker(given, hazy(truth) if guided else None)
    assert torch.equal(whole[12:], deflicker(given[12:], hazy(second) if guided else None))


def test_best_calms_shimmer_and_keeps_texture():
    truth = pan(12)
    given = truth + 0.008 * noise(*truth.shape)
    plain, calm = (deflicker(given, hazy(truth), preset=preset) for preset in ("balanced", "best"))
    assert levels(fine(calm - truth)) < 0.75 * levels(fine(plain - truth))
    assert (fine(calm) * fine(truth)).sum() / fine(truth).square().sum() > 0.98


def test_a_source_may_have_another_size_but_not_another_length():
    truth = pan(12)
    assert psnr(deflicker(flickering(truth), resize(truth, (75, 125)), preset="fast"), truth) > 36
    with pytest.raises(UnmurkError, match="source has 11 frames and the input 12"):
        deflicker(truth, truth[1:])
