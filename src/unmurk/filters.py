"""Resampling and smoothing of (..., H, W) float tensors, in the forms that are fastest on a CPU."""

import torch
from torch import Tensor
from torch.nn import functional


def strips(rows: int, width: int, pixels: int, device: torch.device) -> list[slice]:
    """Spans of rows that hold about `pixels` each, so that work on them stays in a CPU's cache. A GPU takes all."""
    count = max(1, pixels // width) if device.type == "cpu" else rows
    return [slice(top, min(top + count, rows)) for top in range(0, rows, count)]


def halve(image: Tensor) -> Tensor:
    """Means of 2×2 blocks, for even sizes. Ten times faster than `avg_pool2d`."""
    rows = image[..., ::2, :] + image[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).mul_(0.25)


def resize(image: Tensor, size: tuple[int, int]) -> Tensor:
    """Shrink by averaging, or enlarge bilinearly. An image that has the size already is returned itself."""
    while all(have % 2 == 0 and have >= 2 * want for have, want in zip(image.shape[-2:], size, strict=True)):
        image = halve(image)
    if image.shape[-2:] == size:
        return image
    height, width = image.shape[-2:]
    if size == (2 * height, 2 * width) and image.dtype == torch.float32 and not image.requires_grad:
        return double(image)
    if size[0] % (2 * height) == 0 and size[1] >= width:
        return _taller(resize(image, (height, size[1])), size[0] // height)
    shrinking = height > size[0] or width > size[1]
    planes = image.reshape(1, -1, *image.shape[-2:])
    planes = functional.interpolate(planes, size, mode="bilinear", antialias=shrinking)
    return planes.reshape(*image.shape[:-2], *size)


def _taller(image: Tensor, factor: int) -> Tensor:
    """Linear interpolation between whole rows, which vectorises where `interpolate` does not. `factor` is even."""
    rows = pad_edges(image, 0, 0, 1, 1)[..., None, :]
    shares = (torch.arange(factor, device=image.device, dtype=image.dtype)[:, None] + 0.5) / factor
    between = torch.addcmul(rows[..., :-1, :, :], rows[..., 1:, :, :] - rows[..., :-1, :, :], shares)
    taller = between.flatten(-3, -2)[..., factor // 2 : -(factor // 2), :]
    return taller.contiguous()


def double(image: Tensor) -> Tensor:
    """Enlarge bilinearly to twice the sides, in a third of the usual time but without gradients."""
    padded = pad_edges(image, 1, 1, 1, 1)
    wide = interleave(*(torch.lerp(padded[..., 1:-1], side, 0.25) for side in (padded[..., :-2], padded[..., 2:])))
    result = image.new_empty(*image.shape[:-2], 2 * image.shape[-2], 2 * image.shape[-1])
    torch.lerp(wide[..., 1:-1, :], wide[..., :-2, :], 0.25, out=result[..., ::2, :])
    torch.lerp(wide[..., 1:-1, :], wide[..., 2:, :], 0.25, out=result[..., 1::2, :])
    return result


def interleave(even: Tensor, odd: Tensor) -> Tensor:
    """Columns from each in turn. Making complex numbers is the quickest way."""
    return torch.view_as_real(torch.complex(even, odd)).flatten(-2)


def pad_edges(image: Tensor, left: int, right: int, top: int, bottom: int) -> Tensor:
    """Repeat the outermost pixels. Several times faster than `functional.pad`."""
    height, width = image.shape[-2:]
    padded = image.new_empty(*image.shape[:-2], top + height + bottom, left + width + right)
    rows = padded[..., top : top + height, :]
    rows[..., left : left + width] = image
    rows[..., :left] = image[..., :1]
    rows[..., left + width :] = image[..., -1:]
    padded[..., :top, :] = rows[..., :1, :]
    padded[..., top + height :, :] = rows[..., -1:, :]
    return padded


def smooth(image: Tensor, passes: int = 1, step: int = 1) -> Tensor:
    """Binomial blur: `passes` times [1, 2, 1] / 4 along each axis, with taps `step` apart.

    Its standard deviation is step · √(passes / 2).
    """
    reach = passes * step
    image = pad_edges(image, reach, reach, reach, reach)
    for _ in range(2 * passes):
        image = image[..., step:, :] + image[..., :-step, :]
        image = image[..., step:] + image[..., :-step]
    return torch.mul(image, 16.0**-passes)


def erode(image: Tensor) -> Tensor:
    """The least of each 3×3 neighbourhood."""
    image = pad_edges(image, 1, 1, 1, 1)
    for _ in range(2):
        image = torch.minimum(image[..., 1:, :], image[..., :-1, :])
        image = torch.minimum(image[..., 1:], image[..., :-1])
    return image
