"""Generated dark clips, as (T, 3, H, W) tensors in [0, 1]."""

import torch
from skimage import data

from unmurk import Dark
from unmurk.dark.method import DarkMethod
from unmurk.filters import resize
from unmurk.frames import Coding, Frame, FrameList, mix_channels
from unmurk.runtime import running

HEIGHT, WIDTH = 96, 128
STUDIO = Coding(black=16, luma_span=219, neutral=128, chroma_span=224)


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
    for planes in mix_channels(STUDIO.from_rgb(), clip):
        chroma = resize(planes[1:], tuple(-(-side // 2) for side in planes.shape[1:]))
        codes = (planes[:1] * 219 + 16, chroma * 224 + 128)
        frames.append(Frame(*(plane.round().clamp(0, 255).byte() for plane in codes), STUDIO))
    return FrameList(frames)


def run(video, brighten=True, spans=None, **settings):
    """The restored clip and its fit."""
    settings = Dark(**{"preset": "fast", "device": "cpu"} | settings)
    with running(settings) as runtime:
        method = DarkMethod(video, settings, runtime, brighten)
        fit = method.fit()
        frames = [frame for span in spans or [(0, len(video))] for frame in method.restore(fit, *span)]
    return shown(frames), fit


def shown(frames):
    return torch.stack([frame.rgb().clamp(0, 1) for frame in frames])


def dark(clip, **settings):
    return run(as_video(clip), **settings)[0]


def rms(difference):
    return float(difference.square().mean().sqrt())


def colourfulness(clip):
    return clip.amax(-3) - clip.amin(-3)
