"""The .cube format: Adobe's Cube LUT 1.0, with Resolve's shapers and ranges."""

import codecs
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from unmurk.errors import UnmurkError, explaining
from unmurk.filters import floats, lerp
from unmurk.kernels.compiling import Floats
from unmurk.stages.grade.lut import Lut, identity_table

_MOST = {"LUT_1D_SIZE": 65536, "LUT_3D_SIZE": 129}
_COUNTS = dict.fromkeys(_MOST, 1) | dict.fromkeys(["DOMAIN_MIN", "DOMAIN_MAX"], 3)
_COUNTS |= dict.fromkeys(["LUT_1D_INPUT_RANGE", "LUT_3D_INPUT_RANGE"], 2)
_COUNTS |= dict.fromkeys(["LUT_IN_VIDEO_RANGE", "LUT_OUT_VIDEO_RANGE"], 0)
_VIDEO_BLACK, _VIDEO_WHITE = 64 / 1023, 940 / 1023
_LONGEST_LINE, _LARGEST, _NARROWEST = 65536, 1e6, 1e-6


def read_cube(path: Path) -> Lut:
    cube, number = _Cube(), 1
    try:
        for number, line in enumerate(_lines(path), 1):  # noqa: B007 (it names the line below)
            if words := line.partition("#")[0].split():
                cube.add(words)
        return cube.finished()
    except ValueError as error:
        raise UnmurkError(f"{path}, line {number}: {error}") from None


def cube_text(table: Floats, title: str) -> str:
    """Of a (blue, green, red, 3) table over 0 to 1, in only what Resolve, Premiere and ffmpeg all read."""
    plain = re.sub(r"[^\w .,:@()-]", "_", title, flags=re.ASCII)[:200]
    rows = (f"{red:.6f} {green:.6f} {blue:.6f}" for red, green, blue in table.reshape(-1, 3).tolist())
    return "\n".join([f'TITLE "{plain}"', f"LUT_3D_SIZE {len(table)}", *rows, ""])


def _lines(path: Path) -> Iterator[str]:
    with explaining("read", path):
        if path.exists() and not path.is_file():
            raise UnmurkError(f"{path}: not a .cube file")
        with path.open("rb") as start:
            wide = start.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        # Titles and comments come in any encoding.
        with path.open(encoding="utf-16" if wide else "utf-8-sig", errors="replace") as file:
            yield from iter(lambda: file.readline(_LONGEST_LINE), "")


@dataclass
class _Cube:
    """A file as far as it is read. Its methods raise `ValueError` at the line that is wrong."""

    header: dict[str, list[float]] = field(default_factory=dict)
    values: array[float] = field(default_factory=lambda: array("f"))
    rows: int = 0  # that the header promises

    def add(self, words: list[str]) -> None:
        if (keyword := words[0].upper()) in _COUNTS:
            self._declare(keyword, _numbers(words[1:], _COUNTS[keyword]))
        # Makers add keywords of their own, which change nothing.
        elif keyword != "TITLE" and (self.values or keyword in ("NAN", "INF") or not keyword[0].isalpha()):
            if not self.rows:
                raise ValueError("LUT_3D_SIZE or LUT_1D_SIZE must come before the table; is this a .cube file?")
            self.values.extend(_numbers(words, 3))
            if len(self.values) > 3 * self.rows:
                raise ValueError(f"the table has more than the {self.rows} rows that its size calls for")
        elif keyword != "TITLE" and not re.fullmatch(r"[A-Z][A-Z0-9_]*(\".*)?", words[0]):
            raise ValueError(f"{words[0][:40]!r} is no keyword; is this a .cube file?")

    def _declare(self, keyword: str, numbers: list[float]) -> None:
        if keyword in self.header or self.values:
            raise ValueError(f"{keyword} must come once, before the table")
        if keyword in _MOST and not (numbers[0].is_integer() and 2 <= numbers[0] <= _MOST[keyword]):
            raise ValueError(f"{keyword} must be a whole number from 2 to {_MOST[keyword]}")
        self.header[keyword] = numbers
        self.rows = self._size("1D") + self._size("3D") ** 3
        if keyword.endswith("INPUT_RANGE") or {"DOMAIN_MIN", "DOMAIN_MAX"} <= self.header.keys():
            self._domains(keyword[4:6])

    def _size(self, kind: str) -> int:
        return int(self.header.get(f"LUT_{kind}_SIZE", [0])[0])

    def _domains(self, kind: str, *, first: bool = True) -> Floats:
        """(3, 2). `DOMAIN_MIN` and `DOMAIN_MAX` speak of the `first` table that a colour meets."""
        low, high = (self.header.get(f"DOMAIN_{end}") if first else None for end in ("MIN", "MAX"))
        own = self.header.get(f"LUT_{kind}_INPUT_RANGE")
        domains = floats([own] * 3 if own else np.c_[low or [0] * 3, high or [1] * 3])
        if (np.diff(domains) < _NARROWEST).any():
            raise ValueError("the domain's maximum must lie above its minimum")
        return domains

    def finished(self) -> Lut:
        if not self.rows:
            raise ValueError("there is no LUT_3D_SIZE or LUT_1D_SIZE; is this a .cube file?")
        if len(self.values) < 3 * self.rows:
            raise ValueError(f"the table ends after {len(self.values) // 3} of its {self.rows} rows")
        rows, points, size = floats(self.values).reshape(-1, 3), self._size("1D"), self._size("3D")
        domains = self._domains("1D" if points else "3D")
        curves = rows[:points].T if points else domains
        if size:
            table, spans = rows[points:].reshape(size, size, size, 3), self._domains("3D", first=not points)
        else:  # a table that changes nothing of what the curves give
            spans = np.c_[curves.min(1), curves.max(1) + 1]
            table = lerp(spans[:, 0], spans[:, 1], identity_table(2))
        if "LUT_IN_VIDEO_RANGE" in self.header:
            domains = _full_range(domains)
        if "LUT_OUT_VIDEO_RANGE" in self.header:
            table = _full_range(table)
        return Lut(floats(domains), floats((curves - spans[:, :1]) / np.diff(spans) * (len(table) - 1)), floats(table))


def _full_range(values: Floats) -> Floats:
    return (values - _VIDEO_BLACK) / (_VIDEO_WHITE - _VIDEO_BLACK)


def _numbers(words: list[str], count: int) -> list[float]:
    try:
        numbers = list(map(float, words))
        if len(numbers) == count and sum(map(abs, numbers)) < _LARGEST:
            return numbers
    except ValueError:
        pass
    raise ValueError(f"expected {count} {'number' if count == 1 else 'numbers'}, not {' '.join(words)[:40]!r}")
