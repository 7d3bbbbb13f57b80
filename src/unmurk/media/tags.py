"""Which tags an output gets."""

import re
from collections.abc import Mapping
from fractions import Fraction

# They describe the input's own encoding, and would be false of the output. The timecode is set anew.
_TECHNICAL = (
    "major_brand",
    "minor_version",
    "compatible_brands",
    "encoder",
    "vendor_id",
    "duration",
    "bps",
    "timecode",
)
_STATISTICS = ("number_of_", "_statistics_", "bps-", "duration-")
# Makers invent their own tags for place and device, so stripping keeps only what is known to be neither.
_SHAREABLE = ("title", "artist", "album", "genre", "copyright", "date", "creation_time", "language")
STAMP_START = "Restored by unmurk"


def readable(text: str) -> str:
    """PyAV gives bytes that are not UTF-8 as surrogates. Old cameras and Windows programs write its code page 1252."""
    return re.sub("[\udc80-\udcff]", lambda byte: bytes([ord(byte[0]) & 0xFF]).decode("cp1252", "replace"), text)


def carried(tags: Mapping[str, str], *, strip: bool) -> dict[str, str]:
    return {
        # FFmpeg joins the values of a repeated tag with semicolons, and MP4 may state this one twice.
        readable(key): readable(value.partition(";")[0] if key == "creation_time" else value)
        for key, value in tags.items()
        if (key.lower() in _SHAREABLE if strip else key.lower() not in _TECHNICAL)
        and not key.lower().startswith(_STATISTICS)
    }


def stamped(tags: dict[str, str], stamp: str) -> dict[str, str]:
    """With the stamp as the last line of the comment, the one free tag that every container has."""
    comments = [value for key, value in tags.items() if key.lower() == "comment" and value]
    others = {key: value for key, value in tags.items() if key.lower() != "comment"}
    return others | {"comment": "\n".join([*comments, stamp])}


def find_timecode(owners: list[dict[str, str]]) -> str | None:
    return next((value for tags in owners for key, value in tags.items() if key.lower() == "timecode"), None)


def advance_timecode(code: str, frames: int, rate: Fraction) -> str:
    """The SMPTE timecode that many frames later. A semicolon marks drop-frame counting."""
    if not frames or not (match := re.fullmatch(r"(\d+):(\d+):(\d+)([:;.])(\d+)", code)):
        return code
    hours, minutes, seconds, frame = (int(match[group]) for group in (1, 2, 3, 5))
    fps, minutes = max(1, round(rate)), 60 * hours + minutes
    dropped = 0 if match[4] == ":" else fps // 15  # numbers skipped each minute but the tenth
    count = (60 * minutes + seconds) * fps + frame - dropped * (minutes - minutes // 10) + frames
    tens, rest = divmod(count, 600 * fps - 9 * dropped)
    count += dropped * (9 * tens + max(0, rest - dropped) // (60 * fps - dropped))
    seconds, frame = divmod(count, fps)
    return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{match[4]}{frame:02}"
