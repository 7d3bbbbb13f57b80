"""The proxies of one shot's frames in a window, and the motion between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, repeat

import numpy as np

from unmurk.analysis.frame import Link, Scene, link_between
from unmurk.filters import Size, size_of
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item
from unmurk.stages.deflicker.motion import Motion


@dataclass(frozen=True)
class Shot:
    """T analysed frames with no cut between them."""

    items: Sequence[Item]
    rate: float
    closes: bool = False  # whether the shot ends with them

    def __len__(self) -> int:
        return len(self.items)

    @property
    def opens(self) -> bool:
        """Whether the shot starts with them."""
        return self.items[0].get(Link) is None

    def showing(self, pictures: Floats, flows: Floats | None = None) -> Shot:
        """With other pictures and no source, and the motion measured on those unless `flows` gives it."""
        scenes = [Scene(one, one, item[Scene].usable) for item, one in zip(self.items, pictures, strict=True)]
        links = [None, *map(link_between, scenes[1:], scenes, repeat(None) if flows is None else flows, strict=False)]
        return replace(self, items=list(map(Item.noting, self.items, scenes, links, strict=True)))

    def only(self, places: Sequence[int]) -> Shot:
        """Some of its frames, linked across those that are left out."""
        items = [self.items[places[0]]]
        for before, now in pairwise(places):
            item = self.items[now]
            items.append(item if now == before + 1 else item.noting(link_between(item[Scene], items[-1][Scene])))
        return replace(self, items=items)

    @cached_property
    def usable(self) -> Floats:
        return np.stack([item[Scene].usable for item in self.items])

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
    def motion(self) -> Motion:
        return Motion(self.back)

    @cached_property
    def seen(self) -> Floats:
        """(T - 1, 1, h, w): where `back` can be trusted."""
        return np.stack([link.seen for link in self.links])
