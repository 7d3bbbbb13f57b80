"""Generated clips for the papers' tests, as (T, 3, H, W) tensors in [0, 1]."""

import torch
from skimage import data
from torch.nn import functional

from unmurk.papers import waterwave
from unmurk.papers.waterwave.field import FieldSize

SMALL_FIELD = FieldSize(growth=2, levels=4, base=8, width=24, depth=2, rate=0.005)
SMALL_WATERWAVE = waterwave.Recipe(picture_field=SMALL_FIELD, flow_field=SMALL_FIELD)


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def resized(pictures, size):
    return functional.interpolate(pictures, size, mode="bilinear", antialias=True)


def landscape(height, width, seed=0, cells=(2, 5, 12)):
    """A (3, H, W) picture with detail at several scales and some colour."""
    layers = (noise(1, 4, height // cell + 2, width // cell + 2, seed=seed + cell) for cell in cells)
    layers = sum(resized(layer, (height, width))[0] for layer in layers)
    return torch.sigmoid(0.9 * layers[:1] + 0.25 * layers[1:]) * 0.85 + 0.03


def photograph(height, width):
    return resized(torch.from_numpy(data.astronaut()).permute(2, 0, 1)[None] / 255, (height, width))[0]


def pan(picture, frames, speed=1):
    width = picture.shape[2] - speed * frames
    return torch.stack([picture[:, :, speed * t : speed * t + width] for t in range(frames)])


def rms(difference):
    return float(difference.square().mean().sqrt())


def psnr(one, other):
    return float(-10 * ((one - other).square().mean() + 1e-12).log10())
