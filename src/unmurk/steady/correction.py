"""A smooth map of gains and offsets: found at a small size, applied at full size.

A correction is a (..., 3, 4, h, w) tensor. At each place it holds the matrix that takes (R', G', B', 1) to R'G'B'.
"""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.filters import resize
from unmurk.frames import Coding, Frame, mix_channels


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


def with_rgb(frame: Frame, rgb: Tensor) -> Frame:
    """`frame` with another picture, given as (3, H, W) R'G'B'."""
    planes = mix_channels(frame.coding.from_rgb(), rgb)
    return frame.with_planes(planes[:1], resize(planes[1:], _size(frame.stored_chroma)))


def correct_frame(frame: Frame, correction: Tensor) -> Frame:
    """`frame` under one correction, enlarged bilinearly. It works on the planes: no full-size R'G'B' is ever made."""
    maps = mix_channels(_change_of_basis(frame.coding, correction.device), correction.flatten(0, 1))
    maps = maps.view(correction.shape)
    luma, chroma = frame.stored_luma.float(), frame.stored_chroma.float()
    planes = [resize(luma, _size(chroma))[0], chroma[0], chroma[1]]

    wide = _stretch_rows(maps.flatten(0, 2).T, chroma.shape[2]).T.contiguous().view(3, 4, -1, chroma.shape[2])
    mixed = []
    for row in range(3):
        plane = _stretch_rows(wide[row, 3], chroma.shape[1])
        for column in range(0 if row else 1, 3):
            plane.addcmul_(_stretch_rows(wide[row, column], chroma.shape[1]), planes[column])
        mixed.append(plane)
    gain = _stretch_rows(_stretch_rows(maps[0, 0].T, frame.size[1]).T, frame.size[0])
    return frame.with_planes(_to_luma_size(mixed[0], frame.size).addcmul_(gain, luma[0])[None], torch.stack(mixed[1:]))


@lru_cache(maxsize=8)
def _change_of_basis(coding: Coding, device: torch.device) -> Tensor:
    """The (12, 12) matrix that makes a correction take a frame's stored numbers to luma and chroma."""
    spans = torch.tensor([coding.luma_span, coding.chroma_span, coding.chroma_span])
    to_rgb = torch.block_diag(coding.to_rgb() / spans, torch.ones(1, 1))
    to_rgb[:3, 3] = -to_rgb[:3, :3] @ torch.tensor([coding.black, coding.neutral, coding.neutral], dtype=torch.float32)
    return torch.kron(coding.from_rgb(), to_rgb.T.contiguous()).to(device)


def _stretch_rows(plane: Tensor, rows: int) -> Tensor:
    """Linear interpolation down a 2D tensor. As a weighted sum of whole rows it is several times faster."""
    neighbours, weights = _taps(len(plane), rows, plane.device)
    return functional.embedding_bag(neighbours, plane.contiguous(), per_sample_weights=weights, mode="sum")


@lru_cache(maxsize=32)
def _taps(have: int, want: int, device: torch.device) -> tuple[Tensor, Tensor]:
    places = ((torch.arange(want, device=device) + 0.5) * (have / want) - 0.5).clamp(0, have - 1)
    return torch.stack([places.floor(), places.ceil()], 1).long(), torch.stack([1 - places.frac(), places.frac()], 1)


def _to_luma_size(plane: Tensor, size: tuple[int, int]) -> Tensor:
    if plane.shape[1] != size[1]:
        padded = torch.cat([plane[:, :1], plane, plane[:, -1:]], 1)
        # Making complex numbers is the fastest way to interleave two planes.
        both = torch.complex(torch.lerp(plane, padded[:, :-2], 0.25), torch.lerp(plane, padded[:, 2:], 0.25))
        plane = torch.view_as_real(both).flatten(1)[:, : size[1]]
    return plane if len(plane) == size[0] else _stretch_rows(plane, size[0])


def _size(planes: Tensor) -> tuple[int, int]:
    return planes.shape[1], planes.shape[2]
