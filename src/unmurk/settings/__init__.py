"""What a user can choose. Each default and its help text is declared here once, and nothing here imports torch."""

from unmurk.settings.common import Preset, Settings
from unmurk.settings.dark import Dark
from unmurk.settings.output import Output
from unmurk.settings.steady import Deflicker, Water

__all__ = ["Dark", "Deflicker", "Output", "Preset", "Settings", "Water"]
