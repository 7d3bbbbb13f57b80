"""What a verb learns from samples of a file. Every stage can do without it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmurk.kernels.compiling import Floats

type Weights = dict[str, Floats]
_NETWORK = "network."


@dataclass(frozen=True)
class FittedNetwork:
    weights: Weights
    trust: float  # the share of the noise that it finds which is taken away


@dataclass(frozen=True)
class Learned:
    network: FittedNetwork | None = None
    fixed_pattern: Floats | None = None  # (H, W): what the sensor adds to luma
    look: Floats | None = None  # (3, 4): the correction that `look_from` fixes

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """For storing without pickle."""
        maps = {"fixed_pattern": self.fixed_pattern, "look": self.look}
        arrays: dict[str, NDArray[Any]] = {name: one for name, one in maps.items() if one is not None}
        if self.network:
            arrays |= {_NETWORK + name: weight for name, weight in self.network.weights.items()}
            arrays["trust"] = np.array([self.network.trust])
        return {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> Learned:
        weights = {name.removeprefix(_NETWORK): one for name, one in arrays.items() if name.startswith(_NETWORK)}
        network = FittedNetwork(weights, float(arrays["trust"][0])) if weights else None
        return cls(network, arrays.get("fixed_pattern"), arrays.get("look"))
