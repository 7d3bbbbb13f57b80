"""Optical flow."""

import cv2
import torch
from torch import Tensor

from unmurk.filters import pad_edges

_SMALLEST_SIDE = 48  # DIS needs room for its pyramid


def dis_flow(
    frame: Tensor, other: Tensor, *, patch: int = 8, stride: int = 4, finest_level: int = 1, refinements: int = 5
) -> Tensor:
    """The (2, H, W) flow, x then y in pixels, with frame[p] ≈ other[p + flow[p]], for (H, W) greys in [0, 1].

    Dense inverse search (Kroeger et al. 2016). It stops at 1 / 2^`finest_level` of the given size.
    """
    height, width = frame.shape
    least = max(_SMALLEST_SIDE, patch << finest_level + 1)
    pair = pad_edges(torch.stack([frame, other]), 0, max(0, least - width), 0, max(0, least - height))
    first, second = pair.mul_(255).add_(0.5).clamp_(0, 255).to(torch.uint8).cpu().numpy()
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setPatchSize(patch)
    search.setPatchStride(stride)
    search.setFinestScale(finest_level)
    search.setVariationalRefinementIterations(refinements)
    flow = search.calc(first, second, None)  # type: ignore[call-overload]
    return torch.from_numpy(flow)[:height, :width].permute(2, 0, 1).contiguous().to(frame.device)
