"""Run the network only where a frame has detail. In a sky or a black yard, all beyond the smooth base is noise."""

from collections.abc import Callable, Iterator
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from unmurk.filters import floats, ramp, smooth
from unmurk.kernels import planes as kernels
from unmurk.kernels.compiling import Floats

REACH = 2  # cells that the network loses on each side
# Local energy, in units of the noise, over which the network's share rises. Fused noise alone gives 0.2 to 0.3.
_FLAT, _DETAILED = 0.45, 0.65
_STRIP = 18  # rows of cells: fewer follow the detail more closely, but have more margin to pay for

# From (h, w, 24) cells and (h, w, 6) context, both with a margin of `REACH`, and a (96,) spectrum, to the cells' noise.
type Network = Callable[[Floats, Floats, Floats], Floats]


def network_share(cells: Floats) -> Floats:
    """(h, w) for (h, w, 24) cells: from 0 where luma and chroma hold only noise to 1 where either holds more."""
    kernels.cell_energies(cells, energies := np.empty((2, *cells.shape[:2]), np.float32))
    return floats(ramp(smooth(energies, 3).max(0), _FLAT, _DETAILED))


def reduce_to_noise(cells: Floats, context: Floats, spectrum: Floats, network: Network) -> None:
    """Leave only the noise in `cells`, which have a margin: all that they hold, or what the network finds.

    The runs of each strip that have a share in it are laid side by side, with their margins, and go through at once.
    """
    share = network_share(cells)
    height = len(cells) - 2 * REACH
    strip = -(-height // -(-height // _STRIP))
    # The last strip ends with the frame, and does again a few rows of the one before.
    runs = [
        (start, top, left, right)
        for top in range(0, height, strip)
        for start in [min(top, height - strip)]
        for left, right in _runs(share[REACH + top : REACH + min(top + strip, height), REACH:-REACH].any(0))
    ]
    if not runs:
        return
    places = [np.s_[start : start + strip + 2 * REACH, left : right + 2 * REACH] for start, _, left, right in runs]
    ribbon, its_context = (np.concatenate([maps[place] for place in places], 1) for maps in (cells, context))
    found = network(ribbon, its_context, spectrum)
    columns = accumulate((right - left + 2 * REACH for *_, left, right in runs), initial=0)
    for (start, top, left, right), column in zip(runs, columns, strict=False):
        kernels.blend_cells(cells, found[top - start :], share, REACH + top, REACH + left, column, right - left)


def _runs(wanted: NDArray[np.bool]) -> Iterator[tuple[int, int]]:
    """Where each run of true values starts and stops. Runs whose margins would overlap are joined."""
    places = np.flatnonzero(wanted)
    gaps = np.flatnonzero(np.diff(places) > 2 * REACH)
    return zip([*places[:1], *places[gaps + 1]], [*places[gaps] + 1, *places[-1:] + 1], strict=True)
