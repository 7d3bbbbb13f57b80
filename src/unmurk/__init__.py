"""Restore dark and underwater video and remove flicker, learning from the clip itself."""

from importlib import import_module
from typing import TYPE_CHECKING

from unmurk.errors import DamageWarning, UnmurkError
from unmurk.settings import Dark, Deflicker, Output, Water
from unmurk.settings.files import load_settings, save_settings

__version__ = "0.2.0"
__all__ = [
    "DamageWarning",
    "Dark",
    "Deflicker",
    "Output",
    "Record",
    "UnmurkError",
    "Water",
    "load_settings",
    "lut",
    "restore",
    "restore_frames",
    "save_settings",
    "score",
    "still",
    "stream",
]

_MODULES = {"lut": "luts", "score": "scoring", "still": "stills"}

if TYPE_CHECKING:
    from unmurk.jobs.api import Record, restore, restore_frames, stream
    from unmurk.jobs.luts import lut
    from unmurk.jobs.scoring import score
    from unmurk.jobs.stills import still
else:

    def __getattr__(name: str) -> object:
        """The rest is imported on first use, since the libraries take a second."""
        if name not in __all__:
            raise AttributeError(f"module 'unmurk' has no attribute {name!r}")
        return getattr(import_module(f"unmurk.jobs.{_MODULES.get(name, 'api')}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
