"""Differences and running means along a shot's motion."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmurk.filters import floats, inside, warp
from unmurk.kernels.compiling import Floats


@dataclass(frozen=True)
class Motion:
    back: Floats  # (T - 1, 2, h, w): the flow from each frame but the first to the one before it

    @cached_property
    def forth(self) -> Floats:
        """The flow from each frame but the last to the one after it: `back` inverted to first order."""
        return -warp(self.back, -self.back)

    def flow(self, start: int, end: int) -> Floats:
        """(2, h, w): from one frame to another."""
        total, *rest = self.back[end:start][::-1] if end < start else self.forth[start:end]
        for step in rest:
            total = total + warp(step, total)
        return floats(total)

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
        total = np.zeros((len(links) + 1, *links.shape[1:]), np.float32)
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

    def mean(self, values: Floats, memory: float) -> Floats:
        """(T, C, h, w): at each frame, the running mean of (T - 1, C, h, w) values that lie between frames."""
        total = np.zeros((len(values) + 1, *values.shape[1:]), np.float32)
        onward = warp(values, self.forth)
        for sums, steps, flows in (total[1:], values, self.back), (total[-2::-1], onward[::-1], self.forth[::-1]):
            carried = np.zeros_like(values[0])
            for so_far, step, flow in zip(sums, steps, flows, strict=True):
                carried = warp(carried, flow) * memory + step
                so_far += carried
        count = np.cumulative_sum(memory ** np.arange(len(values)), include_initial=True)
        # In a short shot a few frames must not count for a whole span.
        return total / floats(np.maximum(count + count[::-1], 1 / (1 - memory)))[:, None, None, None]
