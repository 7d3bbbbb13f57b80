"""How every kernel is compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]  # float32, which NumPy's annotations cannot follow through arithmetic
type Plane = NDArray[Any]  # uint8, uint16 or float32
# Runs `kernel(first, stop, *arguments)` over `count` rows, in as many parts as it likes.
type Bands = Callable[..., None]

# A bare literal is a float64, which would halve the width of every vector that it touches.
f32 = np.float32
ZERO, QUARTER, HALF, ONE, TINY = f32(0), f32(0.25), f32(0.5), f32(1), f32(1e-20)
# A literal argument would have a kernel compiled once more for that value.
FIRST, TWICE = cast("tuple[int, int]", (np.int64(0), np.int64(2)))


def kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Numba caches it beside the source, or in the user's cache folder where that is read-only."""
    return cast("Callable[P, R]", numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")(function))


def one_band(function: Callable[..., None], count: int, *arguments: object) -> None:
    function(0, count, *arguments)


class _Announcer(event.Listener):
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._lines = say, ["compiling for this processor, which is done once and takes up to 30 s"]

    def on_start(self, event: object) -> None:
        if self._lines:
            self._say(self._lines.pop())

    def on_end(self, event: object) -> None:
        pass


@contextmanager
def announcing_compilation(say: Callable[[str], None]) -> Iterator[None]:
    with event.install_listener("numba:compile", _Announcer(say)):
        yield
