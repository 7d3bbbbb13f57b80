"""With no source: which changes of the whole frame's light and contrast are flicker."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from unmurk.analysis.light import accumulate, anchored, brief_frames, lasting
from unmurk.filters import floats, ramp, warp
from unmurk.kernels.compiling import Floats
from unmurk.stages.deflicker.blanks import same_scene
from unmurk.stages.deflicker.shot import Shot

# Changes are of the logarithm of R'G'B', so that 0.01 is one per cent.
_VISIBLE = 0.01
_FEWEST_STEPS, _ABRUPT = 3, 0.7  # a gradual change takes this many steps, and none has this share of it
_STANDS_OUT = 7  # times the usual flicker
_FADE = 0.7  # a gradual change that halves the light or the contrast is a fade


def evening(shot: Shot) -> tuple[Floats, Floats]:
    """The (T, 3) log gains of the light, and of the contrast about the mean, that leave only what lasts."""
    steps, brief = floats([[link.light, link.contrast - link.light] for link in shot.links]), brief_frames(shot.rate)
    contrast = steps.sum(1)
    gradual = _gradual(steps[:, 0].mean(1), brief) | _gradual(contrast.mean(1), brief)
    gains = np.zeros((len(shot), 2, 3), np.float32)
    for kind in range(2):
        levels = accumulate(steps[:, kind] * ~gradual[:, None])
        gains[:, kind] = lasting(levels, brief) - levels
    levels = accumulate(steps)
    count, last = min(2 * brief, len(shot) // 3), len(shot) - 1
    for true_end, order, end, rest in (shot.opens, np.s_[:], 0, count), (shot.closes, np.s_[::-1], last, last - count):
        if true_end and count > 1:
            more = _to_the_rest((levels + gains)[order], count)
            if more.any() and not (gradual[order][:count].any() and _is_transition(shot, end, rest, more[0])):
                gains[order][:count] += more
    return gains[:, 0], gains[:, 1]


def _gradual(steps: Floats, brief: int) -> NDArray[np.bool]:
    """Which steps belong to a fade, a dissolve or a dimming: a run one way that stands out of the flicker.

    A running median would fill in the dip between two such runs.
    """
    levels = accumulate(steps[:, None])
    least = _VISIBLE + _STANDS_OUT * np.quantile(abs(levels - lasting(levels, brief)), 0.75)
    way = np.sign(steps) * (abs(steps) > _VISIBLE / 5)
    gradual = np.zeros(len(steps), bool)
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(way)) + 1), len(steps)]):
        run = abs(steps[start:stop])
        gradual[start:stop] = way[start] and len(run) >= _FEWEST_STEPS and max(least, run.max() / _ABRUPT) < run.sum()
    return gradual


def _to_the_rest(levels: Floats, count: int) -> Floats:
    """The (count, 2, 3) log gains that put the first `levels` on the line that the next ones follow, if they do."""
    rest = levels[count : 3 * count]
    slope = np.median(rest[count:] - rest[:count], 0) / count
    off = levels[: 3 * count] - slope * np.arange(3 * count)[:, None, None]
    off -= off[count]
    # Frames that hold still before a fade are not off its line.
    off[:count] = anchored(off[:count], levels[:count] - levels[count])
    # By the light alone, since contrast drifts where a fast pan loses the flow.
    size, wander = abs(off[:count, 0]).max(), abs(off[count:, 0]).max()
    return floats(-off[:count] * ramp(size / (_VISIBLE + 2 * wander), 1.5, 2.5))


def _is_transition(shot: Shot, end: int, rest: int, gains: Floats) -> bool:
    """Whether a gradual change between two frames, which (2, 3) `gains` would undo, is a fade or a dissolve."""
    if max(abs(gains[0].mean()), abs(gains.sum(0).mean())) > _FADE:
        return True
    return not same_scene(shot.pictures[end], warp(shot.pictures[rest], shot.motion.flow(end, rest)))
