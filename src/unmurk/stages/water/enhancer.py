"""A user's per-frame enhancer."""

from dataclasses import replace

import numpy as np

from unmurk.errors import UnmurkError
from unmurk.filters import size_of
from unmurk.plugins import Model
from unmurk.priors.regression import local_affine
from unmurk.runtime import Runtime
from unmurk.stage import Item, Networked, RecursiveStage, Stage, Window
from unmurk.stages.correction import IDENTITY, Correction, followed_by


def enhancing(given: object, runtime: Runtime) -> Stage:
    """A stage that enhances each frame, and makes the frame itself its source."""
    stage = _Enhance(Model(given, "enhancer", runtime))
    return stage if stage.model.is_module else _InOrder(stage)


class _Enhance(Stage):
    reads_pixels = writes_pixels = True

    def __init__(self, model: Model) -> None:
        self.model = model

    def each(self, item: Item) -> Item:
        frame = item.frame
        given = frame.rgb(self.model.fixed_size)
        result = self.model.picture(given, channels=3)
        # Networks overshoot a little, but not as far as a result in [0, 255] or [-1, 1] does.
        if ((result < -0.25) | (result > 2)).mean() > 0.05:
            low, high = result.min(), result.max()
            raise UnmurkError(f"the enhancer returned values from {low:.3g} to {high:.3g}, where the range is 0 to 1")
        result = result.clip(0, 1)
        if size_of(given) == frame.size:
            enhanced = frame.with_rgb(result).like(frame)
        else:  # enlarging a small result would blur the frame, so its gains and offsets are enlarged instead
            slope, offset = local_affine(result - given, given, np.ones_like(given[:1]))
            enhanced = Correction(followed_by(IDENTITY, slope + 1, offset)).applied(frame)
        return replace(item.noting(Networked()), held=replace(item.pixels, frame=enhanced, source=item.pixels.given))


class _InOrder(RecursiveStage[None]):
    """For a plain function, which may keep a state of its own."""

    reads_pixels = writes_pixels = True

    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def step(self, state: None, window: Window) -> tuple[None, list[Item]]:
        return None, list(self._stage(window))
