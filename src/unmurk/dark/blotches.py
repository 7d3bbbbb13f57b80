"""Remove the noise that is too coarse for the network's windows, and a codec's blotches of colour."""

import torch
from torch import Tensor

from unmurk.filters import resize, smooth

_OCTAVES = 3
_FIRST, _DECAY = 1.0, 0.4  # an octave's noise as a share of the patch band's, and the next one's share of that
_BLOTCH = (0.5 / 224) ** 2  # a codec leaves smooth chroma about half a level off, and holds that from frame to frame


def clean_base(cells: Tensor, variance: Tensor, compressed: Tensor) -> Tensor:
    """The smooth part of (3, h, w) Y'CbCr cell means, denoised, at half their size.

    Each octave is scaled by Wiener's 1 − σ² / its local energy. `variance` is the (3, h, w) noise of the patch band,
    and `compressed` says from 0 to 1 how sure it is that a codec has been at work.
    """
    size = (max(1, cells.shape[1] // 2), max(1, cells.shape[2] // 2))
    rest, variance = resize(smooth(cells), size), resize(variance, size) * _FIRST
    kept = torch.zeros_like(rest)
    for octave in range(_OCTAVES):
        coarser = smooth(rest, 1, 2**octave)
        band, rest = rest - coarser, coarser
        energy = smooth(band.square(), 1, 2**octave) + 1e-14
        noise = variance * _DECAY**octave
        # An edge in luma vouches for the colour that goes with it.
        noise[1:] += compressed * _BLOTCH / (1 + energy[:1] / (16 * _BLOTCH))
        kept.addcmul_(band, (1 - noise / energy).relu_())
    return kept + rest
