"""Problems, notes and settings in a few plain words."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

from unmurk.errors import UnmurkError
from unmurk.jobs.record import Record
from unmurk.settings import Output, Settings


def plain(problem: object, names: Mapping[Path, str]) -> str:
    """With the user's names for files in place of the paths of their copies."""
    known = isinstance(problem, UnmurkError | str)
    text = str(problem) if known else f"unexpected {type(problem).__name__}: {problem}"
    for path, name in names.items():
        text = text.replace(str(path), name)
    temporary = re.escape(str(Path(tempfile.gettempdir())))
    return re.sub(rf"{temporary}[/\\](unmurk-|tmp)[^\s:]*", "a temporary file", text)


def notes_of(record: Record) -> list[str]:
    """Tracks that are left out for one reason get one line."""
    groups = defaultdict[tuple[str, str], list[str]](list)
    for what in record.left_out:
        track = re.fullmatch(r"track \d+ \(([^,)]+).*\): (.*)", what)
        groups[(track[1], track[2]) if track else ("", what)].append(what)
    left_out = [
        f"Left out {len(all)} {kind} track{'s' if len(all) > 1 else ''}: {why}" if kind else f"Left out {why}"
        for (kind, why), all in groups.items()
    ]
    return [*filter(None, [record.problem]), *left_out, *dict.fromkeys(record.notes)]


def changed(chosen: Settings | Output) -> dict[str, object]:
    """What differs from its default. A file is given by its name."""
    values = {field.name: one for field in fields(chosen) if (one := getattr(chosen, field.name)) != field.default}
    return {name: one.name if isinstance(one, Path) else one for name, one in values.items()}
