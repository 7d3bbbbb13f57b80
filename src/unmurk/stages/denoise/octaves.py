"""Take noise out octave by octave, each as far as its local energy is no more than the noise's.

Both functions take the (8, H / 4, W / 4) variances of the noise that is left, and a `caution` that multiplies its size.
"""

import numpy as np

from unmurk.analysis.noise import CELLS, PATCHES
from unmurk.analysis.planes import Planes
from unmurk.filters import double, floats, halve, resize, size_of, smooth
from unmurk.kernels import planes as kernels
from unmurk.kernels.compiling import Floats

# Energy this many times the noise's is as likely signal as noise: in luma's two finest octaves, and in chroma's finest.
_FINEST_KNEE, _SECOND_KNEE, _COLOUR_KNEE = 2.4, 1.3, 12
_NESTED = 0.7  # the share of a band's variance that an octave loses to the next
_COARSE_OCTAVES = 3
_FIRST, _DECAY = 0.3, 0.35  # the first one's noise as a share of the patch band's, and each next one's of that
_BLOTCH = (0.45 / 224) ** 2  # a codec leaves each octave of chroma about this far off, and holds that in time
_HELD, _HELD_KNEE = 0.5, 30  # the share of the finest colour that is such errors, up to this many times the noise
_EDGE = (0.7 / 219) ** 2  # so much luma in an octave vouches for the colour that goes with it
_NONE = np.zeros((0, 0, 0), np.float32)


def without_noise(planes: Planes, variance: Floats, caution: float) -> Planes:
    """All octaves, from the coarsest to the finest, in a fraction of the network's time."""
    in_luma = np.maximum(variance[:2] - _NESTED * variance[1:3], 1e-12) * floats([[[_FINEST_KNEE]], [[_SECOND_KNEE]]])
    knees = np.concatenate([in_luma, variance[CELLS][1:] * _COLOUR_KNEE]) * caution**2
    cells = planes.cell_means()
    coarse = _coarse_noise(cells, (1 - _NESTED / 2) * variance[CELLS], variance[PATCHES], caution)
    half, chroma = (
        shrunk(fine, cells[part], _share(detail_energy(fine, cells[part]), knees[1:][part]), coarse[part])
        for fine, part in ((planes.half_luma, np.s_[:1]), (planes.chroma, np.s_[1:]))
    )
    share = double(_share(halve(detail_energy(planes.luma, half)), knees[:1]))
    return Planes(shrunk(planes.luma, half, share), chroma)


def without_blotches(planes: Planes, variance: Floats, caution: float) -> Planes:
    """What the network cannot learn: noise too coarse for its windows, and the errors of colour that a codec holds."""
    cells = planes.cell_means()
    found = _coarse_noise(cells, np.zeros_like(cells), variance[PATCHES], caution)
    share = _HELD * _share(detail_energy(planes.chroma, cells[1:]), variance[CELLS][1:] * (_HELD_KNEE * caution**2))
    return Planes(shrunk(planes.luma, removed=double(found[:1])), shrunk(planes.chroma, cells[1:], share, found[1:]))


def detail_energy(fine: Floats, coarse: Floats) -> Floats:
    """At the size of `coarse`, which is half that of `fine`: the mean square of what `fine` has beyond it."""
    assert fine.shape == (len(coarse), 2 * coarse.shape[1], 2 * coarse.shape[2])
    kernels.detail_energy(floats(fine), floats(coarse), energy := np.empty(coarse.shape, np.float32))
    return energy


def shrunk(fine: Floats, coarse: Floats = _NONE, share: Floats = _NONE, removed: Floats = _NONE) -> Floats:
    """fine − share · (fine − coarse) − removed, where all but `fine` are enlarged from half its size."""
    half = (len(fine), fine.shape[1] / 2, fine.shape[2] / 2)
    assert coarse.shape == share.shape and {share.shape, removed.shape} <= {half, _NONE.shape}
    kernels.shrink_detail(
        floats(fine), floats(coarse), floats(share), floats(removed), result := np.empty(fine.shape, np.float32)
    )
    return result


def _share(energy: Floats, knees: Floats) -> Floats:
    """What a fine octave loses in each cell: 1 / (1 + (energy / knee)²)."""
    return floats(1 / (1 + np.square(smooth(energy) / knees)))


def _coarse_noise(cells: Floats, in_cells: Floats, in_patches: Floats, caution: float) -> Floats:
    """The noise in (3, h, w) cell means, given its variance in their finest octave and in the patch band."""
    rest = smooth(cells)
    found = _noise_in(cells - rest, in_cells, caution, 1)
    rest, variance = halve(rest), halve(in_patches) * _FIRST
    coarse = np.zeros_like(rest)
    for octave in range(_COARSE_OCTAVES):
        coarser = smooth(rest, 1, 2**octave)
        coarse += _noise_in(rest - coarser, variance * _DECAY**octave, caution, 2**octave)
        rest = coarser
    return found + resize(coarse, size_of(cells))


def _noise_in(band: Floats, variance: Floats, caution: float, step: int) -> Floats:
    """Wiener's share of an octave: σ² / its local energy."""
    energy = smooth(np.square(band), 1, step)
    variance[1:] += _BLOTCH * _EDGE / (_EDGE + energy[:1])
    variance *= caution**2
    return floats(band * variance / np.maximum(energy, variance + 1e-14))
