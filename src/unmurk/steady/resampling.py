"""Between a frame's stored planes and small R'G'B' maps. These are the only full-size steps, so they are tuned."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.filters import halve, resize, strips
from unmurk.frames import Coding, Frame, mix_channels

_STRIP = 200_000  # pixels of luma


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
    gain, wide = _widen(maps[:1], width), _widen(maps, columns)
    luma, chroma = maps.new_empty(1, height, width), maps.new_empty(2, rows, columns)
    to_luma, to_chroma = _linear(len(wide), height, device), _linear(len(wide), rows, device)
    for top, bottom in _strips(frame, device):
        # A row more on each side, for luma's interpolation.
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


def correct_frame_roughly(frame: Frame, correction: Tensor, picture: Tensor) -> Frame:
    """The same in half the time, given the frame's `shrink` to the correction's size.

    What is finer than that size gets only luma's own gain and the mean of chroma's terms. The rest of the correction
    is worked out small and goes into the offsets.
    """
    (height, width), (_, rows, columns) = frame.size, frame.stored_chroma.shape
    device, step = correction.device, 1 if rows == height else 2
    maps = mix_channels(_change_of_basis(frame.coding, device), correction.flatten(0, 1)).view(correction.shape)
    stored = mix_channels(_rgb_to_stored(frame.coding, device), torch.cat([picture, torch.ones_like(picture[:1])]))
    mean = maps[1:, :3].mean((2, 3))
    offsets = (maps * stored).sum(1) - torch.cat([maps[:1, 0] * stored[0], mix_channels(mean, stored[:3])])
    for_luma, for_chroma = _widen(torch.stack([maps[0, 0], offsets[0]]), width), _widen(offsets[1:], columns)
    luma, chroma = maps.new_empty(1, height, width), maps.new_empty(2, rows, columns)
    to_luma, to_chroma = _linear(len(for_luma), height, device), _linear(len(for_luma), rows, device)
    for top, bottom in _strips(frame, device):
        lines, own = slice(top * step, bottom * step), slice(top, bottom)
        given = frame.stored_luma[0, lines].float()
        gain, offset = _mix_rows(for_luma, to_luma[0][lines], to_luma[1][lines]).chunk(2, 1)
        torch.addcmul(offset, gain, given, out=luma[0, lines])
        offset = _mix_rows(for_chroma, to_chroma[0][own], to_chroma[1][own]).view(-1, 2, columns).transpose(0, 1)
        blue, red = frame.stored_chroma[:, own].float()
        torch.addcmul(offset, mean[:, 0, None, None], _to_chroma_size(given, bottom - top, columns), out=chroma[:, own])
        chroma[:, own].addcmul_(mean[:, 1, None, None], blue).addcmul_(mean[:, 2, None, None], red)
    return frame.with_planes(luma, chroma)


def _strips(frame: Frame, device: torch.device) -> list[tuple[int, int]]:
    """Spans of chroma's rows."""
    rows = frame.stored_chroma.shape[1]
    return [(span.start, span.stop) for span in strips(rows, frame.stored_luma.numel() // rows, _STRIP, device)]


def _widen(maps: Tensor, width: int) -> Tensor:
    """(h, C · width): (C, h, w) maps enlarged across, side by side."""
    columns = _mix_rows(maps.permute(2, 1, 0).flatten(1), *_linear(maps.shape[2], width, maps.device))
    return columns.T.contiguous().view(maps.shape[1], -1)


@lru_cache(maxsize=8)
def _rgb_to_stored(coding: Coding, device: torch.device) -> Tensor:
    return _stored_to_rgb(coding, torch.device("cpu")).inverse().to(device)


@lru_cache(maxsize=8)
def _stored_to_rgb(coding: Coding, device: torch.device) -> Tensor:
    """The (4, 4) matrix from a frame's three stored numbers and 1 to R'G'B' and 1."""
    return torch.cat([coding.stored_to_rgb(), torch.eye(4)[3:]]).to(device)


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
    parts = _shrinking_strips(*plane.shape, size[0], plane.device)
    short = torch.cat([_mix_rows(plane[span].float(), rows, weights) for span, rows, weights in parts])
    return _mix_rows(short.T, *_area(plane.shape[1], size[1], plane.device)).T


@lru_cache(maxsize=16)
def _shrinking_strips(height: int, width: int, want: int, device: torch.device) -> list[tuple[slice, Tensor, Tensor]]:
    """`_area` in parts, each with the span of rows that it reads, so that no whole plane of floats is made."""
    rows, weights = _area(height, want, device)
    parts = ((rows[span], weights[span]) for span in strips(want, -(-height * width // want), _STRIP, device))
    return [(slice(int(own.min()), int(own.max()) + 1), own - own.min(), shares) for own, shares in parts]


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
