"""Settings' fields as options of the command line."""

from collections.abc import Callable, Container
from dataclasses import Field, fields
from inspect import Parameter, signature
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import typer

from unmurk.errors import UnmurkError
from unmurk.settings import COLOUR_CONTROLS, Excerpt, Output, Settings, Still

COMMON = "Common options"
# By setting, where it is not with the rest of its kind.
_PANELS = dict.fromkeys(["preset", "strength"], COMMON) | dict.fromkeys(["seed", "device", "threads"], "Running")
_PANELS |= dict.fromkeys(["enhancer", "flow_model", "epochs", "steps"], "For research")
_PANELS |= dict.fromkeys(COLOUR_CONTROLS, "Colour")
_ORDER = [COMMON, "Excerpt", "Picture", "Colour", "Output", "The full run", "Running", "For research"]
Quiet = Annotated[bool, typer.Option("--quiet", description="Print only problems.", rich_help_panel="Running")]


def parameters[Chosen: Settings | Output | Excerpt | Still](
    kind: type[Chosen], panel: str, only: Container[str] | None = None
) -> list[Parameter]:
    hints = get_type_hints(kind)
    shown = (field for field in fields(kind) if only is None or field.name in only)
    return [_parameter(field, field.metadata["text"] or hints[field.name], panel) for field in shown]


def with_options[Command: Callable[..., Any]](command: Command, options: list[Parameter]) -> Command:
    """Show Typer these options after the command's first parameter. They arrive in its last, `**values`, as does
    Typer's `context`."""
    first, *own, _ = (each.replace(kind=Parameter.KEYWORD_ONLY) for each in signature(command).parameters.values())
    context = Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)
    every = [first, *sorted([*own, *options], key=_place), context]
    command.__signature__ = signature(command).replace(parameters=every)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in every}
    return command


def build[Chosen: Settings | Output | Excerpt | Still](kind: type[Chosen], values: dict[str, Any]) -> Chosen:
    try:
        return kind(**{field.name: values[field.name] for field in fields(kind)})
    except UnmurkError as error:
        raise typer.BadParameter(str(error)) from error


def _place(parameter: Parameter) -> int:
    """Help shows its panels in the order of their first options."""
    panel = getattr(get_args(parameter.annotation)[-1], "rich_help_panel", None)
    return _ORDER.index(panel) if panel in _ORDER else 0


def _parameter(field: Field[Any], hint: Any, panel: str) -> Parameter:
    name = "--" + field.name.replace("_", "-")
    if hint is bool and field.name != "overwrite":  # to undo what a settings file says
        name += "/--no" + name[1:]
    if get_origin(hint) is not Literal and type(None) in get_args(hint):
        hint = get_args(hint)[0]
    option = typer.Option(name, description=field.metadata["help"], rich_help_panel=_PANELS.get(field.name, panel))
    return Parameter(field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=Annotated[hint, option])
