"""What a job asks of a method: one pass that fits, then segments that are independent of each other."""

from collections.abc import Iterator
from typing import Protocol

from torch import Tensor

from unmurk.frames import Frame

# Everything that the first pass learned. It holds only CPU tensors, so that it can be stored without pickle.
Fit = dict[str, Tensor]


class Method(Protocol):
    """A method bound to its clip, settings and `Runtime`."""

    @property
    def segment_length(self) -> int:
        """Segments start at multiples of this many frames."""

    def fit(self) -> Fit:
        """Learn what the whole clip shares. The same clip, settings and seed give the same fit."""

    def restore(self, fit: Fit, start: int, stop: int) -> Iterator[Frame]:
        """Frames `start` to `stop` - 1, restored in bounded memory. It reads the overlap that it needs itself."""
