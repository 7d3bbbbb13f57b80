"""Spread a lasting step of light or colour over the time after it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from unmurk.analysis.frame import Link, Scene, link_between
from unmurk.filters import floats, ramp, resize
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item, RecursiveStage, Window
from unmurk.stages.correction import Correction, correct, followed_by

_LEAST_STEP = 0.003  # of the level: smaller ones are errors of measurement
_GREATEST_STEP = 1.1  # a factor of three: beyond it one side is blank, or too dark to be lifted
_REACH = 2  # frames each way: a change that goes on for longer than this is a fade, and has no step

type _Steps = dict[int, Floats]  # by frame number: the (2, 3) logarithms of the change of mean and of contrast


class SpreadSteps(RecursiveStage[tuple[_Steps, _Steps]]):
    """Each step that the corrections leave is undone, and then let in evenly.

    The state is the change into each recent frame, and the steps that are still being spread.
    """

    history, look_ahead = _REACH + 1, _REACH

    def __init__(self, seconds: float, rate: float) -> None:
        self.warm_up = self._frames = max(1, round(seconds * rate))

    def step(self, state: tuple[_Steps, _Steps] | None, window: Window) -> tuple[tuple[_Steps, _Steps], list[Item]]:
        [shot], [item], (known, steps) = window.shots(), window.own, state or ({}, {})
        changes = {b.number: known[b.number] if b.number in known else _change(a, b) for a, b in pairwise(shot.items)}
        if item.number not in changes:
            return (changes, {}), [item]
        steps = {number: step for number, step in steps.items() if item.number - number < self._frames}
        step = changes[item.number] - np.median(list(changes.values()), 0)
        if _LEAST_STEP < (size := abs(step).max()) < _GREATEST_STEP:
            steps[item.number] = step * ramp(size, _LEAST_STEP, 2 * _LEAST_STEP)
        if not steps:
            return (changes, steps), [item]
        held = sum(step * (1 - (item.number - number + 1) / self._frames) for number, step in steps.items())
        light, contrast = floats(np.exp(-held))[..., None, None]
        offset = (light - contrast) * _corrected(item).picture.mean((1, 2), keepdims=True)
        correction = item[Correction]
        return (changes, steps), [item.noting(replace(correction, maps=followed_by(correction.maps, contrast, offset)))]


def _change(before: Item, now: Item) -> Floats:
    link = link_between(_corrected(now), _corrected(before), now[Link].flow)
    return floats([link.light, link.contrast])


def _corrected(item: Item) -> Scene:
    scene, correction = item[Scene], item[Correction]
    picture = scene.picture
    for gain in correction.gains:
        picture = picture * resize(gain, picture.shape[1:])
    picture = correct(picture, correction.maps)
    return Scene(picture, picture, scene.usable)
