"""The settings that all three methods share."""

from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, Literal, get_args

from unmurk.errors import UnmurkError

Preset = Literal["fast", "balanced", "best", "paper"]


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
    seed: int = option(0, "Seed of the fit.", within=(0, 2**32 - 1))
    device: str = option("auto", "auto, cpu, cuda, cuda:N or mps.")
    threads: int | None = option(None, "The most CPU cores to use; all of them if absent.", within=(1, 1024))

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, Preset)
        check_ranges(self)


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
