"""The still verb."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from unmurk.cli.choosing import FILE_OPTIONS, choose
from unmurk.cli.messages import Exit, complain, tell
from unmurk.cli.options import COMMON, Quiet, build, parameters, with_options
from unmurk.cli.process import loading_libraries
from unmurk.settings import COLOUR_CONTROLS, VERBS, Settings, Still


def _still(
    input: Annotated[Path, typer.Argument(description="A video, or a folder of frames.", readable=False)],
    output: Annotated[
        str | None,
        typer.Option(
            "-o", "--output", description="A picture or a folder; beside the input if absent.", rich_help_panel=COMMON
        ),
    ] = None,
    quiet: Quiet = False,
    as_json: Annotated[
        bool,
        typer.Option("--json", description="Print each picture's record as a line of JSON.", rich_help_panel="Running"),
    ] = False,
    **values: Any,
) -> int:
    """Stack the frames around a moment into one clear picture."""
    wanted, status = build(Still, values), Exit.DONE
    settings, _ = choose(VERBS.get(wanted.look, Settings), values)
    with loading_libraries():
        from unmurk.cli.progress import Display
        from unmurk.jobs.stills import make_stills

    with Display(quiet=quiet) as display, display.following(input.name) as listener:
        for record in make_stills(input, output, settings, wanted, listener):
            if as_json:
                typer.echo(json.dumps(record.to_json()))
            if not quiet:
                tell(f"wrote {record.output}, from {record.evidence['stacked']['count']} frames")
            if record.problem:
                complain(record.problem)
                status = Exit.PARTIAL
    return status


still = with_options(_still, parameters(Still, COMMON) + parameters(Settings, "Colour", COLOUR_CONTROLS) + FILE_OPTIONS)
