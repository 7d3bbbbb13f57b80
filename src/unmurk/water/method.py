"""Water: an enhancer, made steady by WaterWave."""

from collections.abc import Iterator
from functools import partial

from unmurk.frames import Clip, Frame
from unmurk.method import Fit
from unmurk.runtime import Runtime
from unmurk.settings import Water
from unmurk.steady.moments import Pair
from unmurk.steady.pipeline import Pipeline
from unmurk.water import builtin
from unmurk.water.enhancer import Enhancer


class WaterMethod:
    def __init__(self, clip: Clip, settings: Water, runtime: Runtime, look_from: Clip | None = None) -> None:
        self._clip, self._look_from, self._settings, self._runtime = clip, look_from, settings, runtime
        self._enhancer = None if settings.enhancer is None else Enhancer(settings.enhancer, runtime)
        history = builtin.HISTORY if self._enhancer is None and look_from is None else 0
        self._pipeline = Pipeline(clip, self._read, "input" if self._enhancer else "none", settings, runtime, history)
        self.cuts = self._pipeline.cuts
        self.segment_length = self._pipeline.segment_length

    def fit(self) -> Fit:
        if self._look_from is None:
            return {}
        return {"look": builtin.fit_fixed_look(self._look_from, self._runtime).cpu()}

    def restore(self, fit: Fit, start: int, stop: int) -> Iterator[Frame]:
        if self._settings.strength == 0:
            return self._clip.frames(start, stop)
        if self._enhancer:
            return self._pipeline.run(start, stop)
        look = fit["look"].to(self._runtime.device) if "look" in fit else None
        return self._pipeline.run(start, stop, look=partial(builtin.enhance, fixed_look=look))

    def _read(self, start: int, stop: int) -> Iterator[Pair]:
        frames = self._clip.frames(start, stop)
        return self._enhancer.pairs(frames) if self._enhancer else ((frame, None) for frame in frames)
