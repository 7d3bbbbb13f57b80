"""Filtering and warping of (N, C, H, W) tensors. A flow is (N, 2, H, W): x then y, in pixels."""

import torch
from torch import Tensor
from torch.nn import functional


def box_mean(images: Tensor, radius: int) -> Tensor:
    """The mean of as much of each square of side 2 · radius + 1 as lies in the picture."""
    side = 2 * radius + 1
    across = functional.avg_pool2d(images, (1, side), 1, (0, radius), count_include_pad=False)
    return functional.avg_pool2d(across, (side, 1), 1, (radius, 0), count_include_pad=False)


def guided_filter(images: Tensor, guide: Tensor, radius: int, flat: float) -> Tensor:
    """Smooth `images` but for the edges of `guide` (He et al. 2013). A variance well under `flat` is no edge.

    The guide may be larger than the images, and the result has its size.
    """
    small = functional.interpolate(guide, images.shape[2:], mode="bilinear", antialias=True)
    mean, guide_mean = box_mean(images, radius), box_mean(small, radius)
    covariance = box_mean(images * small, radius) - mean * guide_mean
    slope = covariance / (box_mean(small.square(), radius) - guide_mean.square() + flat)
    slope, offset = (
        functional.interpolate(box_mean(term, radius), guide.shape[2:], mode="bilinear")
        for term in (slope, mean - slope * guide_mean)
    )
    return torch.addcmul(offset, slope, guide)


def local_max(images: Tensor, radius: int) -> Tensor:
    side = 2 * radius + 1
    return functional.max_pool2d(functional.max_pool2d(images, (1, side), 1, (0, radius)), (side, 1), 1, (radius, 0))


def pixel_places(height: int, width: int, device: torch.device) -> Tensor:
    """(1, 2, H, W): each pixel's own x and y."""
    y, x = (torch.arange(side, device=device, dtype=torch.float32) for side in (height, width))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))[None]


def warp(images: Tensor, flow: Tensor) -> Tensor:
    """result[p] = images[p + flow[p]], bilinearly. Past the edge it repeats the edge."""
    return functional.grid_sample(images, _grid(flow), padding_mode="border", align_corners=False)


def lands_inside(flow: Tensor) -> Tensor:
    """(N, 1, H, W): whether the flow points into the picture."""
    return _grid(flow).abs().amax(-1)[:, None] < 1


def _grid(flow: Tensor) -> Tensor:
    height, width = flow.shape[-2:]
    x, y = (pixel_places(height, width, flow.device) + flow).unbind(1)
    return torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], -1)
