"""The built-in enhancer: one look for a shot, which follows the scene's light and clips nothing."""

from collections.abc import Sequence

import numpy as np

from unmurk.analysis.frame import Scene, light_levels
from unmurk.analysis.light import anchored, brief_frames, lasting
from unmurk.filters import floats, resize, size_of, smooth
from unmurk.kernels.compiling import Floats
from unmurk.sampling import proxy_size, spread
from unmurk.stages.correction import correct
from unmurk.stages.deflicker.shot import Shot
from unmurk.stages.deflicker.start import even_exposure
from unmurk.stages.water.look import fit_look

MEMORY = 240  # the frames before a window that its look still depends on
SAMPLES, SAMPLE_PIXELS = 12, 54 * 96  # the same for every preset, so that they share their colours
_KNEE = 0.04  # the width of the roll-off into black and into white


def look_of(scenes: Sequence[Scene], lights: Floats | float = 1) -> Floats:
    """The look for some frames, each of which has its share of the brightest light."""
    size = proxy_size(size_of(scenes[0].picture), SAMPLE_PIXELS)
    samples = resize(np.stack([scene.picture for scene in scenes]), size) / floats(lights).reshape(-1, 1, 1, 1)
    return fit_look(samples, floats(resize(np.mean([scene.usable[0] for scene in scenes], 0), size) > 0.7))


def enhance(shot: Shot, fixed_look: Floats | None) -> Floats:
    """The shot's (T, 3, 4, h, w) maps.

    With e the frame's lasting light relative to the shot's brightest, they are e · look(frame / e): the veil dims with
    the light, and the result stays as much dimmer as the scene is.
    """
    exposure = even_exposure(shot)
    if fixed_look is None:
        light, items = _relative_light(shot), [*shot.earlier, *shot.items]
        bright = np.flatnonzero(light > 0.3)
        chosen = bright[spread(len(bright), SAMPLES)]
        look = look_of([items[index][Scene] for index in chosen], light[chosen])
        light = light[-len(shot) :, None, None, None]
    else:
        look, light = fixed_look, np.ones_like(exposure[:, :1])
    matrices = look[..., None, None] * np.concatenate([exposure, light], 1)[:, None]
    maps = np.empty((len(shot), 3, 4, *shot.size), np.float32)
    for own, matrix, picture in zip(maps, matrices, shot.pictures, strict=True):
        own[:] = matrix
        own[:, 3] += _roll_off(correct(picture, matrix), picture)
    return maps


def _relative_light(shot: Shot) -> Floats:
    """The lasting light of the shot's earlier and present frames, where 1 is the brightest that is remembered."""
    items = [*shot.earlier, *shot.items]
    series = light_levels(items).mean(1, keepdims=True), floats([[item[Scene].level] for item in items])
    levels = (lasting(one, brief_frames(shot.rate))[:, 0] for one in series)
    light = anchored(*(one - np.median(one[-len(shot) :]) for one in levels))
    age = np.maximum(len(shot.earlier) - np.arange(len(items)), 0) / MEMORY
    return floats(np.exp(light - (light * (1 - age**2)).max()))


def _roll_off(result: Floats, before: Floats) -> Floats:
    """A smooth offset that brings whole areas back from beyond black or white, so that their detail survives.

    It never lifts a shadow above what it was before, nor dims a highlight below it.
    """
    result, before = smooth(result), smooth(before)
    toe, shoulder = np.maximum(_KNEE - result, 0), np.maximum(result - 1 + _KNEE, 0)
    lift = np.minimum(toe**2 / (toe + _KNEE), np.maximum(before - result, 0))
    return floats(lift - np.minimum(shoulder**2 / (shoulder + _KNEE), np.maximum(result - before, 0)))
