"""Tensors in and out of the engine. Generated clips are (T, 3, H, W) R'G'B' tensors, nominally in [0, 1]."""

import numpy as np
import torch

from unmurk import filters
from unmurk.engine.restoration import Restoration
from unmurk.frames import Frame, FrameList
from unmurk.runtime import running


def resize(image, size):
    """Shrink under a triangle as wide as two new pixels, or enlarge bilinearly."""
    planes = image.float().reshape(1, -1, *image.shape[-2:])
    planes = torch.nn.functional.interpolate(planes, tuple(size), mode="bilinear", antialias=True)
    return planes.reshape(*image.shape[:-2], *size)


def smooth(image, passes=1):
    return torch.from_numpy(filters.smooth(image.numpy(), passes))


def clip_of(pictures):
    return FrameList([Frame.from_rgb(picture.numpy()) for picture in pictures])


def pictures_of(frames):
    return torch.from_numpy(np.stack([frame.rgb() for frame in frames]))


def restoration(clip, settings, guide=None, spans=None):
    """The frames of the given (start, stop) spans, each from an engine of its own; what was learned; and the cuts."""
    frames, cuts = [], set()
    with running(settings) as runtime:
        learned = Restoration(clip, settings, runtime, guide).learn()
        for start, stop in spans or [(0, len(clip))]:
            engine = Restoration(clip, settings, runtime, guide)
            frames += engine.restore(learned, start, stop)
            cuts |= engine.cuts
    return frames, learned, sorted(cuts)


def restored(clip, settings, guide=None, spans=None):
    return restoration(clip, settings, guide, spans)[0]
