"""A shot's flow, where that can be trusted, and the mean over time along it.

A shot's flow is (T, 2, H, W), from each frame to the one before it. The first frame's is not used.
"""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor

from unmurk.papers.images import box_mean, lands_inside, warp

# From two (3, H, W) frames to the (2, H, W) flow, x then y in pixels, with frame[p] ≈ other[p + flow[p]].
Flow = Callable[[Tensor, Tensor], Tensor]

_SMALLEST_SIDE = 48  # pixels: DIS needs room for its pyramid
_TEXTURE_RADIUS = 3  # pixels
_TOLERANCE = 4  # of a pixel's error along the flow, in median errors
# Its bounds, in value. Where a fast thing covers half of the frame, the median is itself an error of the flow.
_TOLERANCE_BOUNDS = 0.03, 0.1
_CHANGE_RADIUS = 3  # pixels over which a change of light is averaged


def dis_flow(frame: Tensor, other: Tensor) -> Tensor:
    """A `Flow` by dense inverse search (Kroeger et al. 2016). The paper has RAFT, which needs weights."""
    height, width = frame.shape[1:]
    padding = [(0, max(0, _SMALLEST_SIDE - side)) for side in (height, width)]
    first, second = (np.pad(_texture(one).cpu().numpy(), padding, "edge") for one in (frame, other))
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(0)
    flow = search.calc(first, second, None)  # type: ignore[call-overload]
    return torch.from_numpy(flow)[:height, :width].permute(2, 0, 1).to(frame.device)


def _texture(frame: Tensor) -> Tensor:
    """An 8-bit (H, W) grey of detail over its local strength, which flicker and haze leave alone."""
    grey = frame.mean(0)[None, None]
    grey = (grey + 0.02 + 0.3 * grey.mean()).log()
    detail = grey - box_mean(grey, _TEXTURE_RADIUS)
    return (128 + 255 * detail / (8 * box_mean(detail.abs(), _TEXTURE_RADIUS) + 0.1)).clamp(0, 255).byte()[0, 0]


def visibility(before: Tensor, now: Tensor, flow: Tensor) -> Tensor:
    """(1, 1, H, W) from 0 to 1: how far the flow finds each pixel of a (1, 3, H, W) frame in the one before it."""
    change = now - warp(before, flow)
    error = (change - change.flatten(2).median(2).values[..., None, None]).abs().mean(1, keepdim=True)
    tolerance = (_TOLERANCE * error.median()).clamp(*_TOLERANCE_BOUNDS)
    return lands_inside(flow) / (1 + (error / tolerance) ** 4)


def mean_over_time(clip: Tensor, flow: Tensor, seen: Tensor, memory: float) -> Tensor:
    """`clip` with its coarse light averaged along the flow. A frame k away has the weight `memory`ᵏ, if it is `seen`.

    Only smoothed differences travel from frame to frame, so that the many warps blur nothing.
    """
    total, count = torch.zeros_like(clip), torch.ones_like(seen)
    for step in 1, -1:
        difference, weight = torch.zeros_like(clip[:1]), torch.zeros_like(seen[:1])
        for frame in range(len(clip))[::step][1:]:
            link = max(frame, frame - step)
            towards, trusted = flow[link, None], seen[link, None]
            if step < 0:
                towards = -warp(towards, -towards)
                trusted = warp(trusted, towards) * lands_inside(towards)
            change = warp(clip[frame - step, None] + difference, towards) - clip[frame]
            share = box_mean(trusted, _CHANGE_RADIUS)
            behind = box_mean(trusted * (1 + warp(weight, towards)), _CHANGE_RADIUS)
            weight = memory * behind
            offset = box_mean(trusted * change, _CHANGE_RADIUS) / share.clamp_min(1e-3)
            total[frame] += (weight * offset)[0]
            count[frame] += weight[0]
            difference = weight * offset / (1 + weight)
    return total.div_(count).add_(clip)
