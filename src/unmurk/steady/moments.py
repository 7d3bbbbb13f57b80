"""What is measured of each frame as it is read: small copies of it, and its link to the frame before."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import torch
from torch import Tensor

from unmurk.filters import smooth
from unmurk.frames import Frame
from unmurk.motion.cuts import is_cut, thumbnail
from unmurk.motion.flow import dis_flow
from unmurk.motion.flow_model import FlowModel
from unmurk.motion.warp import flow_grid, inside, sample
from unmurk.runtime import Runtime
from unmurk.steady.bars import find_bars
from unmurk.steady.light import agreement
from unmurk.steady.resampling import shrink

# A frame to be steadied, and the same frame before it was enhanced, if there is one.
Pair = tuple[Frame, Frame | None]


@dataclass(frozen=True)
class Link:
    """From a frame back to the one before it in the same shot, measured on the guide."""

    flow: Tensor  # (2, h, w) in proxy pixels
    seen: Tensor  # (1, h, w): 1 where the flow found the same thing in the same light
    light: Tensor  # (3,): the logarithm of each channel's change of mean
    contrast: Tensor  # (3,): and of standard deviation


@dataclass(frozen=True)
class Moment:
    picture: Tensor  # (3, h, w) R'G'B' of the frame to be steadied
    guide: Tensor  # the same of its source, or else the picture itself
    bars: Tensor
    link: Link | None = None  # None at the start of a shot


@dataclass(frozen=True)
class _Measured:
    pair: Pair
    moment: Moment
    thumbnail: Tensor
    for_flow: Tensor


def texture(rgb: Tensor) -> Tensor:
    """A (H, W) grey for flow, from (3, H, W): detail over its local strength, which flicker and haze leave alone."""
    grey = rgb.mean(0).clamp_min(0)
    grey = (grey + 0.02 + 0.3 * grey.mean()).log()
    detail = grey - smooth(grey, 2, 2)
    detail -= detail.mean(1, keepdim=True)  # or the flow would follow the bands of mains flicker over a bare wall
    return 0.5 + detail / (8 * smooth(detail.abs(), 2, 2) + 0.1)


def measure(
    pairs: Iterable[Pair], size: tuple[int, int], rough_flow: bool, flow_model: FlowModel | None, runtime: Runtime
) -> Iterator[tuple[Pair, Moment]]:
    """Each pair, moved to the runtime's device, with its moment at the proxy size `size`."""
    stride, refinements = (6, 1) if rough_flow else (4, 2)

    def reduce(pair: Pair) -> _Measured:
        frame, source = pair[0].to(runtime.device), pair[1] and pair[1].to(runtime.device)
        picture = shrink(frame, size)
        guide = shrink(source, size) if source else picture
        for_flow = flow_model.prepare(source or frame) if flow_model else texture(guide)
        moment = Moment(picture, guide, find_bars(frame))
        return _Measured((frame, source), moment, thumbnail(guide.mean(0, keepdim=True)), for_flow)

    def link(neighbours: tuple[_Measured | None, _Measured | None]) -> tuple[Pair, Moment]:
        before, now = neighbours
        assert now is not None
        if before is None or is_cut(before.thumbnail, now.thumbnail):
            return now.pair, now.moment
        if flow_model:
            flow = flow_model(now.for_flow, before.for_flow, size)
        else:
            flow = dis_flow(now.for_flow, before.for_flow, stride=stride, finest_level=0, refinements=refinements)
        grid = flow_grid(flow)
        earlier = sample(before.moment.guide[None], grid[None])[0]
        # Interpolation blurs the earlier frame, which would pass for a gain in contrast unless this one is blurred too.
        shift = flow.frac().abs()
        shift = shift * (1 - shift)
        blurred = sample(now.moment.guide.expand(2, -1, -1, -1), flow_grid(torch.stack([shift, -shift]))).mean(0)
        return now.pair, replace(now.moment, link=Link(flow, *agreement(earlier, blurred, inside(grid))))

    return runtime.map(link, pairwise(chain([None], runtime.map(reduce, pairs))))
