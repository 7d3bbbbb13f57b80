"""Generated clips for the water and deflicker tests, as (T, 3, H, W) R'G'B' tensors."""

import torch
from scenekit import clip_of, pictures_of, resize, restored, smooth

from unmurk import Deflicker, Water

HEIGHT, WIDTH = 48, 80


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def landscape(height=HEIGHT, width=WIDTH, seed=0):
    """A (3, H, W) picture with detail at several scales and some colour."""
    layers = [
        resize(noise(4, height // cell + 2, width // cell + 2, seed=seed + cell), (height, width))
        for cell in (2, 5, 12)
    ]
    layers = sum(layers)
    return torch.sigmoid(0.9 * layers[:1] + 0.25 * layers[1:]) * 0.85 + 0.03


def pan(frames, speed=1, seed=0, height=HEIGHT, width=WIDTH):
    wide = landscape(height, width + speed * frames, seed)
    return torch.stack([wide[:, :, speed * t : speed * t + width] for t in range(frames)])


def submerged(clip, transmission=(0.2, 0.55, 0.5), background=(0.05, 0.55, 0.5)):
    transmission, background = (torch.tensor(one)[:, None, None] for one in (transmission, background))
    return clip * transmission + background * (1 - transmission)


def flickering(clip, cells=1, spread=0.06, seed=0):
    maps = resize(noise(len(clip), 4, cells, cells, seed=seed), clip.shape[2:])
    maps = (maps - maps.mean(0)) * spread
    return clip * maps[:, :3].exp() + maps[:, 3:] / 4


def per_frame(values):
    return torch.as_tensor(values, dtype=torch.float32)[:, None, None, None]


def glow(x, y, radius, height=HEIGHT, width=WIDTH):
    """(H, W): 1 at the centre, fading out by about twice the radius."""
    return torch.exp(-((torch.arange(width) - x) ** 2 + (torch.arange(height)[:, None] - y) ** 2) / radius**2)


def water(pictures, look_from=None, **settings):
    guide = None if look_from is None else clip_of(look_from)
    return pictures_of(restored(clip_of(pictures), Water(**{"device": "cpu", "threads": 1} | settings), guide))


def deflicker(pictures, source=None, **settings):
    guide = None if source is None else clip_of(source)
    return pictures_of(
        restored(clip_of(pictures), Deflicker(**{"device": "cpu", "threads": 1, "source": source} | settings), guide)
    )


def psnr(one, other):
    return float(-10 * ((one - other).square().mean() + 1e-12).log10())


def levels(difference):
    """Root mean square, in 8-bit levels."""
    return float(255 * difference.square().mean().sqrt())


def fine(clip):
    return clip - smooth(clip, 2)
