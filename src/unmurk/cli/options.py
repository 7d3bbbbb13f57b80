"""Settings' fields as options of the command line."""

from dataclasses import Field, fields
from inspect import Parameter
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import typer

from unmurk.settings import Output, Settings

Chosen = TypeVar("Chosen", bound=Settings | Output)


def parameters(kind: type[Settings | Output], panel: str) -> list[Parameter]:
    hints = get_type_hints(kind)
    return [_parameter(field, field.metadata["text"] or hints[field.name], panel) for field in fields(kind)]


def build(kind: type[Chosen], values: dict[str, Any]) -> Chosen:
    return kind(**{field.name: values[field.name] for field in fields(kind)})


def _parameter(field: Field[Any], hint: Any, panel: str) -> Parameter:
    name = "--" + field.name.replace("_", "-")
    if hint is bool and field.default:
        name += "/--no" + name[1:]
    if get_origin(hint) is not Literal and type(None) in get_args(hint):
        hint = get_args(hint)[0]
    option = typer.Option(name, help=field.metadata["help"], rich_help_panel=panel)
    return Parameter(field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=Annotated[hint, option])
