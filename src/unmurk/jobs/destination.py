"""Where an output goes, and how it gets there."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from unmurk.errors import UnmurkError, explaining
from unmurk.media.formats import OUTPUT_SUFFIXES, read_stamp
from unmurk.media.picture_writer import STAMP_FILE
from unmurk.media.pictures import frames_in

MARK = ".unmurk"
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Task:
    """An input, and its output's path; or, if a `stem` is given, the output's folder."""

    input: Path
    place: Path
    stem: str | None = None
    may_be_frames: bool = False  # `place` may itself become a folder of frames

    @classmethod
    def single(cls, given: PathLike, output: PathLike | None) -> Task:
        path = Path(given)
        if output is None:
            return cls(path, beside(path), stem_of(path))
        if names_folder(output):
            return cls(path, Path(output), stem_of(path), may_be_frames=True)
        if (suffix := Path(output).suffix.lower()) not in OUTPUT_SUFFIXES:
            raise UnmurkError(f"cannot write {suffix}: use {', '.join(OUTPUT_SUFFIXES)}, or end a folder with {os.sep}")
        return cls(path, Path(output))

    def output(self, suffix: str) -> Path:
        """With the suffix that suits the input, which is empty for a folder of frames."""
        # As with `cp -r`, a folder that exists is written into; but a folder of frames is an output like any other.
        if not self.stem or (self.may_be_frames and not suffix and (not self.place.exists() or read_stamp(self.place))):
            return self.place.resolve() if self.place.name in ("", "..") else self.place
        room = 255 - len(MARK + suffix)
        return self.place / (os.fsdecode(os.fsencode(self.stem)[:room]) + MARK + suffix)


def names_folder(output: PathLike) -> bool:
    with explaining("write", Path(output)):
        return Path(output).is_dir() or os.fspath(output).endswith(("/", os.sep)) or not Path(output).suffix


def beside(path: Path) -> Path:
    return path.resolve().parent if path.name in ("", "..") else path.parent


def stem_of(path: Path) -> str:
    if path.name in ("", ".."):
        return path.resolve().name or "frames"
    return path.name if os.path.isdir(path) else path.stem  # noqa: PTH112 (never raises)


def check_replaceable(output: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    if not os.path.lexists(output):
        return
    for given in inputs:
        touched = [given.resolve(), *given.resolve().parents]
        if output.exists() and any(map(output.samefile, touched + (frames_in(given) if given.is_dir() else []))):
            raise UnmurkError(f"{output} is an input, and is never replaced: choose another output")
    if not overwrite:
        raise UnmurkError(f"{output} exists: use --overwrite to replace it")
    if output.is_dir() and not (read_stamp(output) and _holds_only_frames(output)):
        raise UnmurkError(f"{output} holds files that unmurk did not write, and is never replaced")


def publish(result: Path, output: Path, bin: Path) -> None:
    """Put the result in the output's place. A folder cannot be replaced in one step, so it goes to `bin` first."""
    if output.is_dir() or (result.is_dir() and os.path.lexists(output)):
        output.replace(bin)
    result.replace(output)


def _holds_only_frames(folder: Path) -> bool:
    known = {STAMP_FILE, ".DS_Store", "Thumbs.db"} | {file.name for file in frames_in(folder)}
    return all(file.name in known for file in folder.iterdir())
