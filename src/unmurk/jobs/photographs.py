"""A folder of photographs that were taken apart in time. Denoising them as a clip would blend one into another."""

import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from unmurk.errors import UnmurkError, explaining
from unmurk.jobs.colour import frame_at
from unmurk.jobs.identity import resolved
from unmurk.jobs.job import Listener, Order
from unmurk.jobs.record import Record
from unmurk.jobs.workspace import Workspace
from unmurk.media.footage import Footage
from unmurk.media.formats import choose_suffix
from unmurk.media.picture_writer import STAMP_FILE
from unmurk.media.pictures import Pictures, taken_apart
from unmurk.media.reading import open_footage
from unmurk.settings import Dark, Settings, Water


def are_separate(footage: Footage, settings: Settings) -> bool:
    fuses = isinstance(settings, Dark) or (isinstance(settings, Water) and settings.denoise)
    return fuses and isinstance(footage, Pictures) and taken_apart(footage.files)


def one_by_one(
    runner: Callable[[Order, Listener], tuple[Path, Record]], order: Order, listener: Listener
) -> tuple[Path, Record]:
    """A `Runner` that gives each photograph to `runner` alone, and gathers the results in a folder."""
    footage = open_footage(order.input, rate=order.options.fps).between(*order.options.span)
    assert isinstance(footage, Pictures)
    files, records = footage.files[footage.span.start : footage.span.stop], list[Record]()
    options, gathered = replace(order.options, start=0.0, end=None), order.workspace.folder / "frames"
    shutil.rmtree(gathered, ignore_errors=True)
    results, point = dict[str, Path](), order.settings.white_point
    with_white = point and footage.files[frame_at("white's time", point.time, footage.part(range(len(footage.files))))]
    for number, file in enumerate(files):
        listener.report("restoring", number, len(files), "frames")
        try:
            suffix = choose_suffix(open_footage(file), options)
        except UnmurkError:
            continue  # it is counted below
        with explaining("write", order.output):
            (folder := order.workspace.folder / f"photograph-{number}").mkdir(exist_ok=True)
            order.workspace.write_note("photographs", {"begun": number})  # so that a stopped run's work is kept
        # Each photograph is a shot of its own.
        settings = replace(order.settings, white=str(replace(point, time=0)) if point and file == with_white else None)
        alone = replace(
            order, input=file, settings=settings, suffix=suffix, options=options, workspace=Workspace(folder)
        )
        results[file.stem + suffix], record = runner(alone, Listener(say=listener.say))
        records.append(record)
    if not records:
        raise UnmurkError(f"{order.input}: no frame in this part can be read")
    with explaining("write", order.output):
        gathered.mkdir()
        (gathered / STAMP_FILE).write_text(order.identity.stamp, "utf-8")
        for name, result in results.items():
            result.replace(gathered / name)
    listener.report("restoring", len(files), len(files), "frames")
    lost, timings = len(files) - len(records), Counter[str]()
    for record in records:
        timings.update(record.timings)
    return gathered, replace(
        records[0],
        status="partial" if lost else "restored",
        problem=f"{order.input} is damaged: restored {len(records)} frames, {lost} could not be read" if lost else None,
        settings=resolved(order.settings, order.options),
        frames=len(records),
        left_out=list(dict.fromkeys(what for record in records for what in record.left_out)),
        notes=["restored each photograph by itself, since they were taken apart in time"],
        timings=dict(timings),
    )
