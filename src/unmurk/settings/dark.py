"""Settings of the dark method."""

from dataclasses import dataclass

from unmurk.settings.common import Settings, option


@dataclass(frozen=True, kw_only=True)
class Dark(Settings):
    """Brighten and denoise dark video."""

    denoise: float = option(1.0, "How much noise to remove: 0 is none, 2 is smoother than measured.", within=(0, 2))
    shadows: float = option(0.75, "How far uneven light is evened: 0 is one curve for the whole frame.", within=(0, 1))
    epochs: int = option(
        600, "Passes over the clip that --preset paper makes, half in each stage.", within=(2, 100_000)
    )
