"""Export what a verb does to a clip's colours as a LUT."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unmurk import __version__
from unmurk.disk import appearing
from unmurk.errors import UnmurkError, explaining
from unmurk.frames import Frame
from unmurk.jobs import methods
from unmurk.jobs.colour import frame_at
from unmurk.jobs.destination import PathLike, Task, beside, check_replaceable, names_folder, stem_of
from unmurk.jobs.identity import named_files
from unmurk.jobs.job import Listener
from unmurk.kernels.compiling import Floats
from unmurk.media.footage import Footage
from unmurk.media.reading import for_methods, open_footage
from unmurk.runtime import running
from unmurk.sampling import proxy_size, spread
from unmurk.settings import Dark, Output, Settings, Water
from unmurk.settings.times import in_seconds
from unmurk.stages.grade.cube import cube_text
from unmurk.stages.grade.fitting import fit_table
from unmurk.stages.grade.lut import Lut

_FRAMES, _PLACES = 24, 8  # that are compared: of a short clip, and of a long one, where each has its own margins
_SHORT = 1000  # frames, which take no longer to restore whole
_COLOURS = 300_000
_FIT_PIXELS = 270 * 480  # noise averages out at this size; it would flatten the fit


@dataclass(frozen=True)
class FittedLut:
    text: str  # of the .cube file
    psnr: float  # dB, in R'G'B' at full size, of the input through the LUT against the restored frames
    frames: int  # that were compared
    output: Path | None = None


def lut(
    input: PathLike,
    output: PathLike | None,
    settings: Settings,
    options: Output | None = None,
    *,
    at: float | str | None = None,
) -> FittedLut:
    """Write the nearest LUT to what `restore` does to a clip, or to its moment `at`, as `unmurk lut` does."""
    listener = Listener(say=logging.getLogger("unmurk").info)
    return export_lut(Path(input), output, settings, options or Output(), at, listener)


def export_lut(
    path: Path, output: PathLike | None, settings: Settings, options: Output, at: float | str | None, listener: Listener
) -> FittedLut:
    if output is None or names_folder(output):
        target = Task(path, beside(path) if output is None else Path(output), stem_of(path)).output(".cube")
    elif (target := Path(output)).suffix.lower() != ".cube":
        raise UnmurkError(f"a LUT is written as .cube, not {target.suffix}")
    with explaining("write", target):
        check_replaceable(target, [path, *named_files(settings).values()], overwrite=options.overwrite)
        if output is not None and names_folder(output):
            target.parent.mkdir(parents=True, exist_ok=True)
        with appearing(target) as draft:
            draft.touch()  # a place that cannot be written is refused before the work
            fitted = fit_lut(path, settings, options, at, listener)
            draft.write_text(fitted.text, "ascii", newline="\n")
    return FittedLut(fitted.text, fitted.psnr, fitted.frames, target)


def fit_lut(path: Path, settings: Settings, options: Output, at: float | str | None, listener: Listener) -> FittedLut:
    """It takes the file's own colours to the result's, so it holds the input LUT and the grade too."""
    verb, time = methods.verb_of(settings), None if at is None else in_seconds("at", at)
    footage = open_footage(path, rate=options.fps, threads=settings.threads or 0)
    stored = footage.between(*options.span)
    if time is not None:
        numbers = [frame_at("at", time, footage) - stored.span.start]
        if numbers[0] not in range(len(stored)):
            raise UnmurkError(f"at ({at}) must lie between start and end")
    else:
        numbers = spread(len(stored), _FRAMES if len(stored) <= _SHORT else _PLACES)
    random, smooth, sharp = np.random.default_rng(settings.seed), list[Floats](), list[Floats]()
    for done, pair in enumerate(_pairs(stored, numbers, settings, listener), 1):
        for found, size in (smooth, proxy_size(stored.size, _FIT_PIXELS)), (sharp, stored.size):
            found.append(_colours(pair, size, random.integers(math.prod(size), size=_COLOURS // len(numbers))))
        listener.report("comparing", done, len(numbers), "frames")
    if stored.cut_short or stored.holes or stored.lost:
        listener.say("it is cut short or damaged: the LUT is of what can be read")
    table, (before, after) = fit_table(*np.concatenate(smooth, -1)), np.concatenate(sharp, -1)
    psnr = -10 * math.log10(np.square(Lut.of(table)(before) - after).mean() + 1e-10)
    return FittedLut(cube_text(table, f"unmurk {__version__} {verb}: {stem_of(path)}"), round(psnr, 1), len(numbers))


def _pairs(
    stored: Footage, numbers: list[int], settings: Settings, listener: Listener
) -> Iterator[tuple[Frame, Frame]]:
    """Some frames as the file has them, and as its output would."""
    clip = for_methods(stored)
    if isinstance(settings, Dark | Water) and settings.preset != "paper":  # no LUT can denoise, which takes longest
        settings = replace(settings, denoise=False)
    at_once = len(clip) <= _SHORT or settings.preset == "paper"
    with running(settings, listener.report, listener.say) as runtime:
        method = methods.create_method(clip, settings, runtime, methods.open_guide(settings, clip))
        learned = method.learn()
        for start, stop in [(numbers[0], numbers[-1] + 1)] if at_once else [(one, one + 1) for one in numbers]:
            both = zip(
                range(start, stop), stored.frames(start, stop), method.restore(learned, start, stop), strict=True
            )
            for number, given, made in both:
                if number in numbers:
                    yield given, clip.hdr.to_signal(made) if clip.hdr else made


def _colours(pair: tuple[Frame, Frame], size: tuple[int, int], places: NDArray[np.int64]) -> Floats:
    """(2, 3, N)."""
    return np.stack([frame.rgb(size).reshape(3, -1)[:, places].clip(0, 1) for frame in pair])
