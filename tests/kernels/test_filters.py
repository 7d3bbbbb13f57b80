import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from kernelkit import block_means, enlarged, random
from numpy.testing import assert_allclose
from scipy import ndimage

from unmurk.filters import inside, median, resize, smooth, warp

SIDES = st.integers(1, 12)


def test_shrinking_averages_blocks():
    assert resize(np.arange(8.0).reshape(2, 4), (1, 2)).tolist() == [[2.5, 4.5]]


@given(st.integers(1, 7), st.integers(1, 11), st.sampled_from([np.uint8, np.uint16, np.float32]))
def test_shrinking_takes_the_means_of_equal_areas(rows, columns, dtype):
    picture = (255 * random(2, 7, 11)).astype(dtype)
    fine = picture.repeat(rows, 1).repeat(columns, 2)
    assert_allclose(resize(picture, (rows, columns)), block_means(fine, 7, 11), rtol=1e-5)


@given(SIDES, SIDES, st.sampled_from([1, 1.5, 2, 8]), st.sampled_from([1, 2, 3.3]))
def test_enlarging_is_bilinear(height, width, down, across):
    image, size = random(2, height, width), (round(height * down), round(width * across))
    assert_allclose(resize(image, size), enlarged(image, size), atol=1e-5)


@given(SIDES, SIDES, st.integers(1, 4), st.integers(1, 5))
def test_smoothing_is_binomial(height, width, passes, step):
    image, taps = random(2, height, width), np.ones(1)
    for _ in range(passes):
        taps = np.convolve(taps, np.r_[1, np.zeros(step - 1), 2, np.zeros(step - 1), 1] / 4)
    plain = ndimage.convolve1d(ndimage.convolve1d(image, taps, 1, mode="nearest"), taps, 2, mode="nearest")
    assert_allclose(smooth(image, passes, step), plain, atol=1e-6)


@given(SIDES, SIDES, st.sampled_from([0.5, 3, 1e6]))
def test_warping_is_bilinear_and_repeats_the_edge(height, width, reach):
    image, flow = random(2, 3, height, width), (random(2, 2, height, width, seed=1) - 0.5) * reach
    places = flow.transpose(0, 2, 3, 1) + np.dstack(np.meshgrid(np.arange(width), np.arange(height)))
    grid = (2 * places + 1) / (width, height) - 1
    plain = torch.nn.functional.grid_sample(
        torch.tensor(image).double(), torch.tensor(grid), "bilinear", "border", False
    )
    assert_allclose(warp(image, flow), plain, atol=1e-5)
    assert (inside(flow)[:, 0] == (abs(grid).max(-1) < 1)).all()


def test_a_flow_that_is_not_finite_reads_nothing_outside_the_picture():
    flow = np.float32([np.nan, np.inf, -np.inf, 0]).repeat(8).reshape(2, 4, 4)
    assert warp(random(1, 4, 4), flow).shape == (1, 4, 4)


def test_the_median_is_the_lower_one():
    assert (median(np.array([4, 1, 3, 2])), median(np.zeros(0), 7)) == (2, 7)
