import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk.frames import ColourMatrix, Frame


def test_studio_red_decodes_to_red():
    matrix = ColourMatrix(black=16, luma_span=219, neutral=128, chroma_span=224)
    frame = Frame(np.full((1, 2, 2), 63, np.uint8), np.uint8([102, 240]).reshape(2, 1, 1), matrix)
    assert frame.rgb()[:, 0, 0].tolist() == pytest.approx([1, 0, 0], abs=0.005)


@given(st.integers(1, 20), st.integers(1, 20))
def test_rgb_survives_a_round_trip(height, width):
    rgb = np.random.default_rng(0).random((3, height, width), np.float32)
    np.testing.assert_allclose(Frame.from_rgb(rgb).rgb(), rgb, atol=1e-5)
