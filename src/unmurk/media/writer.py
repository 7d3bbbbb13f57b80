"""What a job asks of whatever writes its output."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from unmurk.frames import Frame


class Writer(Protocol):
    """It works in a folder that is its own. Frames go by their numbers in the input file."""

    @property
    def left_out(self) -> list[str]:
        """A line for each thing in the input that the output will lack."""

    @property
    def notes(self) -> list[str]:
        """A line for each thing that the output will hold in another form."""

    def stamped(self, stamp: str) -> Writer:
        """The same, with another line for the output's tags."""

    def write_segment(self, frames: Iterable[tuple[int, Frame]], folder: Path, name: str) -> None:
        """When this returns, they are safely on disk."""

    def segment_files(self, folder: Path, name: str, numbers: range) -> list[Path]:
        """Where a segment of these frames is, once it is written."""

    def room_to_finish(self, folder: Path) -> int:
        """The bytes that `finish` will need at the least, judging by the segments so far."""

    def finish(self, folder: Path, segments: list[str], numbers: list[int]) -> Path:
        """Make the output, within `folder`, of segments that together hold these frames."""
