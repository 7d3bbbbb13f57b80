"""All that steadies one frame, in a form that can be faded from one window's result into the next's."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from unmurk.filters import lerp
from unmurk.kernels.compiling import Floats
from unmurk.stages.correction import Correction


@dataclass(frozen=True)
class Borrowing:
    """What a frame takes from its neighbours where a small light flickers, by each one's offset in frames."""

    shares: Mapping[int, Floats]  # (h, w)
    flows: Mapping[int, Floats]  # (2, h, w), to the neighbour


@dataclass(frozen=True)
class Plan:
    maps: Floats  # see `Correction`
    bands: Mapping[bool, Floats] = field(default_factory=dict)  # (3, h, w) log gains, by whether the bands are upright
    borrowing: Borrowing = Borrowing({}, {})

    def towards(self, other: Plan, share: float) -> Plan:
        own, others = self.borrowing, other.borrowing
        borrowing = Borrowing(_between(own.shares, others.shares, share), {**own.flows, **others.flows})
        return Plan(lerp(self.maps, other.maps, share), _between(self.bands, other.bands, share), borrowing)

    def notes(self) -> tuple[Correction, Borrowing | None]:
        gains = tuple(np.exp(gain) for gain in self.bands.values())
        return Correction(self.maps, gains), self.borrowing if self.borrowing.shares else None


def _between[K: int](start: Mapping[K, Floats], end: Mapping[K, Floats], share: float) -> dict[K, Floats]:
    return {key: lerp(start.get(key, 0), end.get(key, 0), share) for key in sorted({*start, *end})}
