"""From settings to their method, and to the other clips that they name."""

import math
import os
from dataclasses import replace
from pathlib import Path

from unmurk.engine.restoration import Restoration
from unmurk.engine.white import Spot
from unmurk.errors import UnmurkError
from unmurk.frames import Clip
from unmurk.jobs.colour import as_stored, converted, footage_of, frame_at
from unmurk.media.arrays import Arrays
from unmurk.media.footage import Footage
from unmurk.media.reading import for_methods, open_footage
from unmurk.runtime import Runtime
from unmurk.settings import VERBS, Deflicker, Settings, WhitePoint


def create_method(clip: Clip, settings: Settings, runtime: Runtime, guide: Clip | None) -> Restoration:
    spot = locate_white(clip, settings)
    white: Spot | WhitePoint | None = spot
    if spot and settings.preset == "paper":  # whose fit takes too long to be made twice
        if spot.number - spot.first not in range(len(clip)):
            raise UnmurkError("with the paper preset, white must be at a time in the part that is restored")
        white = replace(spot.point, time=float(next(spot.file.frames(spot.number, spot.number + 1)).time))
    return Restoration(converted(clip, settings), settings, runtime, guide, white=white)


def locate_white(clip: Clip, settings: Settings) -> Spot | None:
    """A file's frames must have been listed as far as the white point."""
    if not (point := settings.white_point):
        return None
    if (footage := footage_of(clip)) is None:
        assert isinstance(clip, Arrays)
        return Spot(
            point, frame_at("white's time", point.time, clip), converted(clip, settings), _source(settings, clip), 0
        )
    file, point = footage.part(range(len(footage.ticks) - 1)), as_stored(point, footage.pixels.orientation)
    return Spot(
        point,
        frame_at("white's time", point.time, file),
        converted(file, settings),
        _source(settings, file),
        footage.span.start,
    )


def _source(settings: Settings, clip: Clip) -> Clip | None:
    return open_guide(settings, clip) if has_source(settings) else None


def needed_until(settings: Settings, end: float) -> float:
    """How many seconds of a file must be listed, to restore it up to `end`."""
    if has_source(settings):  # which is matched frame by frame, so both must be counted to the end
        return math.inf
    return max(end, point.time + 1) if (point := settings.white_point) else end


def verb_of(settings: Settings) -> str:
    for verb, kind in VERBS.items():
        if isinstance(settings, kind):
            return verb
    raise UnmurkError(f"settings must be Dark(), Water() or Deflicker(), not {settings!r}")


def has_source(settings: Settings) -> bool:
    return isinstance(settings, Deflicker) and settings.source is not None


def open_named(path: str | os.PathLike[str], settings: Settings, rate: float) -> Footage:
    """A clip that a setting names, in the light that stages expect."""
    return for_methods(open_footage(Path(path), rate=rate, threads=settings.threads or 0))


def open_guide(settings: Settings, clip: Clip) -> Clip | None:
    """Water's `look_from`, or the frames of Deflicker's `source` that match the clip's."""
    name = "source" if isinstance(settings, Deflicker) else "look_from"
    if (given := getattr(settings, name, None)) is None:
        return None
    guide: Footage | Arrays
    if isinstance(given, str | os.PathLike):
        guide = open_named(given, settings, clip.rate)
    else:
        guide = Arrays(given, clip.rate, name)
    if name == "source":
        whole, span = (len(clip.ticks) - 1, clip.span) if isinstance(clip, Footage) else (len(clip), range(len(clip)))
        if len(guide) != whole:
            raise UnmurkError(f"the source has {len(guide)} frames but the input has {whole}; they must be the same")
        guide = guide.part(span)
        if isinstance(guide, Footage) and isinstance(clip, Footage):
            guide = guide.stored_as(clip.pixels)
    return converted(guide, settings)
