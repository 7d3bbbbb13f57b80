"""What a verb learns from samples of a file. Every stage can do without it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmurk.kernels.compiling import Floats
from unmurk.stages.denoise.fixed_pattern import FixedPattern
from unmurk.stages.grade.white import WhiteBalance

type Weights = dict[str, Floats]
type Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class FittedNetwork:
    weights: Weights
    trust: float  # the share of the noise that it finds which is taken away


@dataclass(frozen=True)
class Learned:
    network: FittedNetwork | None = None
    fixed_pattern: FixedPattern | None = None
    look: Floats | None = None  # (3, 4): the correction that `look_from` fixes
    white: WhiteBalance | None = None

    def to_arrays(self) -> Arrays:
        """For storing without pickle."""
        parts: dict[str, Arrays] = {"look": {} if self.look is None else {"matrix": self.look}}
        if self.network:
            parts |= {"network": self.network.weights, "trust": {"share": np.array([self.network.trust])}}
        if self.fixed_pattern:
            parts["pattern"] = vars(self.fixed_pattern)
        if self.white:
            parts["white"] = {
                "gains": self.white.gains,
                "shot": np.array([self.white.shot.start, self.white.shot.stop]),
            }
        return {f"{part}.{name}": np.ascontiguousarray(one) for part, own in parts.items() for name, one in own.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Learned:
        def part(prefix: str) -> Arrays:
            return {name.removeprefix(prefix): one for name, one in arrays.items() if name.startswith(prefix)}

        network = FittedNetwork(weights, arrays["trust.share"].item()) if (weights := part("network.")) else None
        white = WhiteBalance(own["gains"], range(*own["shot"].tolist())) if (own := part("white.")) else None
        return cls(
            network, FixedPattern(**own) if (own := part("pattern.")) else None, arrays.get("look.matrix"), white
        )
