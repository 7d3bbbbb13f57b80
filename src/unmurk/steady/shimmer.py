"""Calm fine shimmer at full size. This is the one stage that mixes neighbouring frames' pixels."""

import torch
from torch import Tensor

from unmurk.filters import resize, smooth
from unmurk.frames import Frame
from unmurk.motion.flow import dis_flow
from unmurk.motion.warp import warp
from unmurk.sampling import proxy_size
from unmurk.steady.moments import Pair

_FLOW_PIXELS = 540 * 960
_STRONGEST = 6 / 255  # a greater change is something that happened


def calm_shimmer(pair: Pair, neighbours: list[Pair]) -> Frame:
    """Average a frame with its neighbours along the motion, where they differ about as little as they do all over.

    Only what a frame changes by beyond its source's own change is taken away, so a faint particle is safe too.
    """
    size = proxy_size(pair[0].size, _FLOW_PIXELS)
    grey = resize(pair[0].luma(), size)[0]
    flows = [dis_flow(grey, resize(other.luma(), size)[0], finest_level=0, refinements=2) for other, _ in neighbours]
    planes = []
    for plane_of in Frame.luma, Frame.chroma:
        plane = plane_of(pair[0])
        shape = plane.shape[1], plane.shape[2]
        own = torch.cat([resize(plane_of(frame), shape) for frame in pair if frame])
        total, weights = torch.zeros_like(plane), torch.ones_like(plane[:1])
        for neighbour, flow in zip(neighbours, flows, strict=True):
            other = torch.cat([resize(plane_of(frame), shape) for frame in neighbour if frame])
            scale = flow.new_tensor([shape[1] / size[1], shape[0] / size[0]])[:, None, None]
            change, *of_source = (
                warp(other[None], resize(flow * scale, shape)[None], "bicubic")[0].sub_(own).split(len(plane))
            )
            weight = _shimmering(change)
            for real in of_source:
                change = change - real.clamp(change.clamp_max(0), change.clamp_min(0))
            total.addcmul_(change, weight)
            weights += weight
        planes.append(plane.addcdiv_(total, weights))
    return pair[0].with_planes(*planes)


def _shimmering(change: Tensor) -> Tensor:
    """(1, H, W): near 1 where neither the pixel nor its surroundings change by much more than is usual in the frame."""
    energy = change.square().mean(0, keepdim=True)
    around = smooth(energy, 2)
    usual = around[:, ::7, ::7].median().clamp(1e-8, _STRONGEST**2 / 4)
    return 1 / (1 + (torch.maximum(around, energy / 3) / (3 * usual)).square().square())
