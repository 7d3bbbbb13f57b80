"""From settings to their method, and to the other clips that they name."""

import os
from pathlib import Path

from unmurk.engine.restoration import Restoration
from unmurk.errors import UnmurkError
from unmurk.frames import Clip
from unmurk.media.arrays import Arrays
from unmurk.media.footage import Footage
from unmurk.media.reading import for_methods, open_footage
from unmurk.runtime import Runtime
from unmurk.settings import VERBS, Deflicker, Settings


def create_method(clip: Clip, settings: Settings, runtime: Runtime, guide: Clip | None) -> Restoration:
    return Restoration(clip, settings, runtime, guide)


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
    return guide
