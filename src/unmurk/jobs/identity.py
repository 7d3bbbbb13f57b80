"""What makes two runs the same run."""

import hashlib
import json
import os
import uuid
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from unmurk import __version__
from unmurk.engine.evidence import in_words
from unmurk.errors import explaining
from unmurk.jobs.methods import verb_of
from unmurk.media.pictures import frames_in
from unmurk.media.tags import STAMP_START
from unmurk.settings import VERBS, Output, Settings

STAMP_FORMAT = 1
_WHOLE = "sha256:"
_SAMPLES, _SAMPLE_BYTES = 32, 1 << 15


@dataclass(frozen=True)
class Identity:
    stamp: str  # for the output's tags: it names no path and no machine
    facts: dict[str, Any]  # work is only carried on where all of these are equal


def identify(path: Path, settings: Settings, options: Output) -> Identity:
    files, chosen = named_files(settings), _chosen(settings, options)
    facts: dict[str, Any] = chosen | {
        "version": __version__,
        "verb": verb_of(settings),
        "input": [fingerprint(path), _changed_at(path)],
    }
    facts |= {name: [chosen[name], _changed_at(file)] for name, file in files.items()}
    # Nothing tells whether a Python object is still the same.
    facts |= {name: uuid.uuid4().hex for name, value in chosen.items() if str(value).startswith("object:")}
    return Identity(_stamp(facts["input"][0], settings, options, has_rate=not path.is_dir()), facts)


def stream_stamp(settings: Settings, options: Output) -> str:
    return _stamp("stream", settings, options, has_rate=True)


def with_evidence(stamp: str, evidence: dict[str, Any]) -> str:
    return _written(_read(stamp) | {"evidence": evidence})


def evidence_in(stamp: str | None) -> list[str]:
    """What an output's stamp says was done, in sentences; nothing where it is older than that, or no stamp at all."""
    try:
        return in_words(_read(stamp or "")["evidence"])
    except ValueError, KeyError, TypeError:
        return []


def _chosen(settings: Settings, options: Output) -> dict[str, Any]:
    # A LUT is small, and an edit of one number leaves its size as it was.
    files = {name: _digest(file, whole=name == "input_lut") for name, file in named_files(settings).items()}
    return {name: value for name, value in (resolved(settings, options) | files).items() if name != "overwrite"}


def _digest(path: Path, *, whole: bool) -> str:
    return f"{_WHOLE}{sha256(path)}" if whole else f"file:{fingerprint(path)}"


def _stamp(input: str, settings: Settings, options: Output, *, has_rate: bool) -> str:
    unsaid = ("device", "threads", "fps") if has_rate else ("device", "threads")
    public = {name: one for name, one in _chosen(settings, options).items() if name not in unsaid and one is not None}
    public |= {name: Path(value).name for name, value in public.items() if isinstance(value, str)}  # no folders
    return _written({"format": STAMP_FORMAT, "verb": verb_of(settings), "input": input, "settings": public})


def _written(about: dict[str, Any]) -> str:
    return f"{STAMP_START} {__version__} {json.dumps(about, sort_keys=True, separators=(',', ':'))}"


def _read(stamp: str) -> dict[str, Any]:
    return dict(json.loads(stamp[stamp.index("{") :]))


def has_changed(path: Path, fact: list[Any]) -> bool:
    """Since `identify` noted this fact of the input, or of a file that a setting names."""
    digest = _digest(path, whole=fact[0].startswith(_WHOLE))
    return [fact[0].removeprefix("file:"), fact[1]] != [digest.removeprefix("file:"), _changed_at(path)]


def same_job(stamp: str | None, other: str) -> bool:
    """Whether two stamps tell of the same input and settings, whichever version wrote them."""
    try:
        return stamp is not None and _told_by(stamp) == _told_by(other)
    except ValueError, KeyError, TypeError:  # anyone can write a comment that starts like a stamp
        return False


def _told_by(stamp: str) -> dict[str, Any]:
    """A setting that a stamp lacks has its default, as all do that are newer than it."""
    about: dict[str, Any] = _read(stamp) | {"evidence": None}
    return about | {"settings": resolved(VERBS[about["verb"]](), Output()) | about["settings"]}


def resolved(settings: Settings, options: Output) -> dict[str, Any]:
    """Every setting as a plain value."""
    seconds = {"start": options.span[0], "end": options.end and options.span[1]}
    white = {"white": settings.white and str(settings.white_point)}
    return {name: _plain(one) for name, one in (_values(settings) | _values(options) | seconds | white).items()}


def named_files(settings: Settings) -> dict[str, Path]:
    """The settings that name a file or a folder."""
    values = {field.name: getattr(settings, field.name) for field in fields(settings) if field.metadata["text"]}
    paths = {name: value for name, value in values.items() if isinstance(value, str | os.PathLike)}
    return {name: Path(value) for name, value in paths.items() if os.path.exists(value)}  # noqa: PTH110 (never raises)


def fingerprint(path: Path) -> str:
    """A digest of the size and of samples from all through, which takes no time even for hours of video."""
    digest, files = hashlib.sha256(), _files(path)
    for file in files:
        with explaining("read", file), file.open("rb") as stream:
            size = file.stat().st_size
            digest.update(str(size).encode())
            samples = max(1, _SAMPLES // len(files))
            for sample in range(samples + 1):
                stream.seek(max(0, size - _SAMPLE_BYTES) * sample // samples)
                digest.update(stream.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def sha256(path: Path) -> str:
    """Of a file; or of a folder's frames, one after another."""
    digest = hashlib.sha256()
    for file in _files(path):
        with explaining("read", file), file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


def _files(path: Path) -> list[Path]:
    return frames_in(path) if path.is_dir() else [path] * path.is_file()


def _changed_at(path: Path) -> int:
    return max((file.stat().st_mtime_ns for file in _files(path)), default=0)


def _values(settings: Settings | Output) -> dict[str, Any]:
    return {field.name: getattr(settings, field.name) for field in fields(settings)}


def _plain(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return f"object:{getattr(value, '__name__', type(value).__name__)}"
