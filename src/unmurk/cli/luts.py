"""The lut verb."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from unmurk.cli.choosing import FILE_OPTIONS, choose
from unmurk.cli.messages import tell
from unmurk.cli.options import COMMON, Quiet, parameters, with_options
from unmurk.cli.process import loading_libraries
from unmurk.settings import VERBS, Output, Settings

lut = typer.Typer(description="Export the look of a clip as a .cube LUT, for Resolve, Premiere or ffmpeg.")


def _exporting(kind: type[Settings]) -> Callable[..., None]:
    def command(
        input: Annotated[Path, typer.Argument(description="A video, a picture or a folder of frames.", readable=False)],
        output: Annotated[
            str | None,
            typer.Option(
                "-o", "--output", description="A .cube file; beside the input if absent.", rich_help_panel=COMMON
            ),
        ] = None,
        at: Annotated[
            str | None,
            typer.Option(
                description="The look of this moment alone: seconds, M:SS or H:MM:SS.", rich_help_panel=COMMON
            ),
        ] = None,
        quiet: Quiet = False,
        as_json: Annotated[
            bool, typer.Option("--json", description="Print how close it is as JSON.", rich_help_panel="Running")
        ] = False,
        **values: Any,
    ) -> None:
        settings, options = choose(kind, values)
        with loading_libraries():
            from unmurk.cli.progress import Display
            from unmurk.jobs.luts import export_lut

        with Display(quiet=quiet) as display, display.following(input.name) as listener:
            made = export_lut(input, output, settings, options, at, listener)
        if not quiet:
            tell(f"wrote {made.output}")
        if as_json:
            typer.echo(json.dumps({"format": 1, "output": str(made.output), "psnr": made.psnr, "frames": made.frames}))
        elif not quiet:
            levels = 255 * 10 ** (-made.psnr / 20)
            typer.echo(f"it comes within {made.psnr:.1f} dB of the restored picture, or {levels:.1f} levels in 255")

    span = parameters(Output, "Output", only=("start", "end", "fps", "overwrite"))
    return with_options(command, parameters(kind, "Picture") + span + FILE_OPTIONS)


for _name, _kind in VERBS.items():
    lut.command(_name, description=_kind.__doc__, epilog=f"Example: unmurk lut {_name} clip.mp4 -o look.cube")(
        _exporting(_kind)
    )
