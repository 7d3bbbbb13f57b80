"""Optical flow."""

import cv2
import numpy as np

from unmurk.filters import floats, pad_edges, smooth
from unmurk.kernels.compiling import Floats

_SMALLEST_SIDE = 48  # DIS needs room for its pyramid


def dis_flow(
    frame: Floats, other: Floats, *, patch: int = 8, stride: int = 4, finest_level: int = 1, refinements: int = 5
) -> Floats:
    """The (2, H, W) flow, x then y in pixels, with frame[p] ≈ other[p + flow[p]], for (H, W) greys in [0, 1].

    Dense inverse search (Kroeger et al. 2016). It stops at 1 / 2^`finest_level` of the given size.
    """
    height, width = frame.shape
    least = max(_SMALLEST_SIDE, patch << finest_level + 1)
    padded = (pad_edges(grey, 0, max(0, least - width), 0, max(0, least - height)) for grey in (frame, other))
    first, second = (cv2.convertScaleAbs(np.maximum(grey, 0), alpha=255) for grey in padded)
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setPatchSize(patch)
    search.setPatchStride(stride)
    search.setFinestScale(finest_level)
    search.setVariationalRefinementIterations(refinements)
    flow = search.calc(first, second, None)  # type: ignore[call-overload]
    return floats(flow[:height, :width].transpose(2, 0, 1))


def texture(rgb: Floats) -> Floats:
    """A (H, W) grey for flow, from (3, H, W): detail over its local strength, which flicker and haze leave alone."""
    grey = np.maximum(rgb.mean(0), 0)
    grey = np.log(grey + (0.02 + 0.3 * grey.mean()))
    detail = grey - smooth(grey, 2, 2)
    detail -= detail.mean(1, keepdims=True)  # or the flow would follow the bands of mains flicker over a bare wall
    return floats(0.5 + detail / (8 * smooth(abs(detail), 2, 2) + 0.1))
