"""The dark method, whichever the preset."""

from collections.abc import Iterator

from unmurk.dark.streaming import StreamingMethod
from unmurk.frames import Clip, Frame
from unmurk.method import Fit, Method
from unmurk.runtime import Runtime
from unmurk.settings import Dark


class DarkMethod:
    def __init__(self, clip: Clip, settings: Dark, runtime: Runtime, brighten: bool = True) -> None:
        """Without `brighten` it only denoises."""
        self._clip, self._strength = clip, settings.strength
        self._method: Method
        if settings.preset == "paper":
            from unmurk.dark.paper import PaperMethod  # scikit-image is slow to import

            self._method = PaperMethod(clip, settings, runtime)
        else:
            self._method = StreamingMethod(clip, settings, runtime, brighten)
        self.segment_length = self._method.segment_length

    def fit(self) -> Fit:
        return self._method.fit() if self._strength else {}

    def restore(self, fit: Fit, start: int, stop: int) -> Iterator[Frame]:
        if not self._strength:
            return self._clip.frames(start, stop)
        restored = self._method.restore(fit, start, stop)
        return (
            restored
            if self._strength == 1
            else map(self._weakened, self._clip.frames(start, stop), restored, strict=False)
        )

    def _weakened(self, given: Frame, restored: Frame) -> Frame:
        given = given.to(restored.stored_luma.device)
        luma, chroma = given.luma(), given.chroma()
        return given.with_planes(
            luma.lerp_(restored.luma(), self._strength), chroma.lerp_(restored.chroma(), self._strength)
        )
