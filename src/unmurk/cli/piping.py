"""What the restoring verbs do where the input or the output is `-`."""

import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from unmurk.cli.messages import Exit, complain, tell
from unmurk.jobs.job import Listener
from unmurk.jobs.piping import STANDARD, Piping
from unmurk.jobs.streaming import check_streamable
from unmurk.settings import Output, Settings

_INPUT, _OUTPUT, _ERRORS = 0, 1, 2


def pipe(input: Path, output: str | None, settings: Settings, options: Output, *, quiet: bool, as_json: bool) -> int:
    to_pipe = output in (None, "-")
    if to_pipe and (as_json or os.isatty(_OUTPUT)):
        why = "--json needs standard output for itself" if as_json else "standard output is a terminal"
        raise typer.BadParameter(f"{why}: send the video to a program with |, or to a file with -o")
    if input == STANDARD and os.isatty(_INPUT):
        raise typer.BadParameter("standard input is a terminal: send video to it with |")
    listener = Listener(say=lambda line: None if quiet and not line.startswith("left out") else tell(line))
    piping = Piping(_own_output() if to_pipe else Path(str(output)), settings, options, listener)
    if input == STANDARD:
        check_streamable(settings)
        with _ended_by_signals() as signals:
            record = piping.from_stream(_StandardInput())
    else:
        record, signals = piping.from_file(input), []
    if as_json:
        typer.echo(json.dumps(record.to_json()))
    if not (quiet or to_pipe):
        tell(f"wrote {record.output}")
    if record.problem and not signals:  # stopping cuts the last packet short
        complain(record.problem)
    return Exit.INTERRUPTED if signals else Exit.PARTIAL if record.problem else Exit.DONE


class _StandardInput:
    def read(self, size: int) -> bytes:
        """What has come so far: a buffered read would wait for all of `size`."""
        return os.read(_INPUT, size)


def _own_output() -> int:
    """Standard output, for the stream alone. Whatever else is printed, by a user's model too, goes with the errors."""
    sys.stdout.flush()
    own = os.dup(_OUTPUT)
    os.dup2(_ERRORS, _OUTPUT)
    return own


@contextmanager
def _ended_by_signals() -> Iterator[list[int]]:
    """Ctrl-C, or a service's stop, ends the input instead, so that every frame that has come is still written."""
    seen: list[int] = []

    def end_input(number: int, _: object) -> None:
        if seen:
            raise KeyboardInterrupt
        seen.append(number)
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), _INPUT)

    before = {number: signal.signal(number, end_input) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield seen
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
