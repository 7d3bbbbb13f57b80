"""Restore frames as they come."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any

from unmurk.engine.restoration import Restoration
from unmurk.errors import UnmurkError
from unmurk.frames import Frame, FrameList
from unmurk.jobs import methods
from unmurk.jobs.colour import as_stored, input_lut
from unmurk.jobs.job import Listener
from unmurk.media.arrays import frames_from
from unmurk.media.orientation import Orientation
from unmurk.runtime import running
from unmurk.settings import Deflicker, Settings
from unmurk.stage import Pixels


def check_streamable(settings: Settings) -> None:
    methods.verb_of(settings)
    input_lut(settings)
    if settings.preset == "paper":
        raise UnmurkError("the paper preset fits a whole shot at once, so it cannot restore a stream")


@contextmanager
def followed(
    frames: Iterator[Frame],
    settings: Settings,
    rate: float,
    listener: Listener,
    turn: Orientation | None = None,
    slack: int = 0,
) -> Iterator[tuple[Restoration, Iterator[Frame]]]:
    """The engine, and what it makes of one frame or more. Players show them with this `turn`."""
    check_streamable(settings)
    frames = _converted(frames, settings)
    clip = FrameList([first := next(frames)], rate)
    if point := settings.white_point:
        if point.is_before(first.time):
            raise UnmurkError("a stream cannot be read back, so white must be at a time after start")
        if not point.is_before(first.time + first.duration):
            listener.say(f"a stream cannot be read ahead, so white holds only from {point.time:g} s on")
    source = settings.source if isinstance(settings, Deflicker) else None
    guide = None if source is not None else methods.open_guide(settings, clip)
    with running(settings, listener.report, listener.say) as runtime:
        engine = Restoration(clip, settings, runtime, guide, live=True, white=point and as_stored(point, turn))
        pixels = _paired(chain(clip.items, frames), None if source is None else _source_frames(source, settings, clip))
        with closing(engine.follow(engine.learn(), pixels, slack)) as restored:
            yield engine, restored


def _source_frames(source: Any, settings: Settings, clip: FrameList) -> Iterator[Frame]:
    if isinstance(source, str | os.PathLike):
        return _converted(methods.open_named(source, settings, clip.rate).frames(), settings)
    return _converted(frames_from(source, clip.rate, "source"), settings)


def _converted(frames: Iterator[Frame], settings: Settings) -> Iterator[Frame]:
    return map(lut.applied, frames) if (lut := input_lut(settings)) else frames


def _paired(frames: Iterable[Frame], sources: Iterator[Frame] | None) -> Iterator[Pixels]:
    for number, frame in enumerate(frames):
        source = None if sources is None else next(sources, None)
        if sources is not None and source is None:
            raise UnmurkError(f"the source ends after {number} frames, and the input goes on")
        yield Pixels(frame, frame, source)
