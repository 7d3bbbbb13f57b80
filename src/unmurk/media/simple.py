"""Write frames that come from no file."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

from PIL import Image

from unmurk.frames import Frame
from unmurk.media.container import open_output
from unmurk.media.encoding import Encoding
from unmurk.media.pixels import Pixels
from unmurk.media.tracks import CONTAINERS
from unmurk.media.viewing import levels
from unmurk.settings import Output

VIDEO_SUFFIXES = tuple(suffix for suffix, container in CONTAINERS.items() if "h264" in container.video)


def write_picture(path: Path, frame: Frame, suffix: str) -> None:
    kind = Image.registered_extensions()[suffix]
    Image.fromarray(levels(frame)).save(path, kind, **({} if kind == "TIFF" else {"quality": 95}))


def write_video(path: Path, frames: Iterable[Frame], rate: Fraction, options: Output, suffix: str = ".mp4") -> None:
    """Silent H.264."""
    rest = iter(frames)
    first = next(rest)
    encoding = Encoding.choose("h264", Pixels(*first.size), rate, options, threads=0)
    with open_output(path, CONTAINERS[suffix].muxer, {"movflags": "+faststart"}) as container:
        for packet in encoding.encode(enumerate(chain([first], rest)), container):
            container.mux(packet)
