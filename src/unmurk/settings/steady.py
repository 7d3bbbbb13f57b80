"""Settings of the two methods that end in WaterWave."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unmurk.settings.common import Settings, option


@dataclass(frozen=True, kw_only=True)
class Water(Settings):
    """Restore the colour and contrast of underwater video."""


@dataclass(frozen=True, kw_only=True)
class Deflicker(Settings):
    """Remove flicker from video."""

    source: Any = option(None, "The video before it was processed frame by frame, as a guide.", text=Path)
