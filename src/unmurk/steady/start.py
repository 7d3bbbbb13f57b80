"""The closed-form start: a first gain and offset that take out nearly all flicker, with no network."""

import torch
from torch import Tensor

from unmurk.filters import resize, smooth
from unmurk.frames import mix_channels
from unmurk.steady.light import accumulate, brief_frames, lasting
from unmurk.steady.regression import gain_and_offset
from unmurk.steady.shot import Shot, steps

_MEMORY = 0.995  # the running mean must be long, because an enhancer can drift slowly
_RENDERING_WORTH = 7  # frames: it stands in for the past of whatever has just come into view


def even_exposure(shot: Shot) -> Tensor:
    """The (T, 3, 1, 1) gains that take the guide's passing changes of exposure and white balance out."""
    return _without_flicker(steps(shot.moments)[0], shot)


def unguided_start(shot: Shot) -> tuple[Tensor, Tensor]:
    """The (T, 3, 1, 1) gain and offset that leave only lasting changes of light and contrast."""
    light, contrast = steps(shot.moments)
    exposure, stretch = even_exposure(shot), _without_flicker(contrast - light, shot)
    return exposure * stretch, exposure * (1 - stretch) * shot.pictures.mean((2, 3), keepdim=True)


def _without_flicker(log_steps: Tensor, shot: Shot) -> Tensor:
    levels = accumulate(log_steps)
    return (lasting(levels, brief_frames(shot.rate)) - levels).exp()[..., None, None]


def steady_rendering(shot: Shot) -> Tensor:
    """The source, at an even exposure, under the one mapping for the whole shot that comes nearest to the pictures.

    The result changes just as the scene does: it has the source's flashes and dimming, but no enhancer's flicker.
    """
    colour = shot.guides * even_exposure(shot) - 0.5
    around = resize(smooth(resize(colour.mean(1, keepdim=True), (15, 27)), 2), shot.size)
    # A ninth of the pixels but every frame, or flicker with an even period would bias the fit.
    few = _terms(colour[..., ::3, ::3], around[..., ::3, ::3])
    rows = torch.cat([few, shot.pictures[..., ::3, ::3]], 1).flatten(2)
    moments = (rows @ rows.mT).cpu().double().mean(0) / rows.shape[2]
    mapping = torch.linalg.solve(moments[:-3, :-3] + 1e-6 * torch.eye(few.shape[1]), moments[:-3, -3:]).T
    parts = zip(colour.split(4), around.split(4), strict=True)
    return torch.cat([mix_channels(mapping.float(), _terms(*part)) for part in parts])


def _terms(colour: Tensor, around: Tensor) -> Tensor:
    """A cubic in each channel, and terms in the surrounding brightness for local tone mapping."""
    square = colour.square()
    return torch.cat([torch.ones_like(around), colour, square, square * colour, around, around * colour, around**2], 1)


def guided_start(shot: Shot, rendering: Tensor) -> tuple[Tensor, Tensor]:
    """The gain and offset that hold the pictures' difference from `rendering` at its running mean along the motion."""
    difference = shot.pictures - rendering
    total, count = shot.towards_mean(shot.change(difference), shot.seen, _MEMORY)
    count = count + 1 + _RENDERING_WORTH
    return gain_and_offset(torch.sub(total, difference, alpha=_RENDERING_WORTH) / count, shot.pictures, count)
