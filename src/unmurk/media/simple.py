"""Write frames that come from no file."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

from unmurk.frames import Frame
from unmurk.media.container import open_output
from unmurk.media.encoding import Encoding
from unmurk.media.pixels import Pixels
from unmurk.settings import Output


def write_video(path: Path, frames: Iterable[Frame], rate: Fraction, options: Output) -> None:
    """A silent H.264 MP4."""
    rest = iter(frames)
    first = next(rest)
    encoding = Encoding.choose("h264", Pixels(*first.size), rate, options, threads=0)
    with open_output(path, "mp4", {"movflags": "+faststart"}) as container:
        for packet in encoding.encode(enumerate(chain([first], rest)), container):
            container.mux(packet)
