"""What a user can choose. Each default and its help text is declared here once, and nothing here imports torch."""

from unmurk.settings.common import Preset, Settings
from unmurk.settings.dark import Dark
from unmurk.settings.output import Excerpt, Output, Still
from unmurk.settings.steady import Deflicker, Water

__all__ = ["VERBS", "Dark", "Deflicker", "Excerpt", "Output", "Preset", "Settings", "Still", "Water"]

VERBS: dict[str, type[Settings]] = {"dark": Dark, "water": Water, "deflicker": Deflicker}
