"""A user's per-frame enhancer."""

from collections.abc import Iterable, Iterator

import torch
from torch import nn

from unmurk.errors import UnmurkError
from unmurk.frames import Frame
from unmurk.plugins import Model
from unmurk.runtime import Runtime
from unmurk.steady.correction import followed_by, identity
from unmurk.steady.moments import Pair
from unmurk.steady.regression import local_affine
from unmurk.steady.resampling import correct_frame, with_rgb


class Enhancer:
    def __init__(self, given: object, runtime: Runtime) -> None:
        self._model, self._runtime = Model(given, "enhancer", runtime), runtime

    def pairs(self, frames: Iterable[Frame]) -> Iterator[Pair]:
        """Each frame enhanced, with the frame itself. Only modules run in parallel: a function may keep state."""
        parallel = isinstance(self._model.function, nn.Module) and self._runtime.device.type == "cpu"
        return self._runtime.map(self._enhance, frames) if parallel else map(self._enhance, frames)

    def _enhance(self, frame: Frame) -> Pair:
        frame = frame.to(self._runtime.device)
        given = frame.rgb(self._model.fixed_size)
        result = self._model(given, channels=3)
        self._check_range(result)
        result = result.clamp(0, 1)
        if given.shape[1:] == frame.size:
            enhanced = with_rgb(frame, result)
        else:  # enlarging a small result would blur the frame, so its gains and offsets are enlarged instead
            slope, offset = local_affine(result - given, given, torch.ones_like(given[:1]))
            enhanced = correct_frame(frame, followed_by(identity(given), slope + 1, offset))
        # A window of these waits in memory, and half floats still resolve 11 bits.
        return frame.with_planes(enhanced.stored_luma.half(), enhanced.stored_chroma.half()), frame

    @staticmethod
    def _check_range(result: torch.Tensor) -> None:
        """Networks overshoot a little, but not as far as a result in [0, 255] or [-1, 1] does."""
        if ((result < -0.25) | (result > 2)).float().mean() > 0.05:
            low, high = result.min().item(), result.max().item()
            raise UnmurkError(f"the enhancer returned values from {low:.3g} to {high:.3g}, where the range is 0 to 1")
