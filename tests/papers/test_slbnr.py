"""The dark method as a whole, fitted small."""

import pytest
import torch
from paperkit import landscape, noise, rms

from unmurk.fitting import Fitting
from unmurk.papers import slbnr

TRUTH = landscape(16, 32, cells=(6, 12)).expand(8, -1, -1, -1)
DARK = 0.15 * TRUTH * (1 + 0.05 * noise(8, 3, 1, 1)) + 0.012 * noise(*TRUTH.shape, seed=1)


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    """All calls share one fit, through its checkpoints."""
    fitting = Fitting(checkpoints=tmp_path_factory.mktemp("fit"))
    return lambda **settings: slbnr.restore(DARK, slbnr.Recipe(epochs=40, **settings), fitting)


def relative(clip):
    return clip / clip.mean((2, 3), keepdim=True)


def test_it_removes_noise_and_keeps_the_picture(restored):
    assert rms(relative(restored()) - relative(TRUTH)) < 0.6 * rms(relative(DARK) - relative(TRUTH))


def test_it_brightens_further_than_an_untrained_gamma(restored):
    untrained = DARK.mean() ** 0.5
    assert 1.6 * untrained < restored().mean() < 0.85


def test_it_steadies_the_colour(restored):
    before, after = (clip.mean((2, 3)).log().std(0).mean() for clip in (DARK, restored()))
    assert after < 0.4 * before


def test_denoise_0_keeps_the_noise_and_exposure_counts_stops(restored):
    assert rms(relative(restored(denoise=0, exposure=-2)) - relative(DARK)) < 0.3 * rms(
        relative(DARK) - relative(TRUTH)
    )
    unclipped = restored() < 1
    torch.testing.assert_close(restored(exposure=-2.2)[unclipped], restored()[unclipped] / 2)
