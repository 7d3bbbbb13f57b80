"""Between a frame's stored planes and small R'G'B' maps. These are the only full-size steps, so they are tuned."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.filters import halve, resize
from unmurk.frames import Coding, Frame, mix_channels

_STRIP = 250_000  # pixels, so that what is made on the way stays in a CPU's cache


def shrink(frame: Frame, size: tuple[int, int]) -> Tensor:
    """(3, *size) R'G'B': the means of equal areas of the frame."""
    planes = [_shrink_plane(plane, size) for plane in (frame.stored_luma[0], *frame.stored_chroma)]
    return mix_channels(
        _stored_to_rgb(frame.coding, planes[0].device), torch.stack([*planes, torch.ones_like(planes[0])])
    )[:3]


def with_rgb(frame: Frame, rgb: Tensor) -> Frame:
    """`frame` with another picture, given as (3, H, W) R'G'B'."""
    planes, (_, height, width) = mix_channels(frame.coding.from_rgb(), rgb), frame.stored_chroma.shape
    return frame.with_planes(planes[:1], resize(planes[1:], (height, width)))


def correct_frame(frame: Frame, correction: Tensor) -> Frame:
    """`frame` under one correction, enlarged bilinearly. No full-size R'G'B' is ever made.

    Only luma's own gain is applied at luma's size. The other eleven terms are applied at chroma's.
    """
    (height, width), (_, rows, columns) = frame.size, frame.stored_chroma.shape
    device, step = correction.device, 1 if rows == height else 2
    maps = mix_channels(_change_of_basis(frame.coding, device), correction.flatten(0, 1))
    gain = _mix_rows(maps[0].T, *_linear(maps.shape[2], width, device)).T.contiguous()
    maps[0] = 0
    wide = _mix_rows(maps.permute(2, 1, 0).flatten(1), *_linear(maps.shape[2], columns, device))
    wide = wide.T.reshape(maps.shape[1], -1)
    luma, chroma = maps.new_empty(1, height, width), maps.new_empty(2, rows, columns)
    to_luma, to_chroma = _linear(len(wide), height, device), _linear(len(wide), rows, device)
    strip = max(8, _STRIP // (width * step)) if device.type == "cpu" else rows
    for top in range(0, rows, strip):
        # A row more on each side, for luma's interpolation.
        bottom = min(top + strip, rows)
        first, end = max(0, top - 1), min(bottom + 1, rows)
        given = frame.stored_luma[0, first * step : end * step].float()
        terms = _mix_rows(wide, to_chroma[0][first:end], to_chroma[1][first:end]).view(-1, 3, 4, columns).unbind(2)
        blue, red = frame.stored_chroma[:, first:end, None].float()
        mixed = torch.addcmul(terms[3], terms[1], blue).addcmul_(terms[2], red)
        own = slice(top - first, bottom - first)
        small = _to_chroma_size(given, end - first, columns)
        torch.addcmul(mixed[own, 1:], terms[0][own, 1:], small[own, None], out=chroma[:, top:bottom].transpose(0, 1))
        lines = slice(top * step, min(bottom * step, height))
        own = slice(lines.start - first * step, lines.stop - first * step)
        offset = _to_luma_size(mixed[:, 0], step, width)[own]
        torch.addcmul(offset, _mix_rows(gain, to_luma[0][lines], to_luma[1][lines]), given[own], out=luma[0, lines])
    return frame.with_planes(luma, chroma)


@lru_cache(maxsize=8)
def _stored_to_rgb(coding: Coding, device: torch.device) -> Tensor:
    """The (4, 4) matrix from a frame's three stored numbers and 1 to R'G'B' and 1."""
    spans = torch.tensor([coding.luma_span, coding.chroma_span, coding.chroma_span])
    matrix: Tensor = torch.block_diag(coding.to_rgb() / spans, torch.ones(1, 1))
    matrix[:3, 3] = -matrix[:3, :3] @ matrix.new_tensor([coding.black, coding.neutral, coding.neutral])
    return matrix.to(device)


@lru_cache(maxsize=8)
def _change_of_basis(coding: Coding, device: torch.device) -> Tensor:
    """The (12, 12) matrix that makes a correction take a frame's stored numbers to luma and chroma."""
    return torch.kron(coding.from_rgb().to(device), _stored_to_rgb(coding, device).T.contiguous())


def _mix_rows(plane: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """result[i] = Σⱼ weights[i, j] · plane[rows[i, j]]. Whole rows resample many times faster than pixels."""
    return functional.embedding_bag(rows, plane.contiguous(), per_sample_weights=weights, mode="sum")


@lru_cache(maxsize=64)
def _linear(have: int, want: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """`_mix_rows`'s rows and weights for linear interpolation."""
    places = ((torch.arange(want, device=device) + 0.5) * (have / want) - 0.5).clamp(0, have - 1)
    return torch.stack([places.floor(), places.ceil()], 1).long(), torch.stack([1 - places.frac(), places.frac()], 1)


@lru_cache(maxsize=64)
def _area(have: int, want: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The same for the means of equal spans."""
    edges = torch.arange(want + 1, device=device)[:, None] * have  # in 1 / want of a row
    rows = edges[:-1] // want + torch.arange(have // want + 2 * bool(have % want), device=device)
    overlap = ((rows + 1) * want).minimum(edges[1:]) - (rows * want).maximum(edges[:-1])
    return rows.clamp_max(have - 1), overlap.clamp_min(0) / have


def _shrink_plane(plane: Tensor, size: tuple[int, int]) -> Tensor:
    short = _mix_rows(plane.float(), *_area(plane.shape[0], size[0], plane.device))
    return _mix_rows(short.T, *_area(plane.shape[1], size[1], plane.device)).T


def _to_chroma_size(luma: Tensor, rows: int, columns: int) -> Tensor:
    if luma.shape == (2 * rows, 2 * columns):
        return halve(luma)
    return resize(luma, (rows, columns))


def _to_luma_size(plane: Tensor, step: int, width: int) -> Tensor:
    if plane.shape[1] != width:
        padded = torch.cat([plane[:, :1], plane, plane[:, -1:]], 1)
        # Making complex numbers is the fastest way to interleave two planes.
        both = torch.complex(torch.lerp(plane, padded[:, :-2], 0.25), torch.lerp(plane, padded[:, 2:], 0.25))
        plane = torch.view_as_real(both).flatten(1)[:, :width]
    return plane if step == 1 else _mix_rows(plane, *_linear(len(plane), 2 * len(plane), plane.device))
