"""Learn from a stream what a file's samples teach, a little with each frame so that none is held up for long."""

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np

from unmurk.analysis.alignment import Aligner
from unmurk.runtime import Runtime
from unmurk.stage import Item, RecursiveStage, Window
from unmurk.stages.denoise.conditions import Conditions
from unmurk.stages.denoise.fit import Fit, are_enough
from unmurk.stages.denoise.fixed_pattern import FixedPattern
from unmurk.stages.denoise.pairs import BURST, Burst, Pair, cropped, telling_crops
from unmurk.stages.learned import FittedNetwork

# It is sent each frame, and yields the best that it knows so far.
type Learner = Generator[object, Item]

_CROPS, _KEPT_BURSTS = 4, 2
_STEPS, _STEPS_A_FRAME = 192, 6  # so the first fit is done by the 60th frame
_PATTERN_FRAMES, _PATTERN_STEP = 12, 4
_REST = 900  # frames until it learns again, since the light and so the noise may have changed


@dataclass(frozen=True)
class Learn(RecursiveStage[Learner]):
    """Notes on each frame what a learner knows by then."""

    learner: Callable[[], Learner]
    reads_pixels = True

    def step(self, state: Learner | None, window: Window) -> tuple[Learner, list[Item]]:
        if state is None:
            next(state := self.learner())
        return state, [item.noting(state.send(item)) for item in window.own]


def learning_pattern() -> Learner:
    """The first that is found holds, since a sensor does not change."""
    while True:
        frames = []
        for count in range(_PATTERN_FRAMES * _PATTERN_STEP):
            item = yield None
            if count % _PATTERN_STEP == 0:
                frames.append(item.frame)
        pattern = FixedPattern.of(frames)
        frames.clear()
        while pattern:
            yield pattern
        yield from _resting(None)


def learning_network(aligner: Aligner, runtime: Runtime) -> Learner:
    fitted, random = None, np.random.default_rng(runtime.settings.seed)
    bursts: deque[list[Pair]] = deque(maxlen=_CROPS * _KEPT_BURSTS)
    while True:
        for items in (yield from _gathered(fitted, random)):
            bursts.append(list(Burst(items, aligner).pairs()))
            yield fitted
        if are_enough(pairs := [pair for burst in bursts for pair in burst]):
            fit = Fit(pairs, _STEPS, runtime)
            for _ in range(_STEPS // _STEPS_A_FRAME):
                for _ in range(_STEPS_A_FRAME):
                    fit.step()
                yield fitted
            fitted = fit.judged()
        yield from _resting(fitted)


def _gathered(known: FittedNetwork | None, random: np.random.Generator) -> Generator[object, Item, list[list[Item]]]:
    """A few crops of the next burst of noisy frames within one shot."""
    crops: dict[tuple[int, int], list[Item]] = {}
    while max(map(len, crops.values()), default=0) < BURST:
        item = yield known
        if item.is_cut or not item[Conditions].noisy:
            crops = {}
        if item[Conditions].noisy:
            crops = crops or {corner: [] for corner in telling_crops(item.frame, _CROPS, random)}
            for corner, items in crops.items():
                items.append(cropped(item, corner))
    return list(crops.values())


def _resting(known: object) -> Learner:
    for _ in range(_REST):
        yield known
