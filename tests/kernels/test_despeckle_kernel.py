"""The despeckling kernel against its plain formula."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from unmurk.kernels.despeckle import fill


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535), (np.float32, 1)])
@pytest.mark.parametrize(("size", "small"), [((12, 21), (4, 7)), ((5, 4), (5, 4)), ((3, 1), (9, 3))])
@pytest.mark.parametrize("most_added", [0, 1e6])
def test_covered_pixels_move_towards_the_median_along_the_flow(dtype, white, size, small, most_added):
    generator, rounding = np.random.default_rng(0), 0.5 * (white > 1)
    plane, *others = (generator.random((5, *size)) * white).astype(dtype)
    cover = generator.choice(np.uint8([0, 90, 255]), size)
    flows = generator.normal(0, 3, (4, 2, *small)).astype(np.float32)
    places, scale = np.indices(size), np.divide(size, small)[:, None, None]
    nearest = ((places + 0.5) / scale).astype(int)
    seen = [
        map_coordinates(other.astype(float), places + flow[::-1][:, *nearest] * scale, order=1, mode="nearest")
        for other, flow in zip(others, flows, strict=True)
    ]
    expected = plane + np.minimum(np.median(seen, 0) - plane, most_added) * (cover / 255)
    fill(plane, cover, tuple(others), flows, np.float32(most_added), np.float32(rounding))
    assert plane == pytest.approx(expected, abs=rounding + 1e-5 * white)
