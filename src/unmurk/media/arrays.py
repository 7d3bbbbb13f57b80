"""Arrays and tensors as a clip, and results in the same form."""

import math
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unmurk.errors import UnmurkError
from unmurk.frames import Frame
from unmurk.media.pixels import check_size
from unmurk.media.rgb import fill_rgb, frame_from_rgb
from unmurk.runtime import ahead

_CHANNELS = (1, 3)


class Arrays:
    """R'G'B' or grey: uint8, uint16, or floats in [0, 1].

    A frame is (H, W, C), (C, H, W) or (H, W). Give one frame, a stack of them, or any iterable of them.
    """

    def __init__(self, frames: Any, rate: object, name: str = "frames") -> None:
        if not isinstance(frames, Iterable) or isinstance(frames, str):
            raise UnmurkError(f"{name} must be arrays or tensors, not {type(frames).__name__}")
        if not isinstance(rate, Real) or not 0 < float(rate) < math.inf:
            raise UnmurkError(f"fps must be a number above 0, not {rate!r}")
        self.rate = float(rate)
        self._given = frames if isinstance(frames, np.ndarray | Tensor) else _listed(frames)
        self._items = _split(self._given)
        if not self._items:
            raise UnmurkError(f"{name}: there are none")
        for item in self._items:
            _check(item, self._items[0], name)
        self.size: tuple[int, int] = tuple(_picture(self._items[0]).shape[:2])  # type: ignore[assignment]
        check_size(name, *self.size)

    def __len__(self) -> int:
        return len(self._items)

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        return ahead(map(self._frame, range(len(self))[start:stop]))

    def part(self, span: range) -> Arrays:
        return self if len(span) == len(self) else Arrays(self._items[span.start : span.stop], self.rate)

    def collect(self, frames: Iterable[Frame]) -> Any:
        """As many frames as this clip has, in the form in which it was given."""
        result = [_blank(item) for item in self._items] if isinstance(self._given, list) else _blank(self._given)
        for item, frame in zip(_split(result), frames, strict=True):
            fill_rgb(_picture(item), frame)
        return result

    def _frame(self, number: int) -> Frame:
        period = 1 / (Fraction(self.rate).limit_denominator(1001) or Fraction(self.rate))
        return replace(frame_from_rgb(_picture(self._items[number])), time=number * period, duration=period)


def _listed(frames: Iterable[Any]) -> list[Any]:
    """Copies of what an iterator gives, since a camera's library may fill one buffer again and again."""
    if isinstance(frames, list | tuple):
        return list(frames)
    return [item.clone() if isinstance(item, Tensor) else copy(item) for item in frames]


def _split(frames: Any) -> list[Any]:
    if isinstance(frames, list):
        return frames
    single = frames.ndim < 3 or (frames.ndim == 3 and frames.shape[2] <= 4)
    # Three planes in a tensor are one colour picture, as is the custom in PyTorch.
    single |= isinstance(frames, Tensor) and frames.ndim == 3 and len(frames) in _CHANNELS
    return [frames] if single else list(frames)


def _blank(like: Any) -> Any:
    return torch.empty_like(like) if isinstance(like, Tensor) else np.empty(like.shape, like.dtype)


def _picture(item: Any) -> Tensor:
    """(H, W, C). It shares the item's memory, unless that is read-only or reversed."""
    tensor = item.detach() if isinstance(item, Tensor) else torch.from_numpy(np.require(item, requirements=["C", "W"]))
    if tensor.ndim == 2:
        return tensor[..., None]
    return tensor if tensor.shape[2] in _CHANNELS else tensor.permute(1, 2, 0)


def _check(item: Any, first: Any, name: str) -> None:
    if not isinstance(item, np.ndarray | Tensor):
        raise UnmurkError(f"{name} must be arrays or tensors, not {type(item).__name__}")
    shape, kind = tuple(item.shape), str(item.dtype).removeprefix("torch.")
    if len(shape) != 2 and (len(shape) != 3 or not {shape[0], shape[2]} & set(_CHANNELS)):
        raise UnmurkError(f"{name}: a frame must be (H, W, 3), (3, H, W) or (H, W), not {shape}")
    if (item.shape, item.dtype) != (first.shape, first.dtype):
        raise UnmurkError(f"{name}: {shape} of {kind} follows {tuple(first.shape)} of {first.dtype}")
    if "float" in kind and all(shape):
        # Some overshoot is ordinary; a scale of 0 to 255 or of -1 to 1 is a mistake.
        low, high = (float(value) for value in _picture(item).aminmax())
        if not -0.5 <= low <= high <= 2:
            raise UnmurkError(f"{name}: floats must lie in [0, 1], but these span [{low:.3g}, {high:.3g}]")
    elif "float" not in kind and kind not in ("uint8", "uint16"):
        raise UnmurkError(f"{name} must be uint8, uint16 or floats, not {kind}")
