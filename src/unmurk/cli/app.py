"""The verbs."""

import glob
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from unmurk import __version__
from unmurk.cli.choosing import FILE_OPTIONS, choose
from unmurk.cli.luts import lut
from unmurk.cli.messages import Exit, complain, describe, tell
from unmurk.cli.options import COMMON, Quiet, parameters, with_options
from unmurk.cli.previewing import preview
from unmurk.cli.process import loading_libraries
from unmurk.cli.scoring import score
from unmurk.cli.serving import ui
from unmurk.cli.stills import still
from unmurk.settings import VERBS, Output, Preset, Settings

_AUTO = "auto"
_EXAMPLES = {
    _AUTO: "unmurk night.mp4 dives/ -o restored/",
    "dark": "unmurk dark night.mp4 --exposure -0.5",
    "water": "unmurk water dives/ -o restored/ --strength 0.8",
    "deflicker": "unmurk deflicker enhanced.mp4 --source original.mp4",
    "still": "unmurk still night.mp4 --at 0:42 --region 800,410,240,120 --zoom 3",
    "preview": "unmurk preview dark night.mp4",
    "lut": "unmurk lut water dive.mp4 -o dive.cube",
    "score": "unmurk score restored.mp4 --source night.mp4 --report page.html",
    "ui": "unmurk ui --port 8000",
    "demo": "unmurk demo --preset fast",
}


def _example(command: str) -> str:
    return f"Example: {_EXAMPLES[command]}"


app = typer.Typer(
    add_completion=False, epilog=_example(_AUTO), context_settings={"help_option_names": ["-h", "--help"]}
)


def _running(name: str, help: str, **more: Any) -> Any:
    return typer.Option(name, description=help, rich_help_panel="Running", **more)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", description="Print it.")] = False
) -> None:
    """Restore dark and underwater video and remove flicker, learning from the clip itself.

    Given files and no command, it picks the right one for each, and says why.
    """
    if version:
        typer.echo(f"unmurk {__version__}")
        raise typer.Exit
    if not context.invoked_subcommand:
        typer.echo(context.get_help())
        raise typer.Exit(Exit.USAGE)


def _verb(kind: type[Settings]) -> Callable[..., int]:
    def command(
        inputs: Annotated[
            list[Path],
            typer.Argument(
                description="Videos, pictures, folders of frames, or folders of these; - is a pipe.", readable=False
            ),
        ],
        output: Annotated[
            str | None,
            typer.Option(
                "-o",
                "--output",
                description="A file or a folder; NAME.unmurk.* beside the input if absent; - is a pipe.",
                rich_help_panel=COMMON,
            ),
        ] = None,
        recursive: Annotated[bool, _running("--recursive", "Search folders within folders.")] = False,
        jobs: Annotated[int | None, _running("--jobs", "Work in this many processes.", ge=1, le=256)] = None,
        cluster: Annotated[str | None, _running("--cluster", "Work on the Dask scheduler at this address.")] = None,
        quiet: Quiet = False,
        json: Annotated[bool, _running("--json", "Print each file's record as a line of JSON.")] = False,
        **values: Any,
    ) -> int:
        if jobs and cluster:
            raise typer.BadParameter("choose either --jobs or --cluster")
        settings, options = choose(kind, values)
        if output == "-" or Path("-") in inputs:
            if len(inputs) > 1 or jobs or cluster or type(settings) is Settings:
                raise typer.BadParameter("a pipe takes dark, water or deflicker, one input, and no --jobs or --cluster")
            with loading_libraries():
                from unmurk.cli.piping import pipe

            return pipe(inputs[0], output, settings, options, quiet=quiet, as_json=json)
        with loading_libraries():
            from unmurk.cli.restoring import Run

        return Run(settings, options, quiet=quiet, json=json).all(inputs, output, recursive, jobs, cluster)

    return with_options(command, parameters(kind, "Picture") + parameters(Output, "Output") + FILE_OPTIONS)


for _name, _kind in VERBS.items():
    app.command(_name, description=_kind.__doc__, epilog=_example(_name))(_verb(_kind))
app.command(_AUTO, description="Pick dark, water or deflicker for each file.", epilog=_example(_AUTO))(_verb(Settings))
app.command("still", epilog=_example("still"))(still)
app.add_typer(preview, name="preview", epilog=_example("preview"))
app.add_typer(lut, name="lut", epilog=_example("lut"))
app.command(epilog=_example("score"))(score)
app.command(epilog=_example("ui"))(ui)


@app.command(epilog=_example("demo"))
def demo(preset: Annotated[Preset, typer.Option(description="As for the other verbs.")] = Settings.preset) -> None:
    """Make a dark and an underwater sample in ./unmurk-demo, restore both, and write before-and-after videos."""
    with loading_libraries():
        from unmurk.cli.progress import Display
        from unmurk.jobs.demo import SAMPLES, make_demo

    with Display(quiet=False) as display:
        for name in SAMPLES:
            with display.following(name) as listener:
                tell(f"wrote {make_demo(name, Path('unmurk-demo'), preset, listener)}")


def main(arguments: list[str] | None = None) -> int:
    given = sys.argv[1:] if arguments is None else arguments
    if arguments is None and sys.platform == "win32":  # whose shells leave wildcards to the program
        given = [match for word in given for match in _expanded(word)]
    # A file whose name starts with a dash is a file, not an option.
    given = [os.curdir + os.sep + word if _is_dashed_file(word) else word for word in given]
    if given and given[0] not in (*_EXAMPLES, "-h", "--help", "--version") and _names_files(given[0]):
        given = [_AUTO, *given]
    try:
        return int(app(given, prog_name="unmurk", standalone_mode=False) or Exit.DONE)
    except typer.TyperException as error:
        complain(error.format_message())
        return Exit.USAGE
    except Exception as error:
        complain(describe(error))
        return Exit.FAILED


def _names_files(word: str) -> bool:
    """Rather than a mistyped command, for which Typer suggests the nearest."""
    return not word.isalpha() or os.path.lexists(word)


def _expanded(word: str) -> list[str]:
    """Only * and ?, as Windows has them: brackets are ordinary in its names."""
    return sorted(glob.glob(word.replace("[", "[[]"))) or [word] if {"*", "?"} & set(word) else [word]  # noqa: PTH207


def _is_dashed_file(word: str) -> bool:
    return word.startswith("-") and "." in word and os.path.lexists(word)
