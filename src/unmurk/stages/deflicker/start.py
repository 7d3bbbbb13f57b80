"""The start: a first gain and offset that take out nearly all flicker."""

import numpy as np

from unmurk.analysis.frame import light_levels
from unmurk.analysis.light import brief_frames, lasting
from unmurk.filters import floats, mix_channels, resize, smooth
from unmurk.kernels.compiling import Floats
from unmurk.priors.regression import gain_and_offset
from unmurk.stages.deflicker.exposure import evening
from unmurk.stages.deflicker.shot import Shot

_MEMORY = 0.995  # the running mean must be long, because an enhancer can drift slowly
_RENDERING_WORTH = 7  # frames: it stands in for the past of whatever has just come into view


def even_exposure(shot: Shot) -> Floats:
    """The (T, 3, 1, 1) gains that take the guide's passing changes of exposure and white balance out."""
    levels = light_levels(shot.items)
    return floats(np.exp(lasting(levels, brief_frames(shot.rate)) - levels)[..., None, None])


def unguided_start(shot: Shot) -> tuple[Floats, Floats]:
    """The (T, 3, 1, 1) gain and offset that leave only lasting changes of light and contrast."""
    exposure, stretch = (floats(np.exp(one))[..., None, None] for one in evening(shot))
    return exposure * stretch, exposure * (1 - stretch) * shot.pictures.mean((2, 3), keepdims=True)


def steady_rendering(shot: Shot) -> Floats:
    """The source, at an even exposure, under the one mapping for the whole shot that comes nearest to the pictures.

    The result changes just as the scene does: it has the source's flashes and dimming, but no enhancer's flicker.
    """
    colour = shot.guides * even_exposure(shot) - 0.5
    around = resize(smooth(resize(colour.mean(1, keepdims=True), (15, 27)), 2), shot.size)
    # A ninth of the pixels but every frame, or flicker with an even period would bias the fit.
    few = _terms(colour[..., ::3, ::3], around[..., ::3, ::3])
    rows = np.concatenate([few, shot.pictures[..., ::3, ::3]], 1).reshape(len(shot), few.shape[1] + 3, -1)
    moments = (rows @ rows.mT).mean(0, np.float64) / rows.shape[2]
    mapping = np.linalg.solve(moments[:-3, :-3] + 1e-6 * np.eye(few.shape[1]), moments[:-3, -3:]).T
    return np.stack([mix_channels(mapping, _terms(*frame)) for frame in zip(colour, around, strict=True)])


def _terms(colour: Floats, around: Floats) -> Floats:
    """A cubic in each channel, and terms in the surrounding brightness for local tone mapping."""
    square = colour**2
    terms = [np.ones_like(around), colour, square, square * colour, around, around * colour, around**2]
    return np.concatenate(terms, -3)


def guided_start(shot: Shot, rendering: Floats) -> tuple[Floats, Floats]:
    """The gain and offset that hold the pictures' difference from `rendering` at its running mean along the motion."""
    difference = shot.pictures - rendering
    total, count = shot.motion.towards_mean(shot.motion.change(difference), shot.seen, _MEMORY)
    count += 1 + _RENDERING_WORTH
    return gain_and_offset((total - _RENDERING_WORTH * difference) / count, shot.pictures, count)
