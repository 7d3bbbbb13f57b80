"""What a job asks of a method: one pass that fits, then segments that are independent of each other."""

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from torch import Tensor

from unmurk.frames import Frame

# Everything that the first pass learned. It holds only CPU tensors, so that it can be stored without pickle.
Fit = dict[str, Tensor]
# The one entry that a job reads, if it is there: the first frame of each shot but the first.
CUTS = "cuts"


class Method(Protocol):
    """A method bound to its clip, settings and `Runtime`."""

    @property
    def segment_length(self) -> int:
        """Segments start at multiples of this many frames."""

    def fit(self) -> Fit:
        """Learn what the whole clip shares. The same clip, settings and seed give the same fit.

        Work that grows with the clip's length goes through `Runtime.remember`, and no other does: a stopped run keeps
        it, and a preview scales its time up.
        """

    def restore(self, fit: Fit, start: int, stop: int) -> Iterator[Frame]:
        """Frames `start` to `stop` - 1, restored in bounded memory. It reads the overlap that it needs itself."""


@runtime_checkable
class MeetsCuts(Protocol):
    """A method that has no pass over the clip in its fit, and so finds cuts only as it restores."""

    cuts: set[int]


def known_cuts(method: Method, fit: Fit) -> set[int]:
    """Frames that start a new shot: at least those among the frames that `method` has restored."""
    return {int(cut) for cut in fit.get(CUTS, ())} | (method.cuts if isinstance(method, MeetsCuts) else set())
