"""Any input path as a clip."""

import math
from dataclasses import replace
from pathlib import Path

from unmurk.errors import UnmurkError, explaining
from unmurk.media.footage import Footage
from unmurk.media.hdr import HdrCurve
from unmurk.media.photo.reading import read_header
from unmurk.media.pictures import frames_in, open_pictures
from unmurk.media.pixels import HLG, PQ
from unmurk.media.video import Video, open_video
from unmurk.settings import Output

_PEAK_SAMPLES = 5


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
    if footage.pixels.transfer not in (HLG, PQ):
        return footage
    starts = (footage.key_frames() or [0]) if isinstance(footage, Video) else range(len(footage))
    samples = (next(footage.frames(start, start + 1)) for start in starts[:: math.ceil(len(starts) / _PEAK_SAMPLES)])
    return replace(footage, hdr=HdrCurve(footage.pixels.transfer, max(float(frame.luma().max()) for frame in samples)))
