"""Calm fine shimmer at full size. This is the one stage that mixes neighbouring frames' pixels."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from unmurk.filters import resize, smooth, strips
from unmurk.frames import Frame
from unmurk.motion.flow import dis_flow
from unmurk.motion.warp import flow_grid, identity_grid, sample
from unmurk.sampling import proxy_size
from unmurk.steady.moments import Pair

_FLOW_PIXELS = 540 * 960
_STRIP = 50_000  # pixels
_STRONGEST = 6 / 255  # a greater change is something that happened


def calm_shimmer(pair: Pair, neighbours: list[Pair]) -> Frame:
    """Average a frame with its neighbours along the motion, where they differ about as little as they do all over.

    Only what a frame changes by beyond its source's own change is taken away, so a faint particle is safe too.
    """
    size = proxy_size(pair[0].size, _FLOW_PIXELS)
    grey = resize(pair[0].luma(), size)[0]
    flows = [dis_flow(grey, resize(other.luma(), size)[0], finest_level=0, refinements=2) for other, _ in neighbours]
    shifts = [flow_grid(flow).sub_(identity_grid(size, flow.device)) for flow in flows]
    return pair[0].with_planes(
        *(_calmed(plane_of, pair, neighbours, shifts) for plane_of in (Frame.luma, Frame.chroma))
    )


def _calmed(plane_of: Callable[[Frame], Tensor], pair: Pair, neighbours: list[Pair], shifts: list[Tensor]) -> Tensor:
    plane = plane_of(pair[0])

    def stacked(frames: Pair) -> Tensor:
        return torch.cat([resize(plane_of(frame), (plane.shape[1], plane.shape[2])) for frame in frames if frame])

    own, total, weights = stacked(pair), torch.zeros_like(plane), torch.ones_like(plane[:1])
    change, energy = torch.empty_like(total), torch.empty_like(weights)
    for neighbour, shift in zip(neighbours, shifts, strict=True):
        for rows, both in _differences(own, stacked(neighbour), shift):
            whole, *of_source = both.split(len(plane))
            energy[:, rows] = whole.square().mean(0)
            change[:, rows] = whole
            for real in of_source:
                change[:, rows] -= real.clamp(whole.clamp_max(0), whole.clamp_min(0))
        weight = _shimmering(energy)
        total.addcmul_(change, weight)
        weights += weight
    return plane.addcdiv_(total, weights)


def _differences(own: Tensor, other: Tensor, shift: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """`other` less `own` along the motion, strip by strip. `shift` is a flow of any size, in a grid's units."""
    _, height, width = own.shape
    for rows in strips(height, width, _STRIP, own.device):
        here = identity_grid((height, width), own.device)[None, :, rows]
        yield rows, sample(other[None], sample(shift[None], here).add_(here), "bicubic")[0].sub_(own[:, rows])


def _shimmering(energy: Tensor) -> Tensor:
    """From (1, H, W) squared changes, which it overwrites: near 1 where neither the pixel nor its surroundings change
    by much more than is usual in the frame."""
    around = smooth(energy, 2)
    usual = around[:, ::7, ::7].median().clamp(1e-8, _STRONGEST**2 / 4)
    return energy.div_(3).clamp_min_(around).div_(3 * usual).square_().square_().add_(1).reciprocal_()
