"""The settings that all three methods share."""

import os
from dataclasses import dataclass, field, fields
from numbers import Real
from pathlib import Path
from typing import Any, Literal, get_args

from unmurk.errors import UnmurkError
from unmurk.settings.times import WhitePoint

Preset = Literal["fast", "balanced", "best", "paper"]
COLOUR_CONTROLS = ("exposure", "warmth", "tint", "saturation", "contrast", "white", "input_lut")


def option[T](default: T, help: str, *, within: tuple[float, float] | None = None, text: type | None = None) -> T:
    """Declare a setting, which becomes an option of the command line too.

    `within` is the closed range of a number. `text` is what the command line parses it as, where Python takes more
    kinds than that (a path or an array, a name or a callable).
    """
    return field(default=default, metadata={"help": help, "within": within, "text": text})


@dataclass(frozen=True, kw_only=True)
class Settings:
    preset: Preset = option("balanced", "How much time to spend on the picture.")
    strength: float = option(1.0, "Scales the whole effect; 0 gives back the input.", within=(0, 1))
    exposure: float = option(0.0, "Stops to add to the automatic exposure.", within=(-8, 8))
    warmth: float = option(0.0, "From -1, bluer, to 1, more orange.", within=(-1, 1))
    tint: float = option(0.0, "From -1, greener, to 1, more magenta.", within=(-1, 1))
    saturation: float = option(1.0, "0 is grey, and 2 is twice as colourful.", within=(0, 2))
    contrast: float = option(1.0, "Multiplies the contrast of the mid-tones, up to 2.", within=(0, 2))
    white: str | None = option(None, "Make the thing at X,Y@TIME neutral, for its shot: 0.5,0.5@0:12 is the middle.")
    input_lut: str | os.PathLike[str] | None = option(None, "A .cube file to apply first, for log video.", text=Path)
    seed: int = option(0, "Seed of the fit.", within=(0, 2**32 - 1))
    device: str = option("auto", "auto, cpu, cuda, cuda:N or mps.")
    threads: int | None = option(None, "The most CPU cores to use; all of them if absent.", within=(1, 1024))

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, Preset)
        check_ranges(self)
        if not isinstance(self.input_lut, str | os.PathLike | None):
            raise UnmurkError(f"input_lut must be the path of a .cube file, not {type(self.input_lut).__name__}")
        _ = self.white_point

    @property
    def white_point(self) -> WhitePoint | None:
        return None if self.white is None else WhitePoint.parse(self.white)

    @property
    def has_colour_controls(self) -> bool:
        return any(getattr(self, name) != getattr(Settings, name) for name in COLOUR_CONTROLS)


def check_choice(name: str, value: object, choices: Any) -> None:
    """Refuse a value that is not in the `Literal` type `choices`."""
    if value not in get_args(choices):
        raise UnmurkError(f"{name} must be one of {', '.join(map(str, get_args(choices)))}, not {value!r}")


def check_ranges(options: Any) -> None:
    """Refuse a dataclass of `option`s in which a number lies outside its range."""
    for setting in fields(options):
        value, within = getattr(options, setting.name), setting.metadata["within"]
        absent = value is None and setting.default is None
        if within and not absent and not (isinstance(value, Real) and within[0] <= float(value) <= within[1]):
            raise UnmurkError(f"{setting.name} must be between {within[0]} and {within[1]}, not {value!r}")
