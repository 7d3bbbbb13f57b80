"""Find the cuts between shots."""

import torch
from torch import Tensor

from unmurk.filters import pad_edges, resize, smooth

_SIZE = (32, 48)
_BLOCK = 8
_REACH = 6  # thumbnail pixels: an eighth of the picture's width from one frame to the next
_FAINTEST = 0.001  # detail under a quarter of an 8-bit level is the codec's
_SAME_SHOT = 0.72  # unrelated pictures reach about 0.6 by chance, and fast motion stays above 0.8


def thumbnail(luma: Tensor) -> Tensor:
    """What `is_cut` needs of a (1, H, W) luma in [0, 1]: (2, 32, 48), its detail and a measure of its noise."""
    fine = resize(luma, (2 * _SIZE[0], 2 * _SIZE[1]))
    small = smooth(resize(fine, _SIZE))
    detail = small - smooth(small, 2, 2)
    # Edges that cross the whole picture are bars, which outlast a cut, or bands of mains flicker.
    detail = detail - detail.mean(1, keepdim=True)
    detail = detail - detail.mean(2, keepdim=True)
    diagonal = fine[:, ::2, ::2] - fine[:, 1::2, ::2] - fine[:, ::2, 1::2] + fine[:, 1::2, 1::2]
    return torch.cat([detail, diagonal])


def is_cut(before: Tensor, after: Tensor) -> bool:
    """Whether two thumbnails are of different shots.

    Each block of the first is sought in the second by correlation, which no change of light alters. Blocks count
    only as far as both pictures have detail there above their noise, so a black frame is never a cut.
    """
    weight = (_clear_detail(before) * _clear_detail(after)) ** 0.25
    # Most frames match without a search, which is quicker.
    differ = (((_likeness(before[0], after[0], reach) - _SAME_SHOT) * weight).sum() < 0 for reach in (0, _REACH))
    return all(differ) and bool((weight > 0).float().mean() > 0.2)


def _likeness(detail: Tensor, other: Tensor, reach: int) -> Tensor:
    """Each block's best correlation with `other` within `reach` pixels."""
    moved = pad_edges(other, reach, reach, reach, reach).unfold(0, _SIZE[0], 1).unfold(1, _SIZE[1], 1)
    energies = _block_means(detail.square()) * _block_means(moved.square())
    return (_block_means(detail * moved) / (energies + 1e-20).sqrt()).amax((0, 1))


def _block_means(image: Tensor) -> Tensor:
    return torch.unflatten(torch.unflatten(image, -2, (-1, _BLOCK)).mean(-2), -1, (-1, _BLOCK)).mean(-1)


def _clear_detail(picture: Tensor) -> Tensor:
    """How far each block's detail stands above about 2.5 times what white noise alone would leave in it."""
    detail, diagonal = picture[0], picture[1]
    return (_block_means(detail.square()).sqrt() - 0.3 * diagonal.abs().median() - _FAINTEST).clamp_min(0)
