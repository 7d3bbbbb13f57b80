"""Water: an enhancer, made steady by WaterWave."""

from collections.abc import Callable, Iterator
from functools import partial

from unmurk.frames import Clip, Frame
from unmurk.method import Fit, Method
from unmurk.runtime import Runtime
from unmurk.settings import Dark, Water
from unmurk.steady.moments import Pair
from unmurk.steady.pipeline import Pipeline, Work
from unmurk.water import builtin
from unmurk.water.enhancer import Enhancer

_LOOK = "water.look"


class WaterMethod:
    def __init__(self, clip: Clip, settings: Water, runtime: Runtime, look_from: Clip | None = None) -> None:
        self._clip, self._look_from, self._runtime = clip, look_from, runtime
        self._enhancer = None if settings.enhancer is None else Enhancer(settings.enhancer, runtime)
        self._denoiser = _denoiser(clip, settings, runtime) if settings.denoise else None
        self._pipeline = Pipeline(clip, settings, runtime)
        self.cuts = self._pipeline.cuts
        self.segment_length = (self._denoiser or self._pipeline).segment_length

    def fit(self) -> Fit:
        """The denoiser and the fixed look, if they are asked for. Each window is otherwise fitted by itself."""
        self._pipeline.check_memory()
        fit = self._denoiser.fit() if self._denoiser else {}
        if self._look_from is not None:
            fit[_LOOK] = builtin.fit_fixed_look(self._look_from, self._runtime).cpu()
        return fit

    def restore(self, fit: Fit, start: int, stop: int) -> Iterator[Frame]:
        read = partial(self._pairs, self._clip.frames)
        denoised = partial(self._pairs, partial(self._denoiser.restore, fit)) if self._denoiser else None
        if self._enhancer:
            return self._pipeline.run(Work(read, "input", denoised=denoised), start, stop)
        fixed = fit[_LOOK].to(self._runtime.device) if _LOOK in fit else None
        look, history = partial(builtin.enhance, fixed_look=fixed), builtin.HISTORY if fixed is None else 0
        return self._pipeline.run(Work(read, "none", look, history, denoised), start, stop)

    def _pairs(self, read: Callable[[int, int], Iterator[Frame]], start: int, stop: int) -> Iterator[Pair]:
        frames = read(start, stop)
        return self._enhancer.pairs(frames) if self._enhancer else ((frame, None) for frame in frames)


def _denoiser(clip: Clip, settings: Water, runtime: Runtime) -> Method:
    from unmurk.dark.method import DarkMethod  # only the runs that use it pay for the import

    # Denoising is no part of the underwater paper.
    preset = "best" if settings.preset == "paper" else settings.preset
    return DarkMethod(clip, Dark(preset=preset, strength=settings.strength), runtime, brighten=False)
