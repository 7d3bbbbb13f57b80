"""The batches that the paper's two fields are fitted on: squares of pixels, and where the flow takes them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from unmurk.motion.warp import sample
from unmurk.steady.field import Cells

_SIDE = 32


@dataclass(frozen=True)
class Patches:
    """Places in one frame of a clip of shape `clip`."""

    clip: Cells
    frame: int
    places: Tensor  # (N, 2, h, w): x then y, in pixels

    @classmethod
    def random(cls, clip: Cells, frame: int, pixels: int, generator: torch.Generator, device: torch.device) -> Patches:
        """Squares with even sides that hold about `pixels` in all, or the frame's worth if that is less."""
        sides = [min(_SIDE, side + side % 2) for side in clip[1:]]
        count = -(-min(pixels, clip[1] * clip[2]) // (sides[0] * sides[1]))
        # Drawn past the edges and pushed back, or the edges would hardly ever be in a square.
        y, x = (
            torch.randint(1 - side // 2, length - side // 2 + 1, (count, 1), generator=generator)
            .clamp(0, max(0, length - side))
            .add(torch.arange(side))
            .clamp_max(length - 1)
            for side, length in zip(sides, clip[1:], strict=True)
        )
        places = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), 1)
        return cls(clip, frame, places.to(device, torch.float32))

    @classmethod
    def strips(cls, clip: Cells, frame: int, pixels: int, device: torch.device) -> list[Patches]:
        """The whole frame, from the top down, in strips of about `pixels`."""
        y, x = (torch.arange(side, device=device, dtype=torch.float32) for side in clip[1:])
        places = torch.stack(torch.meshgrid(x, y, indexing="xy"))[None]
        return [cls(clip, frame, strip) for strip in places.split(max(1, pixels // clip[2]), 2)]

    def earlier(self, flow: Tensor) -> Patches:
        """Where an (N, 2, h, w) flow takes them in the frame before."""
        return Patches(self.clip, self.frame - 1, self.places + flow)

    def points(self) -> Tensor:
        """(3, N · h · w): time, y and x in [0, 1], as a field takes them."""
        x, y = self.places.transpose(0, 1).flatten(1).unbind()
        points = torch.stack([torch.full_like(x, self.frame), y, x])
        return points / x.new_tensor([max(1, side - 1) for side in self.clip])[:, None]

    def shaped(self, values: Tensor) -> Tensor:
        """(N, C, h, w), from a field's (C, N · h · w)."""
        return values.view(-1, len(self.places), *self.places.shape[2:]).transpose(0, 1)

    def read(self, picture: Tensor) -> Tensor:
        """(N, C, h, w), from a (C, H, W) picture of the frame."""
        grid = (2 * self.places + 1) / picture.new_tensor([self.clip[2], self.clip[1]])[:, None, None] - 1
        return sample(picture.expand(len(grid), -1, -1, -1), grid)
