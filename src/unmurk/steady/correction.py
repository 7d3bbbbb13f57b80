"""A smooth map of gains and offsets: found at a small size, applied at full size.

A correction is a (..., 3, 4, h, w) tensor. At each place it holds the matrix that takes (R', G', B', 1) to R'G'B'.
"""

import torch
from torch import Tensor


def identity(like: Tensor) -> Tensor:
    """The (3, 4, 1, 1) correction that changes nothing."""
    return torch.eye(3, 4, device=like.device)[..., None, None]


def followed_by(correction: Tensor, gain: Tensor, offset: Tensor) -> Tensor:
    """`correction`, then gain · x + offset, for (..., 3, h, w) maps."""
    result = correction * gain.expand_as(offset).unsqueeze(-3)
    result[..., 3, :, :] += offset
    return result


def correct(rgb: Tensor, correction: Tensor) -> Tensor:
    """Apply a correction to (..., 3, h, w) pictures of its own size."""
    result = correction[..., 3, :, :]
    for column, channel in zip(correction.unbind(-3), rgb.split(1, -3), strict=False):
        result = torch.addcmul(result, column, channel)
    return result
