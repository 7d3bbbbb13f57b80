"""Settings from the command line and from a settings file."""

import os
from dataclasses import fields
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from unmurk.cli.messages import complain
from unmurk.cli.options import COMMON, build
from unmurk.errors import UnmurkError, explaining
from unmurk.settings import VERBS, Output, Settings
from unmurk.settings.files import left_out, load_settings, save_settings, to_toml

_HELP = {
    "settings": "Take settings from this TOML file; options given here win.",
    "save_settings": "Write the settings to this TOML file.",
}
FILE_OPTIONS = [
    Parameter(
        name,
        Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[Path | None, typer.Option(description=help, readable=False, rich_help_panel=COMMON)],
    )
    for name, help in _HELP.items()
]


def choose(kind: type[Settings], values: dict[str, Any]) -> tuple[Settings, Output]:
    """A `kind` of no verb takes the file's. The settings are saved too, if that is asked for."""
    context, taken = values["context"], {}
    typed = {name: one for name, one in values.items() if _is_typed(context, name)}
    try:
        if path := values["settings"]:
            saved = load_settings(path)
            if issubclass(type(saved.settings), kind):
                kind = type(saved.settings)
            elif type(saved.settings) is not Settings:
                verbs = {kind: name for name, kind in VERBS.items()}
                raise UnmurkError(f"{path} holds settings for {verbs[type(saved.settings)]}, not for {verbs[kind]}")
            taken = vars(saved.settings) | vars(saved.options)
            if typed.keys() & {"codec", "frames"}:  # the file's other choices were for its own format
                taken |= dict.fromkeys(["codec", "frames", "crf", "depth"])
    except UnmurkError as error:
        raise typer.BadParameter(str(error)) from error
    merged = {field.name: field.default for field in (*fields(kind), *fields(Output))} | taken | typed
    settings, options = build(kind, merged), build(Output, merged)
    if target := values["save_settings"]:
        _save(target, settings, options, path)
    return settings, options


def _is_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _save(target: Path, settings: Settings, options: Output, loaded: Path | None) -> None:
    with explaining("write", target):
        if os.path.lexists(target):
            try:
                load_settings(target)
            except UnmurkError:
                raise UnmurkError(f"{target} exists and is not a settings file, so it is never replaced") from None
            # The same command must be able to carry on a stopped run.
            same = target.read_text("utf-8", "replace") == to_toml(settings, options, target.parent)
            if not (same or options.overwrite or (loaded and target.samefile(loaded))):
                raise UnmurkError(f"{target} exists, with other settings: use --overwrite to replace it")
    save_settings(target, settings, options)
    for name in left_out(settings):
        complain(f"{target} leaves out --{name.replace('_', '-')}: give that again each time")
