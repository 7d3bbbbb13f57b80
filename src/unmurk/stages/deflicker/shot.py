"""The proxies of one shot's frames in a window, and the motion between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmurk.analysis.frame import Link, Scene
from unmurk.filters import Size, floats, inside, size_of, warp
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item


@dataclass(frozen=True)
class Shot:
    """T analysed frames with no cut between them."""

    items: Sequence[Item]
    earlier: Sequence[Item]  # the same shot before them, as far back as it is remembered
    rate: float

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def pictures(self) -> Floats:
        """(T, 3, h, w)"""
        return np.stack([item[Scene].picture for item in self.items])

    @cached_property
    def guides(self) -> Floats:
        return np.stack([item[Scene].guide for item in self.items])

    @property
    def size(self) -> Size:
        return size_of(self.items[0][Scene].picture)

    @property
    def links(self) -> list[Link]:
        return [item[Link] for item in self.items[1:]]

    @cached_property
    def back(self) -> Floats:
        """(T - 1, 2, h, w): the flow from each frame but the first to the one before it."""
        return np.stack([link.flow for link in self.links])

    @cached_property
    def forth(self) -> Floats:
        """The flow from each frame but the last to the one after it: `back` inverted to first order."""
        return -warp(self.back, -self.back)

    @cached_property
    def seen(self) -> Floats:
        """(T - 1, 1, h, w): where `back` can be trusted."""
        return np.stack([link.seen for link in self.links])

    def change(self, clip: Floats) -> Floats:
        """(T - 1, C, h, w): each frame of `clip` but the first, less the one before it, along the motion.

        A warp blurs, which would look like a steady gain in contrast. The later frame is blurred as much, by
        averaging it with its own round trip.
        """
        half = clip[1:] / 2
        earlier = warp(half, self.forth)
        earlier -= clip[:-1]
        half += warp(earlier, self.back)
        return half

    def towards_mean(self, change: Floats, trust: Floats, memory: float) -> tuple[Floats, Floats]:
        """What moves each pixel to its running mean along the motion, given only the changes between frames.

        Returns Σₛ wₛ (xₛ − xₜ) and Σₛ wₛ over the other frames s, where wₛ is the product of `memory` · `trust` over
        the links on the way to s. Pixels are never averaged themselves, so the picture is not blurred.
        """
        links = np.concatenate([change, trust * memory], 1)
        total = np.zeros((len(self), *links.shape[1:]), np.float32)
        onward = warp(links, self.forth)
        onward[:, -1:] *= inside(self.forth)
        links[:, :-1] *= -1
        for sums, steps, flows in (total[1:], links, self.back), (total[-2::-1], onward[::-1], self.forth[::-1]):
            carried = np.zeros_like(links[0])
            for so_far, step, flow in zip(sums, steps, flows, strict=True):
                carried = warp(carried, flow)
                carried[-1] += 1
                carried[:-1] += carried[-1] * step[:-1]
                carried *= step[-1]
                so_far += carried
        return floats(total[:, :-1]), floats(total[:, -1:])
