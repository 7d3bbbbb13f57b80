"""Find the cuts between shots."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmurk.filters import median, pad_edges, resize, smooth
from unmurk.kernels.compiling import Floats

_SIZE = (32, 48)
_BLOCKS = (4, 6)
_REACH = 6  # thumbnail pixels: an eighth of the picture's width from one frame to the next
_FAINTEST = 0.001  # detail under a quarter of an 8-bit level is the codec's
_SAME_SHOT = 0.72  # unrelated pictures reach about 0.6 by chance, and fast motion stays above 0.8


class Thumbnail:
    """What `is_cut` needs of a picture."""

    def __init__(self, grey: Floats) -> None:
        """From (H, W) in [0, 1]."""
        fine = resize(grey, (2 * _SIZE[0], 2 * _SIZE[1]))
        small = smooth(resize(fine, _SIZE))
        self.detail = small - smooth(small, 2, 2)
        # Edges that cross the whole picture are bars, which outlast a cut, or bands of mains flicker.
        self.detail -= self.detail.mean(0)
        self.detail -= self.detail.mean(1, keepdims=True)
        self.energy = resize(self.detail**2, _BLOCKS)
        diagonal = fine[::2, ::2] - fine[1::2, ::2] - fine[::2, 1::2] + fine[1::2, 1::2]
        # How far each block's detail stands above about 2.5 times what white noise alone would leave in it.
        self.clarity = np.maximum(np.sqrt(self.energy) - 0.3 * median(abs(diagonal)) - _FAINTEST, 0)


def is_cut(before: Thumbnail, after: Thumbnail) -> bool:
    """Whether two pictures are of different shots.

    Each block of the first is sought in the second by correlation, which no change of light alters. Blocks count
    only as far as both pictures have detail there above their noise, so a black frame is never a cut.
    """
    weight = (before.clarity * after.clarity) ** 0.25
    # Most frames match without a search, which is quicker.
    differ = (((_likeness(before, after, reach) - _SAME_SHOT) * weight).sum() < 0 for reach in (0, 1, _REACH))
    return all(differ) and bool((weight > 0).mean() > 0.2)


def _likeness(picture: Thumbnail, other: Thumbnail, reach: int) -> Floats:
    """Each block's best correlation with `other` within `reach` pixels."""
    moved = sliding_window_view(pad_edges(other.detail, reach, reach, reach, reach), _SIZE)
    energies = picture.energy * resize(moved**2, _BLOCKS)
    best: Floats = (resize(picture.detail * moved, _BLOCKS) / np.sqrt(energies + 1e-20)).max((0, 1))
    return best
