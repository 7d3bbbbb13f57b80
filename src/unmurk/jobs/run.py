"""Take one file from its input to its published output."""

import itertools
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from unmurk.errors import UnmurkError, explaining
from unmurk.jobs.destination import Task, check_replaceable, publish
from unmurk.jobs.identity import has_changed, identify, named_files, resolved, same_job
from unmurk.jobs.job import Job, Listener, Order
from unmurk.jobs.methods import verb_of
from unmurk.jobs.photographs import are_separate, one_by_one
from unmurk.jobs.record import Record
from unmurk.jobs.workspace import Workspace, claimed, folder_for
from unmurk.media.formats import choose_suffix, read_stamp
from unmurk.media.reading import open_footage
from unmurk.runtime import count_cores
from unmurk.settings import Output, Settings

RESTORING = "restoring"


# It does an order's steps, and returns what `Job.finish` does.
Runner = Callable[[Order, Listener], tuple[Path, Record]]


def run_here(order: Order, listener: Listener) -> tuple[Path, Record]:
    job = Job.prepare(order, count_cores())
    with job.method(listener) as method:
        job.fit(method)
        learned, (segments, done) = job.learned(), remaining(job, listener)
        count = itertools.count(done + 1)
        for segment in segments:
            job.restore(
                method, learned, segment, lambda: listener.report(RESTORING, next(count), len(job.clip), "frames")
            )
    return job.finish()


def remaining(job: Job, listener: Listener) -> tuple[list[range], int]:
    """The segments left to restore and the number of frames that are done, which the listener is told."""
    segments = job.segments_to_do()
    if done := len(job.clip) - sum(map(len, segments)):
        listener.say(f"carrying on: {done} of {len(job.clip)} frames are done")
    listener.report(RESTORING, done, len(job.clip), "frames")
    return segments, done


@contextmanager
def _unchanged(order: Order) -> Iterator[None]:
    """However the work ends, it is thrown away if a file that it read has changed: it may be a mix of the two."""
    files = {"input": order.input} | named_files(order.settings)
    try:
        yield
    finally:
        for name, file in files.items():
            # A file that is gone, as with its card, was not replaced; the work may be carried on when it is back.
            if file.exists() and has_changed(file, order.identity.facts[name]):
                shutil.rmtree(order.workspace.folder, ignore_errors=True)
                raise UnmurkError(f"{file} changed while it was being restored: run it again once it is complete")


def run_task(
    task: Task,
    settings: Settings,
    options: Output,
    listener: Listener,
    *,
    runner: Runner = run_here,
    skip_finished: bool = False,
) -> Record:
    began = time.perf_counter()
    glimpse = open_footage(task.input, rate=options.fps, until=0)
    suffix = choose_suffix(glimpse, options) if task.stem else task.place.suffix.lower()
    output, identity = task.output(suffix), identify(task.input, settings, options)

    def check() -> None:
        with explaining("write", output):
            check_replaceable(output, [task.input, *named_files(settings).values()], overwrite=options.overwrite)

    with explaining("write", output):
        # Working files beside a finished output are of a run that was killed in its very last moment.
        killed_late = folder_for(output).exists()
        if output.exists() and not options.overwrite and (skip_finished or killed_late):
            if not same_job(read_stamp(output), identity.stamp):
                raise UnmurkError(f"{output} exists, from another input or settings: use --overwrite to replace it")
            if killed_late:
                with claimed(output):
                    pass
            chosen = resolved(settings, options)
            return Record(
                status="skipped",
                input=task.input,
                output=output,
                verb=verb_of(settings),
                settings=chosen,
                seed=settings.seed,
            )
        check()
        if task.stem:
            output.parent.mkdir(parents=True, exist_ok=True)
    with claimed(output) as root:
        check()  # another run may have finished meanwhile
        with explaining("write", output):
            workspace, changed = Workspace.open(root, identity.facts)
        if changed:
            listener.say(f"starting afresh: {', '.join(changed)} changed since the unfinished run")
        order = Order(task.input, output, suffix, settings, options, identity, workspace)
        with _unchanged(order):
            separate = not suffix and are_separate(glimpse, settings)
            result, record = one_by_one(runner, order, listener) if separate else runner(order, listener)
        check()
        with explaining("write", output):
            publish(result, output, workspace.folder / "replaced")
    timings = record.timings | {"total": time.perf_counter() - began}
    return replace(record, input=task.input, output=output, timings={k: round(v, 3) for k, v in timings.items()})
