"""The small copies of one shot's frames in a window, and the motion between them."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from unmurk.filters import pad_edges
from unmurk.motion.warp import flow_grid, inside, sample, warp
from unmurk.steady.bars import picture_area
from unmurk.steady.moments import Moment


@dataclass(frozen=True)
class Shot:
    """T frames with no cut between them. Every map is cropped to the picture inside the bars."""

    moments: list[Moment]
    earlier: list[Moment]  # the same shot before the window, as far back as it was read
    frame_size: tuple[int, int]
    rate: float

    def __len__(self) -> int:
        return len(self.moments)

    @cached_property
    def bars(self) -> list[int]:
        return torch.stack([moment.bars for moment in self.moments]).median(0).values.tolist()

    @cached_property
    def _area(self) -> tuple[slice, slice]:
        _, height, width = self.moments[0].picture.shape
        return picture_area(self.bars, self.frame_size, (height, width))

    def crop(self, maps: list[Tensor]) -> Tensor:
        """Stack (C, h, w) maps of whole frames."""
        return torch.stack([one[:, *self._area] for one in maps])

    def uncrop(self, maps: Tensor) -> Tensor:
        (rows, columns), (_, height, width) = self._area, self.moments[0].picture.shape
        margins = columns.start, width - columns.stop, rows.start, height - rows.stop
        return pad_edges(maps, *margins) if any(margins) else maps

    @cached_property
    def pictures(self) -> Tensor:
        """(T, 3, h, w)"""
        return self.crop([moment.picture for moment in self.moments])

    @property
    def size(self) -> tuple[int, int]:
        return self.pictures.shape[2], self.pictures.shape[3]

    @cached_property
    def guides(self) -> Tensor:
        return self.crop([moment.guide for moment in self.moments])

    @cached_property
    def flow(self) -> Tensor:
        """(T - 1, 2, h, w): from each frame but the first to the one before it."""
        return self.crop([moment.link.flow for moment in self.moments[1:] if moment.link])

    @cached_property
    def back(self) -> Tensor:
        """The grid of `flow`."""
        return flow_grid(self.flow)

    @cached_property
    def forth(self) -> Tensor:
        """The grid from each frame but the last to the one after it: `flow` inverted to first order."""
        return flow_grid(-warp(self.flow, -self.flow))

    @cached_property
    def seen(self) -> Tensor:
        """(T - 1, 1, h, w): where `flow` can be trusted."""
        return self.crop([moment.link.seen for moment in self.moments[1:] if moment.link]) * inside(self.back)

    def change(self, clip: Tensor) -> Tensor:
        """(T - 1, C, h, w): each frame of `clip` but the first, less the one before it, along the motion.

        A warp blurs, which would look like a steady gain in contrast. The later frame is blurred as much, by
        averaging it with its own round trip.
        """
        later = clip[1:]
        earlier = sample(later, self.forth).mul_(0.5).sub_(clip[:-1])
        return sample(earlier, self.back).add_(later, alpha=0.5)

    def towards_mean(self, change: Tensor, trust: Tensor, memory: float) -> tuple[Tensor, Tensor]:
        """What moves each pixel to its running mean along the motion, given only the changes between frames.

        Returns Σₛ wₛ (xₛ − xₜ) and Σₛ wₛ over the other frames s, where wₛ is the product of `memory` · `trust` over
        the links on the way to s. Pixels are never averaged themselves, so the picture is not blurred.
        """
        links = torch.cat([change, trust * memory], 1)
        total = links.new_zeros(len(self), *links.shape[1:])
        for forwards in True, False:
            carried = torch.zeros_like(total[:1])
            for index in range(len(links)) if forwards else reversed(range(len(links))):
                link, grid = links[index, None], (self.back if forwards else self.forth)[index, None]
                if not forwards:
                    link = sample(link, grid)
                    link[:, -1:] *= inside(grid)
                carried = sample(carried, grid)
                carried[:, :-1].addcmul_(carried[:, -1:].add_(1), link[:, :-1], value=-1 if forwards else 1)
                total[index + forwards] += carried.mul_(link[:, -1:])[0]
        return total[:, :-1], total[:, -1:]


def steps(moments: list[Moment]) -> tuple[Tensor, Tensor]:
    """The (T - 1, 3) steps of light and of contrast from each of a shot's moments to the next."""
    rows = [torch.stack([moment.link.light, moment.link.contrast]) for moment in moments[1:] if moment.link]
    both = torch.stack(rows) if rows else moments[0].guide.new_zeros(0, 2, 3)
    return both[:, 0], both[:, 1]
