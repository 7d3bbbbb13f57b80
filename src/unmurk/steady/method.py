"""Deflicker: WaterWave on frames that were processed one by one, or that flicker by themselves."""

from collections.abc import Iterator

from unmurk.errors import UnmurkError
from unmurk.frames import Clip, Frame
from unmurk.method import Fit
from unmurk.runtime import Runtime
from unmurk.settings import Deflicker
from unmurk.steady.moments import Pair
from unmurk.steady.pipeline import Pipeline, Work


class DeflickerMethod:
    def __init__(self, clip: Clip, settings: Deflicker, runtime: Runtime, source: Clip | None = None) -> None:
        if source is not None and len(source) != len(clip):
            raise UnmurkError(f"the source has {len(source)} frames and the input {len(clip)}: they must be as long")
        self._clip, self._source = clip, source
        self._pipeline = Pipeline(clip, settings, runtime)
        self.cuts = self._pipeline.cuts
        self.segment_length = self._pipeline.segment_length

    def fit(self) -> Fit:
        """Nothing is shared: each window has its own flicker, and is fitted by itself."""
        self._pipeline.check_memory()
        return {}

    def restore(self, fit: Fit, start: int, stop: int) -> Iterator[Frame]:
        return self._pipeline.run(Work(self._read, "none" if self._source is None else "guide"), start, stop)

    def _read(self, start: int, stop: int) -> Iterator[Pair]:
        if self._source is None:
            return ((frame, None) for frame in self._clip.frames(start, stop))
        return zip(self._clip.frames(start, stop), self._source.frames(start, stop), strict=False)
