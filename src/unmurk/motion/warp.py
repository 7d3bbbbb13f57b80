"""Move pictures along a flow."""

from functools import lru_cache
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional


@lru_cache(maxsize=16)
def identity_grid(size: tuple[int, int], device: torch.device) -> Tensor:
    """(2, H, W): each pixel's own x and y, where the picture's edges are -1 and 1. Read-only."""
    y, x = ((torch.arange(n, device=device) * 2 + 1) / n - 1 for n in size)
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))


def flow_grid(flow: Tensor) -> Tensor:
    """Where a (..., 2, H, W) flow in pixels points to, in the units of `identity_grid`."""
    height, width = flow.shape[-2:]
    scale = flow.new_tensor([2 / width, 2 / height])[:, None, None]
    return torch.addcmul(identity_grid((height, width), flow.device), flow, scale)


def inside(grid: Tensor) -> Tensor:
    """(..., 1, h, w): 1 where a (..., 2, h, w) grid points into the picture."""
    return (grid.abs().amax(-3, keepdim=True) < 1).float()


def sample(image: Tensor, grid: Tensor, mode: Literal["bilinear", "bicubic"] = "bilinear") -> Tensor:
    """Read (N, C, H, W) at a (N, 2, h, w) grid. Past the edge it repeats the edge."""
    return functional.grid_sample(image, grid.permute(0, 2, 3, 1), mode, "border", align_corners=False)


def warp(image: Tensor, flow: Tensor, mode: Literal["bilinear", "bicubic"] = "bilinear") -> Tensor:
    """result[p] = image[p + flow[p]], for (N, C, H, W) and (N, 2, H, W)."""
    return sample(image, flow_grid(flow), mode)
