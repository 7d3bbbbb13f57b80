"""Settings as TOML. A file holds only plain values and names of pictures and LUTs, so it can never run code."""

import os
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import tomli_w

from unmurk.disk import appearing
from unmurk.errors import UnmurkError, explaining
from unmurk.settings import VERBS, Output, Settings

FORMAT = 1
_MOST_BYTES = 1 << 16
_MODELS = ("enhancer", "flow_model")
_FILES = ("input_lut", "look_from")
# These belong to one run or one machine.
_UNSAVED = (*_MODELS, "source", "device", "threads", "start", "end", "fps", "overwrite")
# Where the default, being None, does not tell.
_TYPES = dict.fromkeys([*_FILES, "white", "codec", "frames"], str) | dict.fromkeys(["steps", "crf", "depth"], int)
_WORDS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}


@dataclass(frozen=True)
class Saved:
    settings: Settings  # a bare `Settings` where the file names no verb
    options: Output


def to_toml(settings: Settings, options: Output | None = None, folder: Path | None = None) -> str:
    """With the `folder` that it will lie in, files within that are named from there, so that they can move together."""
    verb = next(({"verb": name} for name, kind in VERBS.items() if isinstance(settings, kind)), {})
    output = {name: one for name, one in _saved(options or Output()).items() if one != getattr(Output, name)}
    values = _saved(settings)
    for name in values.keys() & _FILES:
        values[name] = _file_name(name, values[name], folder)
    return tomli_w.dumps({"format": FORMAT} | verb | values | ({"output": output} if output else {}))


def from_toml(text: str, name: object = "the settings", folder: Path | None = None) -> Saved:
    """`name` is for messages. With the `folder` that it lies in, files are looked for from there."""
    try:
        if len(text) > _MOST_BYTES:
            raise UnmurkError("too long to be a settings file")
        values = tomllib.loads(text.removeprefix("\ufeff"))
        if (version := values.pop("format", None)) != FORMAT:
            newer = type(version) is int and version > FORMAT
            raise UnmurkError(f"format {version} needs a newer unmurk" if newer else f"it must say format = {FORMAT}")
        verb, output = values.pop("verb", None), values.pop("output", {})
        if verb not in (*VERBS, None):
            raise UnmurkError(f"verb must be one of {', '.join(VERBS)}, not {verb!r}")
        if not isinstance(output, dict):
            raise UnmurkError("output must be a table, [output]")
        kind = VERBS.get(verb, Settings)
        values = _checked(values, kind, verb or "every verb")
        values |= {key: folder / values[key] for key in values.keys() & _FILES if folder}
        return Saved(kind(**values), Output(**_checked(output, Output, "[output]")))
    except (UnmurkError, ValueError, RecursionError) as error:
        raise UnmurkError(f"{name}: {error}") from error


def load_settings(path: str | os.PathLike[str]) -> Saved:
    """The settings and the output options in a file that `save_settings` or `--save-settings` wrote."""
    with explaining("read", file := Path(path)), file.open("rb") as stream:
        data = stream.read(4 * _MOST_BYTES + 4)
    # Windows' tools write UTF-16.
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", "replace")
    return from_toml(text, file, file.parent)


def save_settings(path: str | os.PathLike[str], settings: Settings, options: Output | None = None) -> None:
    """Write a file for `load_settings` and `--settings`. Models, deflicker's source and the span are left out."""
    file = Path(path)
    with explaining("write", file), appearing(file) as draft:
        draft.write_text(to_toml(settings, options, file.parent), "utf-8")


def left_out(settings: Settings) -> list[str]:
    """What shapes the picture, but has no place in a file."""
    return [name for name in (*_MODELS, "source") if getattr(settings, name, None) is not None]


def _saved(chosen: Settings | Output) -> dict[str, Any]:
    values = {name: one for name, one in vars(chosen).items() if name not in _UNSAVED and one is not None}
    return {name: one if name in _FILES else _type_of(type(chosen), name)(one) for name, one in values.items()}


def _type_of(kind: type, name: str) -> type:
    return _TYPES.get(name) or type(getattr(kind, name))


def _file_name(name: str, value: object, folder: Path | None) -> str:
    if not isinstance(value, str | os.PathLike):
        raise UnmurkError(f"{name} can be saved only as the name of a file")
    path = Path(value)
    if folder:
        path, folder = path.parent.resolve() / path.name, folder.resolve()
        path = path.relative_to(folder) if path.is_relative_to(folder) else path
    try:
        return path.as_posix().encode().decode()
    except UnicodeError:
        raise UnmurkError(f"{name} cannot be saved, since the name {path} is not Unicode") from None


def _checked(values: dict[str, Any], kind: type[Settings | Output], owner: str) -> dict[str, Any]:
    for name, value in values.items():
        if name in _MODELS:
            raise UnmurkError(f"{name} would run code, which a settings file never does: give it as an option")
        if name not in (field.name for field in fields(kind)):
            raise UnmurkError(f"{name!r} is not a setting of {owner}")
        if name in _UNSAVED:
            raise UnmurkError(f"{name} belongs to one run: give it as an option")
        if type(value) is not (wanted := _type_of(kind, name)) and (type(value), wanted) != (int, float):
            raise UnmurkError(f"{name} must be {_WORDS[wanted]}, not {value!r}")
    return values
