"""Generated dark clips, as (T, 3, H, W) tensors in [0, 1]."""

from unittest.mock import patch

import numpy as np
import torch
from scenekit import pictures_of, resize, restoration
from skimage import data

from unmurk import Dark, filters
from unmurk.frames import ColourMatrix, Frame, FrameList
from unmurk.stages import dark as verb
from unmurk.stages.denoise.cleaning import in_own_light

HEIGHT, WIDTH = 96, 128
STUDIO = ColourMatrix(black=16, luma_span=219, neutral=128, chroma_span=224)


def scene(frames=12, speed=1, name="astronaut", size=(HEIGHT, WIDTH)):
    """A pan over a well-lit photograph."""
    picture = torch.from_numpy(getattr(data, name)()).permute(2, 0, 1) / 255
    picture = resize(picture, (size[0] + 32, max(size[1] + 32, size[1] + frames * speed)))
    return torch.stack([picture[:, : size[0], t * speed : t * speed + size[1]] for t in range(frames)])


def noisy(clip, deviation=0.01, seed=0):
    return clip + deviation * torch.randn(clip.shape, generator=torch.Generator().manual_seed(seed))


def as_video(clip):
    """8-bit 4:2:0, as a camera would store it."""
    frames = []
    for planes in filters.mix_channels(STUDIO.from_rgb, clip.numpy()):
        chroma = filters.resize(planes[1:], tuple(-(-side // 2) for side in planes.shape[1:]))
        codes = (planes[:1] * 219 + 16, chroma * 224 + 128)
        frames.append(Frame(*(plane.round().clip(0, 255).astype(np.uint8) for plane in codes), STUDIO))
    return FrameList(frames)


def run(video, brighten=True, spans=None, **settings):
    """The restored clip, what was learned, and the cuts."""
    settings = Dark(**{"preset": "fast", "device": "cpu"} | settings)
    with patch.object(verb, "_brightened", verb._brightened if brighten else in_own_light):
        frames, *rest = restoration(video, settings, spans=spans)
    return shown(frames), *rest


def shown(frames):
    return pictures_of(frames).clamp(0, 1)


def dark(clip, **settings):
    return run(as_video(clip), **settings)[0]


def rms(difference):
    return float(difference.square().mean().sqrt())


def colourfulness(clip):
    return clip.amax(-3) - clip.amin(-3)
