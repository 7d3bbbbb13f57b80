"""WaterWave: a wavelet-based temporal consistency field for underwater video (Zhu et al.)."""

from unmurk.papers.waterwave.method import Recipe, check_memory, restore
from unmurk.papers.waterwave.motion import Flow

__all__ = ["Flow", "Recipe", "check_memory", "restore"]
