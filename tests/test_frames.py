import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from unmurk.filters import double, erode, resize, smooth
from unmurk.frames import Coding, Frame


def test_studio_red_decodes_to_red():
    coding = Coding(black=16, luma_span=219, neutral=128, chroma_span=224)
    chroma = torch.tensor([102, 240], dtype=torch.uint8).view(2, 1, 1)
    frame = Frame(torch.full((1, 2, 2), 63, dtype=torch.uint8), chroma, coding)
    assert frame.rgb()[:, 0, 0].tolist() == pytest.approx([1, 0, 0], abs=0.005)


@given(st.integers(1, 20), st.integers(1, 20))
def test_rgb_survives_a_round_trip(height, width):
    rgb = torch.rand(3, height, width, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(Frame.from_rgb(rgb).rgb(), rgb, atol=1e-5)


def test_shrinking_averages_blocks():
    assert resize(torch.arange(8.0).view(2, 4), (1, 2)).tolist() == [[2.5, 4.5]]


@given(st.integers(1, 9), st.integers(1, 9))
def test_doubling_and_eroding_agree_with_the_plain_operations(height, width):
    image = torch.rand(1, 2, height, width, generator=torch.Generator().manual_seed(0))
    enlarged = torch.nn.functional.interpolate(image, scale_factor=2, mode="bilinear")
    assert torch.allclose(double(image), enlarged, atol=1e-6)
    assert torch.equal(erode(image), -torch.nn.functional.max_pool2d(-image, 3, 1, 1))


def test_smoothing_is_binomial():
    impulse = torch.zeros(5, 5)
    impulse[2, 2] = 16
    assert smooth(impulse)[1:4, 1:4].tolist() == [[1, 2, 1], [2, 4, 2], [1, 2, 1]]


@given(st.integers(1, 6), st.sampled_from([2, 4, 8]), st.integers(5, 20))
def test_enlarging_is_bilinear(height, factor, width):
    image = torch.rand(1, 2, height, 5, generator=torch.Generator().manual_seed(0))
    size = (height * factor, width)
    assert torch.allclose(resize(image, size), torch.nn.functional.interpolate(image, size, mode="bilinear"), atol=1e-5)
