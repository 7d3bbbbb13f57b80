"""Write the best still of a moment, or of each stretch of a clip."""

import logging
import math
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unmurk.engine.stills import Stills, reach_of, sharpest
from unmurk.errors import UnmurkError, explaining
from unmurk.frames import Frame
from unmurk.jobs import methods
from unmurk.jobs.colour import converted
from unmurk.jobs.destination import PathLike, Task, beside, check_replaceable, names_folder, stem_of
from unmurk.jobs.glances import glance_at, only_graded, suggest
from unmurk.jobs.identity import identify, resolved, with_evidence
from unmurk.jobs.job import Listener
from unmurk.jobs.record import Record
from unmurk.media.footage import Footage
from unmurk.media.formats import choose_writer
from unmurk.media.pixels import MOST_PIXELS
from unmurk.media.reading import for_methods, open_footage
from unmurk.runtime import running
from unmurk.settings import COLOUR_CONTROLS, VERBS, Dark, Deflicker, Output, Settings, Still, Water
from unmurk.stages.stacking.tracking import Region

_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg")
_MARGIN = 20  # seconds that are read past the moment, which hold the frames that are stacked at any usual rate


def still(
    input: PathLike, output: PathLike | None = None, settings: Dark | Water | None = None, **options: Any
) -> list[Record]:
    """Stack the frames around a moment into one picture, as `unmurk still` does, and return a record for each picture.

    `options` are the command's: `at`, `every`, `region`, `zoom`, `look`, `format` and `overwrite`. `settings` give the
    picture its light and colour; without them the clip decides.
    """
    if not isinstance(settings, Dark | Water | None):
        raise UnmurkError(f"a still's settings must be Dark(), Water() or None, not {settings!r}")
    return list(
        make_stills(Path(input), output, settings, Still(**options), Listener(say=logging.getLogger("unmurk").info))
    )


def make_stills(
    path: Path, output: PathLike | None, settings: Settings | None, wanted: Still, listener: Listener
) -> Iterator[Record]:
    if (
        output is not None
        and not names_folder(output)
        and (wanted.every or Path(output).suffix.lower() not in _SUFFIXES)
    ):
        raise UnmurkError(
            "every writes into a folder" if wanted.every else f"a still is written as {', '.join(_SUFFIXES)}"
        )
    if settings is None or wanted.look == "plain" or isinstance(settings, Deflicker):
        # Stacking leaves no flicker, so all that deflicker's settings hold for a still is their colour controls.
        wanted = replace(wanted, look="plain") if settings else wanted
        settings = Settings(**{name: getattr(settings or Settings, name) for name in COLOUR_CONTROLS})
    if settings.white and "@" not in settings.white:
        settings = replace(settings, white=f"{settings.white}@{wanted.time:f}")
    footage = open_footage(
        path, until=methods.needed_until(settings, math.inf if wanted.every else wanted.time + _MARGIN)
    )
    moments = _stretches(footage, wanted.every) if wanted.every else [footage.between(wanted.time, math.inf).span[:1]]
    reach = reach_of(footage.size)
    clip = for_methods(footage.part(footage.span[max(0, moments[0].start - reach) : moments[-1].stop + reach]))
    region = _stored_region(wanted, clip)
    seen, white = converted(clip, settings), methods.locate_white(clip, settings)
    if type(settings) is Settings:
        verb = wanted.look
        if verb == "auto":
            found = suggest(glance_at(seen))
            verb = found.verb if found.verb in ("dark", "water") else "plain"  # type: ignore[assignment]
            listener.say(f"{verb}: {found.reason}")
        plain = only_graded(settings) if settings.has_colour_controls else None
        settings = VERBS[verb](**vars(settings)) if verb in VERBS else plain
    options = Output(overwrite=wanted.overwrite)
    with running(settings or Dark(), listener.report, listener.say) as runtime:
        stills = Stills(seen, settings, runtime, methods.open_guide(settings, clip) if settings else None, white)
        for done, moment in enumerate(moments):
            began, span = time.perf_counter(), range(moment.start - clip.span.start, moment.stop - clip.span.start)
            number = sharpest(clip, span) if len(span) > 1 else span.start
            target = _target(path, output, float(clip.time(clip.span[number]) - clip.time(0)), wanted.format)
            with explaining("write", target):
                check_replaceable(target, [path], overwrite=wanted.overwrite)
                target.parent.mkdir(parents=True, exist_ok=True)
            made = stills.at(number, region, wanted.zoom, clip.span.start)
            stacked = {name: one for name, one in made.evidence["stacked"].items() if name != "frames"}
            stamp = identify(path, settings or Dark(), options).stamp
            _write(made.frame, clip, target, with_evidence(stamp, made.evidence | {"stacked": stacked}))
            listener.report("stills", done + 1, len(moments), "frames")
            damaged = (clip.lost | clip.flawed) & set(made.evidence["stacked"]["frames"])
            yield Record(
                status="partial" if damaged else "restored",
                input=path,
                output=target,
                problem=f"{path} is damaged: {len(damaged)} of the frames in {target.name} have errors"
                if damaged
                else None,
                verb="still",
                settings=(resolved(settings, options) if settings else {})
                | vars(wanted)
                | {"look": methods.verb_of(settings) if isinstance(settings, Dark | Water) else "plain"},
                device=runtime.device_name,
                frames=1,
                evidence=made.evidence,
                timings={"total": round(time.perf_counter() - began, 3)},
            )


def _stretches(footage: Footage, seconds: float) -> list[range]:
    times = (footage.ticks[:-1] - footage.ticks[0]) * float(footage.time_base) + 0.0005
    starts = np.unique(times // seconds, return_index=True)[1].tolist()
    return [range(start, stop) for start, stop in zip(starts, [*starts[1:], len(times)], strict=True)]


def _stored_region(wanted: Still, clip: Footage) -> Region | None:
    """The region is given on the picture as players show it, and frames are stacked as they are stored."""
    turn = clip.pixels.orientation
    height, width = turn.turn_size(clip.size) if turn else clip.size
    x, y, wide, high = wanted.box or (0, 0, width, height)
    if x + wide > width or y + high > height:
        raise UnmurkError(
            f"the region {x},{y},{wide},{high} does not lie within the picture, which is {width}x{height}"
        )
    if wide * high * wanted.zoom**2 > MOST_PIXELS // 4:
        raise UnmurkError(f"{wide}x{high} is too large to zoom {wanted.zoom} times: choose a smaller region")
    if turn:
        x, y = width - x - wide if turn.mirror else x, height - y - high if turn.flip else y
        x, y, wide, high = (y, x, high, wide) if turn.transpose else (x, y, wide, high)
    return Region(x, y, wide, high) if wanted.box else None


def _target(path: Path, output: PathLike | None, seconds: float, kind: str) -> Path:
    if output is not None and not names_folder(output):
        return Path(output)
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    stem = f"{stem_of(path)[:200]}.{minutes // 60}h{minutes % 60:02}m{milliseconds / 1000:06.3f}s"
    return Task(path, beside(path) if output is None else Path(output), stem).output(f".{kind}")


def _write(frame: Frame, clip: Footage, target: Path, stamp: str) -> None:
    """Through the writer of a clip's frames, which turns it upright and gives it its depth and tags."""
    number = clip.span.start
    writer = choose_writer(clip.part(clip.span[:1]), target.suffix.lower(), Output(), 1, stamp)
    with explaining("write", target), tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as folder:
        writer.write_segment([(number, frame)], Path(folder), "still")
        writer.finish(Path(folder), ["still"], [number]).replace(target)
