"""The batches that the two fields are fitted on: squares of pixels, and where the flow takes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.papers.images import pixel_places
from unmurk.papers.waterwave.field import Shape

SIDE = 32


@dataclass(frozen=True)
class Patches:
    """Places in a clip of shape `clip`."""

    clip: Shape
    frames: Tensor  # (N,): the frame of each patch
    places: Tensor  # (N, 2, h, w): x then y, in pixels

    def moved(self, frames: Tensor, flow: Tensor) -> Self:
        """Where an (N, 2, h, w) flow takes them in other frames."""
        return replace(self, frames=frames, places=self.places + flow)

    def points(self) -> Tensor:
        """(3, N · h · w): time, y and x in [0, 1], as a field takes them."""
        return torch.stack(self._axes()).flatten(1)

    def shaped(self, values: Tensor) -> Tensor:
        """(N, C, h, w), from a field's (C, N · h · w)."""
        return values.view(-1, len(self.places), *self.places.shape[2:]).transpose(0, 1)

    def read(self, clip: Tensor) -> Tensor:
        """(N, C, h, w), interpolated from (T, C, H, W). Past the edge it repeats the edge."""
        grid = torch.stack(self._axes()[::-1], -1)[None] * 2 - 1
        values = functional.grid_sample(clip.transpose(0, 1)[None], grid, padding_mode="border", align_corners=True)
        return values[0].transpose(0, 1)

    def _axes(self) -> list[Tensor]:
        x, y = self.places.unbind(1)
        axes = self.frames[:, None, None].expand_as(x), y, x
        return [axis / max(1, side - 1) for axis, side in zip(axes, self.clip, strict=True)]


def random_patches(
    clip: Shape, first: int, steps: int, pixels: int, generator: torch.Generator, device: torch.device
) -> Callable[[Tensor], Patches]:
    """For each step, squares of frames from `first` on that hold about `pixels` in all, or else a frame's worth."""
    count = -(-min(pixels, clip[1] * clip[2]) // SIDE**2)
    frames = torch.randint(first, clip[0], (steps, count), generator=generator).to(device)
    # Drawn past the edges and pushed back, or the edges would hardly ever be in a square.
    x, y = (
        torch.randint(-SIDE // 2, side - SIDE // 2, (steps, count), generator=generator).clamp(0, max(0, side - SIDE))
        for side in (clip[2], clip[1])
    )
    corners = torch.stack([x, y], 2)[..., None, None].to(device)
    square = pixel_places(SIDE, SIDE, device)
    square = square.minimum(square.new_tensor([clip[2] - 1, clip[1] - 1])[:, None, None])
    return lambda step: Patches(clip, frames[step][0], corners[step][0] + square)


def whole_frame(clip: Shape, frame: int, pixels: int, device: torch.device) -> list[Patches]:
    """A frame from the top down, in strips of about `pixels`."""
    strips = pixel_places(clip[1], clip[2], device).split(max(1, pixels // clip[2]), 2)
    return [Patches(clip, torch.full((1,), frame, device=device), strip) for strip in strips]
