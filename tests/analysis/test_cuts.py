import pytest
import torch
from scenekit import resize

from unmurk.analysis.cuts import Thumbnail, is_cut


def scene(seed):
    generator = torch.Generator().manual_seed(seed)
    layers = [resize(torch.rand(1, n, 2 * n, generator=generator), (180, 360)) for n in (6, 15, 40)]
    return sum(layers) / 3


def noisy(picture, seed, spread=0.02):
    return picture + spread * torch.randn(picture.shape, generator=torch.Generator().manual_seed(seed))


def with_bars(picture):
    return torch.nn.functional.pad(picture, (0, 0, 30, 30))


def cut(before, after):
    return is_cut(Thumbnail(before[0].numpy()), Thumbnail(after[0].numpy()))


@pytest.mark.parametrize("seed", range(4))
def test_another_scene_is_a_cut_even_in_the_dark_or_between_bars(seed):
    first, second = scene(seed), scene(seed + 10)
    assert cut(first, second)
    assert cut(noisy(first * 0.1, 1), noisy(second * 0.1, 2))
    assert cut(with_bars(first), with_bars(second))


@pytest.mark.parametrize("seed", range(4))
def test_light_motion_and_noise_are_no_cut(seed):
    picture = scene(seed)
    lamp = torch.linspace(0.3, 1.5, 360)
    assert not cut(picture, picture**0.6 * lamp)
    assert not cut(noisy(picture * 0.01, 1), picture)
    assert not cut(picture[:, :-12, :-30], picture[:, 12:, 30:])
    assert not cut(noisy(picture * 0.02, 1, 0.04), noisy(picture * 0.02, 2, 0.04))
    assert not cut(picture * 0, picture)
