"""Any input path as a clip."""

import math
from pathlib import Path

from unmurk.errors import UnmurkError, explaining
from unmurk.media.footage import Footage
from unmurk.media.pictures import frames_in, open_pictures, read_header
from unmurk.media.video import Video, open_video, with_hdr_curve
from unmurk.settings import Output


def open_footage(path: Path, *, rate: float = Output.fps, until: float = math.inf, threads: int = 0) -> Footage:
    """A video, a still, or a folder of frames at `rate`, as stored. Frames after `until` seconds may be absent."""
    with explaining("read", path):
        size = path.stat().st_size
    if path.is_dir():
        if not (files := frames_in(path)):
            raise UnmurkError(f"{path}: the folder holds no numbered series of frames")
        return open_pictures(path, files, rate)
    if not path.is_file():
        raise UnmurkError(f"{path}: not a regular file")
    if not size:
        raise UnmurkError(f"{path}: the file is empty")
    return open_pictures(path, [path], rate) if read_header(path) else open_video(path, until=until, threads=threads)


def for_methods(footage: Footage) -> Footage:
    """The same frames in the light that methods expect."""
    return with_hdr_curve(footage) if isinstance(footage, Video) else footage
