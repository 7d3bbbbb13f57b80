"""The calls that do a whole job."""

import logging
import warnings
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, overload

from numpy.typing import NDArray

from unmurk.errors import DamageWarning, UnmurkError
from unmurk.frames import Frame
from unmurk.jobs import methods
from unmurk.jobs.destination import PathLike, Task
from unmurk.jobs.job import Listener
from unmurk.jobs.record import Record
from unmurk.jobs.run import RESTORING, run_task
from unmurk.jobs.streaming import check_streamable, followed
from unmurk.media.arrays import Arrays, checked_rate, frames_from, item_like
from unmurk.runtime import Report, ahead, running
from unmurk.settings import Output, Settings

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["Record", "restore", "restore_frames", "stream"]
_say = logging.getLogger("unmurk").info


def restore(
    input: PathLike,
    output: PathLike | None,
    settings: Settings,
    options: Output | None = None,
    *,
    progress: Report = lambda *_: None,
) -> Record:
    """Restore a video, a still or a folder of frames, as the command does.

    `output` is a file, a folder, or None for a name beside the input. `progress` is called with the stage, the work
    done, its total and their unit. Raises `UnmurkError`; warns with `DamageWarning` if only a part could be read.
    """
    methods.verb_of(settings)
    record = run_task(Task.single(input, output), settings, options or Output(), Listener(progress, _say))
    if record.problem:
        warnings.warn(record.problem, DamageWarning, stacklevel=2)
    return record


@overload
def restore_frames[Array: (NDArray[Any], Tensor)](  # type: ignore[overload-overlap]  # an array is an iterable of arrays too
    frames: Array, settings: Settings, *, fps: float = ..., progress: Report = ...
) -> Array: ...
@overload
def restore_frames[Array: (NDArray[Any], Tensor)](
    frames: Iterable[Array], settings: Settings, *, fps: float = ..., progress: Report = ...
) -> list[Array]: ...
def restore_frames(
    frames: Any, settings: Settings, *, fps: float = Output.fps, progress: Report = lambda *_: None
) -> Any:
    """Restore frames in memory, and return new ones of the same kind, shape, type and device.

    Frames are gamma-encoded RGB or grey, as uint8, uint16 or floats in [0, 1], and shaped (H, W, C), (C, H, W) or
    (H, W). Give one frame, a stack of them, or an iterable, which comes back as a list.
    """
    methods.verb_of(settings)
    clip = Arrays(frames, fps)
    with running(settings, progress, _say) as runtime:
        method = methods.create_method(clip, settings, runtime, methods.open_guide(settings, clip))
        frames = method.restore_all(method.learn())

        def restored() -> Iterator[Frame]:
            for number, frame in enumerate(frames, 1):
                progress(RESTORING, number, len(clip), "frames")
                yield frame

        return clip.collect(ahead(restored()))


def stream[Array: (NDArray[Any], Tensor)](
    frames: Iterable[Array], settings: Settings, *, fps: float = Output.fps
) -> Generator[Array]:
    """Restore frames as they come, and yield new ones of the same kind, shape, type and device.

    Each is as `restore_frames` takes it, and the iterable may be endless. It is read at most 8 frames ahead.
    """
    check_streamable(settings)
    return _streamed(frames, settings, checked_rate(fps))


def _streamed(items: Any, settings: Settings, rate: float) -> Generator[Any]:
    if not isinstance(items, Iterable) or isinstance(items, str):
        raise UnmurkError(f"frames must be arrays or tensors, not {type(items).__name__}")
    rest = iter(items)
    if (like := next(rest, rest)) is rest:
        return
    frames = frames_from(chain([like], rest), rate, "frames")
    with followed(frames, settings, rate, Listener(say=_say)) as (_, restored):
        for frame in restored:
            yield item_like(like, frame)
