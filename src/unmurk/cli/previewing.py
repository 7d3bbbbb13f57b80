"""The preview verb."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from unmurk.cli.choosing import FILE_OPTIONS, choose
from unmurk.cli.messages import tell
from unmurk.cli.options import Quiet, build, parameters, with_options
from unmurk.cli.process import loading_libraries
from unmurk.settings import VERBS, Excerpt, Output, Settings

preview = typer.Typer(description="Restore a few seconds, before and after, and estimate the full run's time and size.")


def _previewing(kind: type[Settings]) -> Callable[..., None]:
    def command(
        input: Annotated[Path, typer.Argument(description="A video, a picture or a folder of frames.", readable=False)],
        output: Annotated[
            str | None, typer.Option("-o", "--output", description="A video or a picture; beside the input if absent.")
        ] = None,
        quiet: Quiet = False,
        as_json: Annotated[bool, typer.Option("--json", description="Print the estimate as JSON.")] = False,
        **values: Any,
    ) -> None:
        excerpt, (settings, options) = build(Excerpt, values), choose(kind, values)
        with loading_libraries():
            from rich.filesize import decimal

            from unmurk.cli.progress import Display
            from unmurk.jobs.preview import make_preview

        with Display(quiet=quiet) as display, display.following(input.name) as listener:
            made = make_preview(input, output, settings, options, excerpt, listener)
        if not quiet:
            part = f"{made.start:.1f} s to {made.end:.1f} s, " * (made.frames > 1)
            tell(f"wrote {made.output}: {part}before on the left and after on the right")
        if as_json:
            typer.echo(json.dumps(asdict(made), default=str))
        elif not quiet:
            time, size = _roughly(made.estimated_seconds), decimal(made.estimated_bytes)
            typer.echo(f"the full run will take about {time} and write about {size}")

    options = parameters(Excerpt, "Excerpt") + parameters(kind, "Picture") + parameters(Output, "The full run")
    return with_options(command, options + FILE_OPTIONS)


def _roughly(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


for _name, _kind in VERBS.items():
    preview.command(_name, description=_kind.__doc__, epilog=f"Example: unmurk preview {_name} clip.mp4 --at 0:42")(
        _previewing(_kind)
    )
