"""What sensors and codecs leave, and the scene's own detail that looks like it."""

import numpy as np
import pytest
import torch
from darkkit import HEIGHT, WIDTH, as_video, colourfulness, dark, noisy, rms, run, scene
from scenekit import smooth

from unmurk.stages.denoise.denoiser import Denoiser
from unmurk.stages.denoise.fit import start_weights
from unmurk.stages.denoise.network import Runner
from unmurk.stages.learned import Learned

ROWS, COLUMNS = np.mgrid[12:90:19, 10:120:27].reshape(2, -1)


def height_of_spots(clip):
    grey = clip.mean((0, 1))
    return float((grey[ROWS, COLUMNS] - (grey[ROWS + 3, COLUMNS] + grey[ROWS - 3, COLUMNS]) / 2).mean())


@pytest.mark.parametrize("speed", [0, 2])
def test_hot_pixels_go(speed):
    clean = smooth(scene(12, speed), 4) * 0.15
    clip = clean.clone()
    clip[..., ROWS, COLUMNS] += 0.15
    assert abs(height_of_spots(dark(noisy(clip, 0.005), brighten=False) - clean)) < 0.015


def test_stars_stay():
    stars = torch.zeros(12, 3, HEIGHT, WIDTH)
    stars[..., ROWS, COLUMNS] = 0.6
    clip = 0.04 + smooth(stars)
    assert height_of_spots(dark(noisy(clip, 0.005), brighten=False)) > 0.9 * height_of_spots(clip)


def test_uneven_columns_go_and_a_fence_stays():
    clean = 0.08 + smooth(scene(12, speed=0), 8) * 0.1
    gains = noisy(torch.ones(WIDTH), 0.03, seed=3)
    columns = (dark(noisy(clean * gains, 0.005), brighten=False) / clean).mean((0, 1, 2))
    assert columns.diff().std() < 0.4 * gains.diff().std()
    clean[..., 20::16] *= 0.6
    posts = (dark(noisy(clean, 0.005), brighten=False) / clean)[..., 20::16]
    assert posts.mean() == pytest.approx(1, abs=0.05)


def test_the_steps_of_a_smooth_sky_go():
    sky = (0.05 + torch.linspace(0, 8 / 219, HEIGHT)[:, None]).expand(6, 3, HEIGHT, WIDTH)
    slope = dark(sky)[3].mean((0, 2))[8:-8].diff()
    assert slope.max() < 3 * slope.mean()  # a step is 12 times the mean


def test_a_faint_red_in_the_black_counts_only_where_noise_has_dithered_it():
    clip = scene(12, speed=0) * 0.2
    clip[..., 80:] = torch.tensor([6, 3, 3])[:, None, None] / 255
    rounded, dithered = (
        colourfulness(dark(one)[6, ..., 100:].mean((1, 2), True)) for one in (clip, noisy(clip, 0.008))
    )
    assert rounded < 0.6 * dithered


def test_the_network_passes_over_a_flat_sky_but_not_over_a_star_in_it(monkeypatch):
    cells, call = [], Runner.__call__
    monkeypatch.setattr(Runner, "__call__", lambda *given: cells.append(given[1][..., 0].size) or call(*given))
    monkeypatch.setattr(Denoiser, "learn", lambda *_: Learned())
    sky = torch.full((16, 3, 288, 256), 0.08)
    sky[..., 100:103, 100:103] = 0.12
    result = dark(noisy(sky, 0.012), brighten=False, preset="balanced")[8].mean(0)
    assert 0 < np.mean(cells) < 0.5 * 288 * 256 / 16
    assert result[100:103, 100:103].mean() > 0.1
    assert result[150:].std() < 0.001


def test_a_photograph_gets_the_network_that_ships():
    clean = scene(1) * 0.15
    video = as_video(noisy(clean, 0.015))
    (fast, _, _), (balanced, learned, _) = (run(video, brighten=False, preset=name) for name in ("fast", "balanced"))
    assert learned.network is None
    assert rms(balanced - clean) < 0.97 * rms(fast - clean)
    assert sum(weight.nbytes for weight in start_weights().values()) < 1e6
