"""Take noise out octave by octave, each as far as its local energy is no more than the noise's.

Both functions take the (8, H / 4, W / 4) variances of the noise that is left, and a `caution` that multiplies its size.
"""

import torch
from torch import Tensor

from unmurk.dark.noise import CELLS, PAIRS, PATCHES, PIXELS
from unmurk.dark.planes import Planes, row_pairs, widened
from unmurk.filters import double, halve, resize, smooth

# Energy this many times the noise's is as likely signal as noise: in luma's two finest octaves, and in chroma's finest.
_KNEES = torch.tensor([2.4, 1.3, 12, 12])[:, None, None]
_NESTED = 0.7  # the share of a band's variance that an octave loses to the next
_COARSE_OCTAVES = 3
_FIRST, _DECAY = 0.3, 0.35  # the first one's noise as a share of the patch band's, and each next one's of that
_BLOTCH = (0.45 / 224) ** 2  # a codec leaves each octave of chroma about this far off, and holds that in time
_HELD, _HELD_KNEE = 0.5, 30  # the share of the finest colour that is such errors, up to this many times the noise
_EDGE = (0.7 / 219) ** 2  # so much luma in an octave vouches for the colour that goes with it


def without_noise(planes: Planes, variance: Tensor, caution: float) -> Planes:
    """All octaves, from the coarsest to the finest, in a fraction of the network's time."""
    in_luma = variance[PIXELS.start : PAIRS.stop] - _NESTED * variance[PAIRS.start : CELLS.start + 1]
    knees = torch.cat([in_luma, variance[CELLS][1:]]).clamp_(min=1e-12).mul_(_KNEES.to(variance) * caution**2)
    half = torch.cat([halve(planes.luma), planes.chroma])
    cells = halve(half)
    second = half - double(cells)
    half -= double(_coarse_noise(cells, (1 - _NESTED / 2) * variance[CELLS], variance[PATCHES], caution))
    half.addcmul_(second, _share(second.square(), knees[1:]), value=-1)
    luma = double(half[:1])
    share = _share(halve((planes.luma - luma).square_()), knees[:1])
    torch.lerp(row_pairs(planes.luma), row_pairs(luma), widened(share), out=row_pairs(luma))
    return Planes(luma, half[1:])


def without_blotches(planes: Planes, variance: Tensor, caution: float) -> Planes:
    """What the network cannot learn: noise too coarse for its windows, and the errors of colour that a codec holds."""
    cells = planes.cell_means()
    found = double(_coarse_noise(cells, torch.zeros_like(cells), variance[PATCHES], caution))
    finest = planes.chroma - smooth(planes.chroma)
    share = _share(finest.square(), variance[CELLS][1:] * (_HELD_KNEE * caution**2))
    chroma = (planes.chroma - found[1:]).addcmul_(finest, share, value=-_HELD)
    return Planes((row_pairs(planes.luma) - widened(found[:1])).view_as(planes.luma), chroma)


def _share(energy: Tensor, knees: Tensor) -> Tensor:
    """What a fine octave loses: 1 / (1 + (energy / knee)²), for half-size energy and knees by the cell."""
    return double(smooth(halve(energy)).div_(knees).square_().add_(1).reciprocal_())


def _coarse_noise(cells: Tensor, in_cells: Tensor, in_patches: Tensor, caution: float) -> Tensor:
    """The noise in (3, h, w) cell means, given its variance in their finest octave and in the patch band."""
    rest = smooth(cells)
    found = _noise_in(cells - rest, in_cells, caution, 1)
    size = (cells.shape[1] // 2, cells.shape[2] // 2)
    rest, variance = resize(rest, size), resize(in_patches, size) * _FIRST
    coarse = torch.zeros_like(rest)
    for octave in range(_COARSE_OCTAVES):
        coarser = smooth(rest, 1, 2**octave)
        coarse += _noise_in(rest - coarser, variance * _DECAY**octave, caution, 2**octave)
        rest = coarser
    return found.add_(resize(coarse, (cells.shape[1], cells.shape[2])))


def _noise_in(band: Tensor, variance: Tensor, caution: float, step: int) -> Tensor:
    """Wiener's share of an octave: σ² / its local energy."""
    energy = smooth(band.square(), 1, step).add_(1e-14)
    variance[1:] += _BLOTCH / (1 + energy[:1] / _EDGE)
    return variance.mul_(caution**2).div_(energy).clamp_(max=1).mul_(band)
