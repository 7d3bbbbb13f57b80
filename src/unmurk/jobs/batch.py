"""Turn the paths on a command line into tasks."""

import hashlib
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from natsort import natsorted

from unmurk.errors import UnmurkError, explaining
from unmurk.jobs.destination import MARK, Task, beside, names_folder, stem_of
from unmurk.media.formats import read_stamp
from unmurk.media.photo.reading import RAW_SUFFIXES, read_header
from unmurk.media.pictures import PICTURE_SUFFIXES, frames_in

_VIDEO_SUFFIXES = (
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".vob", ".mod",
    ".tod", ".3gp", ".3g2", ".flv", ".wmv", ".asf", ".ogv", ".mxf", ".dv", ".dav", ".nut", ".y4m", ".ivf", ".h264",
    ".264", ".h265", ".265", ".hevc", ".mjpg", ".mjpeg", ".gif",
)  # fmt: skip
INPUT_SUFFIXES = (*_VIDEO_SUFFIXES, *PICTURE_SUFFIXES)
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")
_MOST_NAMED = 10  # files in a line


def find_tasks(inputs: list[Path], output: str | None, *, recursive: bool) -> tuple[list[Task], bool]:
    """The tasks, and whether they are a batch, as all are but one file or one folder of frames."""
    if len(inputs) == 1 and not _is_collection(inputs[0], recursive):
        return [Task.single(inputs[0], output)], False
    if output is not None and not names_folder(output):
        raise UnmurkError(f"the output of a batch must be a folder, not {output}")
    root, tasks = None if output is None else Path(output), dict[str, Task]()
    folders = [given for given in inputs if _is_collection(given, recursive)]
    for given in inputs:
        for path in _search(given, root, recursive) if given in folders else [given]:
            inner = path.parent.relative_to(given) if path != given else Path()
            # Several folders each get their own, as with `cp -r`.
            inner = stem_of(given) / inner if len(folders) > 1 and path != given else inner
            tasks.setdefault(os.path.realpath(path), Task(path, root / inner if root else beside(path), stem_of(path)))
    # A shell pattern matches the outputs of an earlier run too.
    stems = {stem for task in tasks.values() for stem in (task.stem, task.input.name)}
    found = [task for task in tasks.values() if task.input.name.rpartition(MARK)[0] not in stems]
    if not found:
        where = " or ".join(map(str, inputs))
        hint = "" if recursive else "; --recursive looks in its folders too"
        problem = f"{where}: no videos or pictures found, apart from unmurk's own outputs{hint}"
        raise UnmurkError("; ".join([problem, *passed_over(inputs, output, recursive=recursive)]))
    for rename in (_by_name, _by_folder, _by_digest):
        counts = Counter(map(_key, found))
        found = [rename(task) if counts[_key(task)] > 1 else task for task in found]
    return found, True


def passed_over(inputs: list[Path], output: str | None, *, recursive: bool) -> Iterator[str]:
    """A line for each kind of thing in these folders that no task covers, so that nobody takes a card for all done."""
    for folder in filter(os.path.isdir, inputs):
        files, folders = _listing(folder)
        series = _are_frames(folder, files)
        covered, kinds = set(frames_in(folder) if series else files), defaultdict[str, list[str]](list)
        for path in _visible(folder):
            if not (path in covered or path in folders or path.name.lower() in _SYSTEM_FILES):
                raw = path.suffix.lower() in RAW_SUFFIXES
                known = path.suffix.lower() in INPUT_SUFFIXES
                if not (known and read_stamp(path)):
                    why = "not of the series" if known else "camera raw" if raw else "not known as video or picture"
                    kinds[why].append(path.name)
        for inner in folders:
            if read_stamp(inner) or (output and os.path.realpath(output) == os.path.realpath(inner)):
                continue
            if recursive and not inner.is_symlink():
                yield from passed_over([inner], output, recursive=True)
            else:
                kinds["links to folders" if recursive else "folders; --recursive looks in them"].append(inner.name)
        for why, names in kinds.items():
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            yield f"{folder}: passed over {', '.join(names[:_MOST_NAMED])}{more} ({why})"


def weight_of(task: Task) -> int:
    """A measure of the work that is known without opening anything: the input's bytes."""
    try:
        return sum(file.stat().st_size for file in (frames_in(task.input) if task.input.is_dir() else [task.input]))
    except OSError, UnmurkError:
        return 0


def _is_collection(path: Path, recursive: bool) -> bool:
    if not os.path.isdir(path):  # noqa: PTH112 (never raises)
        return False
    files, folders = _listing(path)
    return not _are_frames(path, files) or (recursive and bool(folders))


def _search(folder: Path, root: Path | None, recursive: bool) -> Iterator[Path]:
    files, folders = _listing(folder)
    if _are_frames(folder, files):
        yield folder
    else:
        yield from (file for file in files if not read_stamp(file))
    for inner in folders if recursive else ():
        if not (inner.is_symlink() or read_stamp(inner) or (root and root.exists() and inner.samefile(root))):
            yield from _search(inner, root, recursive)


def _visible(folder: Path) -> list[Path]:
    """Without what is hidden or named as an output."""
    with explaining("read", folder):
        return natsorted(path for path in folder.iterdir() if path.name[0] != "." and MARK not in path.suffixes[-2:])


def _listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """Videos and pictures, and folders."""
    paths = _visible(folder)
    files = [path for path in paths if path.suffix.lower() in INPUT_SUFFIXES]
    return [file for file in files if not file.is_dir()], [path for path in paths if path.is_dir()]


def _are_frames(folder: Path, files: list[Path]) -> bool:
    """Whether it holds one numbered series of one size, and only strays beside that."""
    frames, videos = frames_in(folder), sum(file.suffix.lower() in _VIDEO_SUFFIXES for file in files)
    if len(frames) < 2 or not set(frames) <= set(files):
        return False
    # JPEGs beside a video are a camera's card, and one video among many PNGs is a preview.
    if videos and (frames[0].suffix.lower() in (".jpg", ".jpeg") or videos > 1 or len(frames) < 10):
        return False
    try:
        headers = [header for header in map(read_header, frames) if header]
    except UnmurkError:
        return False
    return len({header.size for header in headers}) == 1


def _key(task: Task) -> str:
    """Equal where some file system takes the outputs' names for equal."""
    return unicodedata.normalize("NFC", os.path.realpath(task.place / str(task.stem))).casefold()


def _by_name(task: Task) -> Task:
    return replace(task, stem=task.input.name or task.stem)


def _by_folder(task: Task) -> Task:
    return replace(task, stem=f"{task.input.absolute().parent.name}-{stem_of(task.input)}")


def _by_digest(task: Task) -> Task:
    digest = hashlib.sha256(os.fsencode(task.input.absolute())).hexdigest()[:8]
    return replace(task, stem=f"{stem_of(task.input)}-{digest}")
