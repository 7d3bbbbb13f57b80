"""WaterWave's equations, each against a worked value or a property."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from paperkit import landscape, noise

from unmurk.papers.waterwave.field import FieldSize, HashEncoding, annealing_weights
from unmurk.papers.waterwave.losses import Objective
from unmurk.papers.waterwave.transmission import estimate_transmission
from unmurk.papers.waterwave.wavelet import CDF_5_3, CDF_9_7, HAAR, lift, spatial_bands, temporal_bands, unlift

seeds, sides = st.integers(0, 1000), st.integers(1, 6)
OPEN, inconsistency_mask = torch.ones(1), Objective().mask


@pytest.mark.parametrize(
    ("opened", "weights"), [(0.0, [0, 0, 0]), (0.5, [1, 0.5, 0]), (7 / 9, [1, 1, 0.25]), (1.0, [1] * 3), (3.0, [1] * 3)]
)
def test_eq_8_opens_the_levels_one_after_another(opened, weights):
    assert annealing_weights(3, torch.tensor([opened])).tolist() == pytest.approx(weights, abs=1e-6)


def test_the_encoding_interpolates_its_corners_trilinearly():
    encoding = HashEncoding([(1, 1, 1)], 1, 8, torch.Generator())
    encoding.table.data = torch.tensor([[0.0, 1, 10, 11, 100, 101, 110, 111]])  # x + 10 y + 100 t
    point = torch.tensor([[0.5], [0.2], [0.75]])
    assert encoding(point, OPEN).item() == pytest.approx(52.75)
    assert encoding(point, OPEN / 2).item() == pytest.approx(52.75 / 2)


def test_a_level_that_outgrows_its_table_is_hashed():
    encoding = HashEncoding([(1, 1, 1), (8, 8, 8)], 1, 64, torch.Generator())
    encoding.table.data = torch.arange(-8.0, 64)[None]
    coarse, fine = encoding(torch.tensor([[3.0], [5], [7]]) / 8, OPEN).flatten().tolist()
    assert (coarse, fine) == (-8 + (4 * 3 + 2 * 5 + 7) / 8, (7 ^ 5 * 2654435761 ^ 3 * 805459861) % 64)


def test_no_level_is_finer_than_the_pixels_and_frames():
    assert FieldSize(growth=2).cells((20, 40, 100)) == [(16, 16, 16), (19, 32, 32), (19, 39, 64), (19, 39, 99)]


def test_eq_10_recovers_the_transmission_and_the_background_light():
    clear = landscape(96, 160)
    clear[:, ::3, ::3] = 0  # the dark channel prior
    truth, light = torch.linspace(-0.1, 0.9, 96).clamp_min(0)[:, None], torch.tensor([0.1, 0.6, 0.7])[:, None, None]
    transmission, background = estimate_transmission(clear * truth + light * (1 - truth))
    assert (background - light).abs().max() < 0.02
    assert (transmission - truth.clamp_min(0.1)).abs().mean() < 0.04


def test_eq_12_with_haar_gives_means_and_differences():
    low, high = lift(torch.tensor([1.0, 3, 8, 4]), 0)
    assert (low.tolist(), high.tolist()) == ([2, 6], [2, -4])


@given(seeds, st.sampled_from([HAAR, CDF_5_3, CDF_9_7]), sides, st.integers(0, 1))
def test_eq_12_inverts_exactly(seed, wavelet, half, dim):
    signal = noise(2 * half, 2 * half, seed=seed).double()
    torch.testing.assert_close(unlift(*lift(signal, dim, wavelet), dim, wavelet), signal, atol=1e-12, rtol=0)


@pytest.mark.parametrize(("wavelet", "degree"), [(HAAR, 0), (CDF_5_3, 1), (CDF_9_7, 3)])
def test_each_wavelet_has_no_detail_in_its_polynomials(wavelet, degree):
    x = torch.arange(20, dtype=torch.float64) / 4
    assert lift(x**degree, 0, wavelet)[1][2:-2].abs().max() < 1e-6
    assert lift(x ** (degree + 1), 0, wavelet)[1][2:-2].abs().min() > 1e-3


def test_eq_13_splits_space_and_time():
    low, high = spatial_bands(torch.tensor([[1.0, 3], [5, 11]]))
    assert (low.item(), high.flatten().tolist()) == (5, [4, 6, 4])
    assert [band.item() for band in temporal_bands(torch.tensor([2.0, 5]))] == [3.5, 3]


@pytest.mark.parametrize(("in_time", "in_space", "marked"), [(-0.002, 0.009, 1), (0.0009, 0, 0), (0.5, -0.011, 0)])
def test_eq_14_marks_change_in_time_where_space_is_flat(in_time, in_space, marked):
    mask = inconsistency_mask(torch.full((1, 1, 4, 4), in_time), torch.full((3, 1, 1, 2, 2), float(in_space)))
    assert (mask == marked).all()


def test_eq_14_spreads_detail_to_the_neighbours():
    in_space = torch.zeros(3, 1, 1, 3, 3)
    in_space[..., 1, 1] = 1
    assert inconsistency_mask(torch.ones(1, 1, 6, 6), in_space)[0, 0, 2].tolist() == [1, 0, 0, 0, 0, 1]


def flat_pair(earlier, later):
    return torch.tensor([earlier, later]).view(2, 1, 1, 1, 1).repeat(1, 1, 1, 16, 16)


def terms(fitted, enhanced, seen=1.0):
    """With a mean over time of 0.3."""
    return Objective(pull=0.5).terms(
        fitted, enhanced, torch.full((1, 1, 16, 16), 0.3), torch.full((1, 1, 16, 16), seen)
    )


def test_eq_15_and_16_on_flat_frames():
    assert terms(flat_pair(0.4, 0.7), flat_pair(0.5, 0.5)) == pytest.approx((0.3, 0, 0.2))
    # Where V flickers, only the pull towards its mean holds the colour.
    assert terms(flat_pair(0.7, 0.7), flat_pair(0.2, 0.6)) == pytest.approx((0, 0, 0.2), abs=1e-6)
    assert terms(flat_pair(0.4, 0.7), flat_pair(0.2, 0.6), seen=0.0) == pytest.approx((0, 0, 0.1))


def test_eq_15_spares_detail_and_eq_16_keeps_it():
    fitted = flat_pair(0.5, 0.5)
    fitted[1] += torch.tensor([-0.15, 0.15]).repeat(8)
    assert terms(fitted, flat_pair(0.5, 0.5)) == pytest.approx((0, 0.1, 0), abs=1e-6)


def test_eq_16_frees_a_textured_spot_amid_flicker():
    enhanced, spot = flat_pair(0.2, 0.6), torch.zeros(16, 16)
    spot[8:10, 8:10] = torch.tensor([-0.15, 0.15])
    fitted = (flat_pair(0.5, 0.5) + spot).requires_grad_()
    (gradient,) = torch.autograd.grad(Objective().terms(fitted, enhanced + spot, enhanced[0], torch.ones(1))[2], fitted)
    assert (gradient[1] > 0).all()  # down towards the mean, and not up towards V
