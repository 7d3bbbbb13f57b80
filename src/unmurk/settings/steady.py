"""Settings of the two methods that end in WaterWave."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unmurk.errors import UnmurkError
from unmurk.settings.common import Settings, option


@dataclass(frozen=True, kw_only=True)
class Steady(Settings):
    """What the two share."""

    despeckle: bool = option(False, "Remove marine snow and backscatter, with the neighbouring frames.")
    steps: int | None = option(
        None, "Steps of each fit that --preset paper makes; 20,000 if absent.", within=(1, 10**6)
    )
    flow_model: Any = option(None, "Your own optical flow: package.module:name or an ONNX file.", text=str)


@dataclass(frozen=True, kw_only=True)
class Water(Steady):
    """Restore the colour and contrast of underwater video."""

    enhancer: Any = option(None, "Your own per-frame enhancer: package.module:name or an ONNX file.", text=str)
    denoise: bool = option(False, "Also remove noise, as dark does: for deep and night dives.")
    look_from: Any = option(None, "Fit the colour correction on this clip, and hold it fixed.", text=Path)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.enhancer is not None and self.look_from is not None:
            raise UnmurkError("look_from fixes the built-in enhancer's look, so it cannot go with another enhancer")


@dataclass(frozen=True, kw_only=True)
class Deflicker(Steady):
    """Remove flicker from video."""

    source: Any = option(None, "The video before it was processed frame by frame, as a guide.", text=Path)
    spread: float = option(0.0, "Spread each lasting step of light or colour over this many seconds.", within=(0, 60))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.spread and self.preset == "paper":
            raise UnmurkError("spread is no part of the published method, so it cannot go with the paper preset")
