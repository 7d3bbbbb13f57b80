"""Remove the noise that is too coarse for the network's windows, and a codec's blotches of colour."""

import torch
from torch import Tensor

from unmurk.dark.planes import Planes, row_pairs, widened
from unmurk.filters import double, resize, smooth

_OCTAVES = 3
_FIRST, _DECAY = 0.3, 0.35  # the first octave's noise as a share of the patch band's, and each next one's of that
_BLOTCH = (0.45 / 224) ** 2  # a codec leaves each octave of chroma about this far off, and holds that in time
_EDGE = (0.7 / 219) ** 2  # so much luma in an octave vouches for the colour that goes with it


def without_blotches(planes: Planes, variance: Tensor, caution: float) -> Planes:
    """Take from each octave Wiener's share, σ² / its local energy. `variance` is the patch band's (3, h, w) noise."""
    cells = planes.cell_means()
    rest = smooth(cells)
    found = _noise_in(cells - rest, torch.zeros_like(cells), caution, 1)
    size = (cells.shape[1] // 2, cells.shape[2] // 2)
    rest, variance = resize(rest, size), resize(variance, size) * _FIRST
    coarse = torch.zeros_like(rest)
    for octave in range(_OCTAVES):
        coarser = smooth(rest, 1, 2**octave)
        coarse += _noise_in(rest - coarser, variance * _DECAY**octave, caution, 2**octave)
        rest = coarser
    half = double(found.add_(resize(coarse, (cells.shape[1], cells.shape[2]))))
    return Planes((row_pairs(planes.luma) - widened(half[:1])).view_as(planes.luma), planes.chroma - half[1:])


def _noise_in(band: Tensor, variance: Tensor, caution: float, step: int) -> Tensor:
    energy = smooth(band.square(), 1, step).add_(1e-14)
    variance[1:] += _BLOTCH / (1 + energy[:1] / _EDGE)
    return variance.mul_(caution**2).div_(energy).clamp_(max=1).mul_(band)
