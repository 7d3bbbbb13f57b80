"""Arrays and tensors as a clip, and results in the same form."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmurk.errors import UnmurkError
from unmurk.frames import Frame
from unmurk.media.pixels import check_size
from unmurk.media.rgb import fill_rgb, frame_from_rgb

_CHANNELS = (1, 3)


class Arrays:
    """R'G'B' or grey: uint8, uint16, or floats in [0, 1].

    A frame is (H, W, C), (C, H, W) or (H, W). Give one frame, a stack of them, or any iterable of them.
    """

    def __init__(self, frames: Any, rate: float, name: str = "frames") -> None:
        if not isinstance(frames, Iterable) or isinstance(frames, str):
            raise UnmurkError(f"{name} must be arrays or tensors, not {type(frames).__name__}")
        self.rate = checked_rate(rate)
        if _is_array(frames) or isinstance(frames, list | tuple):
            self._given = frames if _is_array(frames) else list(frames)
        else:  # a camera's library may fill one buffer again and again
            self._given = [_copy(item) for item in frames]
        self._items = _split(self._given)
        if not self._items:
            raise UnmurkError(f"{name}: there are none")
        for item in self._items:
            check_frame(item, self._items[0], name)
        self.size: tuple[int, int] = tuple(_picture(self._items[0]).shape[:2])
        check_size(name, *self.size)

    def __len__(self) -> int:
        return len(self._items)

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        return (frame_of(self._items[number], number, self.rate) for number in range(len(self))[start:stop])

    def key_frames(self) -> Sequence[int]:
        return range(len(self))

    def part(self, span: range) -> Arrays:
        return self if len(span) == len(self) else Arrays(self._items[span.start : span.stop], self.rate)

    def collect(self, frames: Iterable[Frame]) -> Any:
        """As many frames as this clip has, in the form in which it was given."""
        if isinstance(self._given, list):
            return [item_like(item, frame) for item, frame in zip(self._given, frames, strict=True)]
        result = _blank(self._given)
        for item, frame in zip([result] if result.shape == self._items[0].shape else result, frames, strict=True):
            fill_rgb(_picture(item), frame)
        return _of_kind(self._given, result)


def checked_rate(rate: object) -> float:
    if isinstance(rate, bool) or not isinstance(rate, Real) or not 0 < float(rate) < math.inf:
        raise UnmurkError(f"fps must be a finite number above 0, not {rate!r}")
    return float(rate)


def frame_of(item: Any, number: int, rate: float) -> Frame:
    """A checked item as the `number`th frame. It shares no memory with the item."""
    period = 1 / (Fraction(rate).limit_denominator(1001) or Fraction(rate))
    picture = _picture(item)
    frame = frame_from_rgb(picture.copy() if picture.shape[2] == 1 else picture)
    return replace(frame, time=number * period, duration=period)


def frames_from(items: Any, rate: float, name: str) -> Iterator[Frame]:
    """Each item of an iterable, checked and copied as it comes."""
    if not isinstance(items, Iterable) or isinstance(items, str):
        raise UnmurkError(f"{name} must be arrays or tensors, not {type(items).__name__}")
    first = None
    for number, item in enumerate(items):
        check_frame(item, first := item if first is None else first, name)
        check_size(name, *_picture(item).shape[:2])
        yield frame_of(item, number, rate)


def item_like(item: Any, frame: Frame) -> Any:
    """A frame in the kind, shape and type of `item`, and on its device."""
    fill_rgb(_picture(result := _blank(item)), frame)
    return _of_kind(item, result)


def _is_tensor(item: object) -> bool:
    """Without importing PyTorch: a caller that has tensors has done that."""
    return "torch" in sys.modules and isinstance(item, sys.modules["torch"].Tensor)


def _is_array(item: object) -> bool:
    return isinstance(item, np.ndarray) or _is_tensor(item)


def _copy(item: Any) -> Any:
    return item.detach().clone() if _is_tensor(item) else item.copy() if _is_array(item) else item


def _split(frames: Any) -> list[Any]:
    if isinstance(frames, list):
        return frames
    single = frames.ndim < 3 or (frames.ndim == 3 and frames.shape[2] <= 4)
    # Three planes in a tensor are one colour picture, as is the custom in PyTorch.
    single |= _is_tensor(frames) and frames.ndim == 3 and len(frames) in _CHANNELS
    return [frames] if single else list(frames)


def _blank(like: Any) -> NDArray[Any]:
    return np.empty(like.shape, _as_array(like[:0]).dtype)


def _of_kind(like: Any, result: NDArray[Any]) -> Any:
    return sys.modules["torch"].from_numpy(result).to(like.device, like.dtype) if _is_tensor(like) else result


def _as_array(item: Any) -> NDArray[Any]:
    # NumPy has no bfloat16.
    return np.asarray(
        (item.float() if item.is_floating_point() else item).numpy(force=True) if _is_tensor(item) else item
    )


def _picture(item: Any) -> NDArray[Any]:
    """(H, W, C). It shares an array's memory."""
    array = _as_array(item)
    if array.ndim == 2:
        return array[..., None]
    return array if array.shape[2] in _CHANNELS else array.transpose(1, 2, 0)


def check_frame(item: Any, first: Any, name: str) -> None:
    if not _is_array(item):
        raise UnmurkError(f"{name} must be arrays or tensors, not {type(item).__name__}")
    shape, kind = tuple(item.shape), str(item.dtype).removeprefix("torch.")
    if len(shape) != 2 and (len(shape) != 3 or not {shape[0], shape[2]} & set(_CHANNELS)):
        raise UnmurkError(f"{name}: a frame must be (H, W, 3), (3, H, W) or (H, W), not {shape}")
    if (item.shape, item.dtype) != (first.shape, first.dtype):
        raise UnmurkError(f"{name}: {shape} of {kind} follows {tuple(first.shape)} of {first.dtype}")
    if "float" in kind and all(shape):
        # Some overshoot is ordinary; a scale of 0 to 255 or of -1 to 1 is a mistake.
        low, high = (float(end(_as_array(item))) for end in (np.min, np.max))
        if not -0.5 <= low <= high <= 2:
            raise UnmurkError(f"{name}: floats must lie in [0, 1], but these span [{low:.3g}, {high:.3g}]")
    elif "float" not in kind and kind not in ("uint8", "uint16"):
        raise UnmurkError(f"{name} must be uint8, uint16 or floats, not {kind}")
