"""Restore a few seconds as the full run would, show them before and after, and estimate the rest."""

import math
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from unmurk.disk import appearing
from unmurk.errors import UnmurkError, explaining
from unmurk.jobs import methods
from unmurk.jobs.destination import PathLike, Task, beside, check_replaceable, names_folder, stem_of
from unmurk.jobs.glances import glance_at, telling_start
from unmurk.jobs.identity import named_files
from unmurk.jobs.job import Listener
from unmurk.jobs.trial import Trial, try_out
from unmurk.media.footage import Footage
from unmurk.media.pictures import WRITABLE_SUFFIXES
from unmurk.media.reading import for_methods, open_footage
from unmurk.media.simple import VIDEO_SUFFIXES, write_picture, write_video
from unmurk.media.viewing import View, side_by_side
from unmurk.settings import Dark, Excerpt, Output, Settings, Water
from unmurk.stages.grade.lut import Converted, Lut

_SECONDS = 3
# The pixels that are shown and those that the method is given, which bound a preview's time. 1080p has two million.
_LIGHT_WORK, _HEAVY_WORK = (187_000_000, 350_000_000), (34_000_000, 125_000_000)


@dataclass(frozen=True, kw_only=True)
class Preview:
    output: Path
    start: float  # seconds from the input's first frame
    end: float
    frames: int
    estimated_seconds: float  # of the full run
    estimated_bytes: int


def make_preview(
    path: Path, output: PathLike | None, settings: Settings, options: Output, excerpt: Excerpt, listener: Listener
) -> Preview:
    footage = open_footage(path, rate=options.fps, threads=settings.threads or 0)
    clip = for_methods(footage.between(*options.span))
    target = _target(path, output, still=len(clip) == 1)
    with explaining("write", target):
        check_replaceable(target, [path, *named_files(settings).values()], overwrite=options.overwrite)
        if output is not None and names_folder(output):
            target.parent.mkdir(parents=True, exist_ok=True)
    fitted, shown = choose_frames(clip, settings, excerpt)
    trial = write_comparison(clip, fitted, shown, settings, options, target, listener)
    if clip.cut_short or clip.holes or clip.lost:
        listener.say("it is cut short or damaged: a run restores what can be read")
    start, end = (round(float(clip.time(number) - clip.time(0)), 3) for number in (shown.start, shown.stop))
    return Preview(
        output=target,
        start=start,
        end=end,
        frames=len(shown),
        estimated_seconds=round(trial.seconds, 1),
        estimated_bytes=trial.bytes,
    )


def write_comparison(
    clip: Footage,
    fitted: range,
    shown: range,
    settings: Settings,
    options: Output,
    target: Path,
    listener: Listener,
    lut: Lut | None = None,
) -> Trial:
    """The frames `shown`, before on the left and after on the right. Those before go through `lut`."""
    with explaining("write", target), appearing(target) as draft, tempfile.TemporaryDirectory() as folder:
        draft.touch()  # a place that cannot be written is refused before the work
        trial = try_out(clip, fitted, shown, settings, options, Path(folder), listener)
        given = View.of(clip.part(shown))
        sides = Converted(given, lut) if lut else given, replace(View.of(trial.result), size=given.size)
        suffix = target.suffix.lower()
        if suffix in WRITABLE_SUFFIXES:
            middle = len(shown) // 2
            write_picture(draft, side_by_side(*(next(side.frames(middle, middle + 1)) for side in sides)), suffix)
        else:
            pairs = map(side_by_side, *(side.frames() for side in sides), strict=False)
            write_video(draft, pairs, clip.nominal_rate, Output(crf=16), suffix)
    return trial


def write_frame(clip: Footage, at: float, settings: Settings, target: Path, listener: Listener) -> None:
    """The frame at a time, as a preview from there shows it, but with no loss to a codec."""
    fitted, shown = choose_frames(clip, settings, Excerpt(at=at))
    with explaining("write", target), appearing(target) as draft, tempfile.TemporaryDirectory() as folder:
        trial = try_out(clip, fitted, shown[:1], settings, Output(codec="ffv1"), Path(folder), listener)
        write_picture(draft, replace(View.of(trial.result), size=View.of(clip).size).frame(0), target.suffix)


def _target(path: Path, output: PathLike | None, *, still: bool) -> Path:
    if output is None or names_folder(output):
        # The mark keeps a batch from taking the preview for an input.
        place = Task(path, beside(path) if output is None else Path(output), f"{stem_of(path)[:200]}.preview")
        return place.output(".png" if still else ".mp4")
    if Path(output).suffix.lower() not in (suffixes := (*VIDEO_SUFFIXES, *WRITABLE_SUFFIXES)):
        raise UnmurkError(f"cannot write a preview as {Path(output).suffix}: use {', '.join(suffixes)}")
    return Path(output)


def denoises(settings: Settings) -> bool:
    return isinstance(settings, Dark) or (isinstance(settings, Water) and settings.denoise)


def choose_frames(clip: Footage, settings: Settings, excerpt: Excerpt) -> tuple[range, range]:
    """The file's frames that the method is given, and those among them that are shown."""
    verb = methods.verb_of(settings)
    heavy = settings.preset in ("best", "paper") or (settings.preset != "fast" and denoises(settings))
    most_shown, most_fitted = (pixels // math.prod(clip.size) for pixels in (_HEAVY_WORK if heavy else _LIGHT_WORK))
    count = math.ceil((excerpt.seconds or _SECONDS) * clip.rate - 0.01)
    if not excerpt.seconds:
        count = min(count, max(8, most_shown))
    around = max(count + 16, most_fitted)
    lead = (around - count) // 2
    if excerpt.at is not None:
        first = clip.between(excerpt.start, math.inf).span.start - clip.span.start
        if first not in range(len(clip)):
            raise UnmurkError(f"at ({excerpt.at}) must lie between start and end")
    else:
        # A little past the place, which is often a key frame: the method then reads nothing from before that.
        first = min(telling_start(glance_at(clip), verb) + min(lead, count // 2), max(0, len(clip) - count))
    begin = max(0, min(first - lead, len(clip) - around))
    return clip.span[begin : begin + around], clip.span[first : first + count]
