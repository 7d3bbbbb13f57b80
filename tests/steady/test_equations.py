"""WaterWave's equations, each against a worked value or a property."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from steadykit import landscape, noise

from unmurk.steady.field import HashEncoding, annealing_weights
from unmurk.steady.losses import inconsistency_mask, wave_losses
from unmurk.steady.transmission import estimate_transmission
from unmurk.steady.wavelet import CDF_5_3, CDF_9_7, HAAR, lift, spatial_bands, temporal_bands, unlift

seeds, sides = st.integers(0, 1000), st.integers(1, 6)


def test_eq_8_opens_the_levels_one_after_another():
    assert annealing_weights(4, 0) == [0, 0, 0, 0]
    assert annealing_weights(4, 0.375) == pytest.approx([1, 0.5, 0, 0])
    assert annealing_weights(3, 7 / 9) == pytest.approx([1, 1, 0.25])
    assert annealing_weights(4, 1) == annealing_weights(4, 3) == [1, 1, 1, 1]


def test_the_encoding_interpolates_its_corners_trilinearly():
    encoding = HashEncoding([(1, 1, 1)], 1, 8, torch.Generator())
    encoding.tables[0].data = torch.tensor([[0.0, 1, 10, 11, 100, 101, 110, 111]])  # x + 10 y + 100 t
    point = torch.tensor([[0.5], [0.2], [0.75]])
    assert encoding(point).item() == pytest.approx(52.75)
    assert encoding(point, opened=0.5).item() == pytest.approx(52.75 / 2)


def test_a_level_that_outgrows_its_table_is_hashed():
    encoding = HashEncoding([(8, 8, 8)], 1, 64, torch.Generator())
    encoding.tables[0].data = torch.arange(64.0)[None]
    assert encoding(torch.tensor([[3.0], [5], [7]]) / 8).item() == (7 ^ 5 * 2654435761 ^ 3 * 805459861) % 64


@given(seeds, sides, sides, sides, st.floats(0.1, 1))
def test_the_lattice_gives_the_plain_values_and_gradients(seed, frames, rows, columns, opened):
    encoding = HashEncoding([(2, 3, 1), (5, 7, 9)], 2, 100, torch.Generator().manual_seed(seed))
    axes = [torch.linspace(0, 1, count) for count in (frames, rows, columns)]
    fast = encoding.on_lattice((frames, rows, columns), opened)
    plain = encoding(torch.stack(torch.meshgrid(axes, indexing="ij")).flatten(1), opened)
    torch.testing.assert_close(fast, plain, atol=1e-9, rtol=1e-3)
    gradients = (torch.autograd.grad(one, list(encoding.tables), noise(*one.shape, seed=seed)) for one in (fast, plain))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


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
    return torch.tensor([earlier, later]).view(2, 1, 1, 1, 1).repeat(1, 1, 1, 4, 4)


def test_eq_15_and_16_on_flat_frames():
    seen = torch.ones(1, 1, 4, 4)
    assert wave_losses(flat_pair(0.4, 0.7), flat_pair(0.5, 0.5), seen) == pytest.approx((0.3, 0, 0.2))
    # Where V flickers, only the pull towards its mean of 0.4 holds the colour.
    assert wave_losses(flat_pair(0.7, 0.7), flat_pair(0.2, 0.6), seen) == pytest.approx((0, 0, 0.15))
    assert wave_losses(flat_pair(0.4, 0.7), flat_pair(0.2, 0.6), 0 * seen) == pytest.approx((0, 0, 0.1))
    assert wave_losses(flat_pair(0.7, 0.7), flat_pair(0.2, 0.6), seen, masked=False) == pytest.approx((0, 0, 0.1))


def test_eq_15_spares_detail_and_eq_16_keeps_it():
    fitted = flat_pair(0.5, 0.5)
    fitted[1] += torch.tensor([-0.15, 0.15, -0.15, 0.15])
    assert wave_losses(fitted, flat_pair(0.5, 0.5), torch.ones(1, 1, 4, 4)) == pytest.approx((0, 0.1, 0), abs=1e-6)
