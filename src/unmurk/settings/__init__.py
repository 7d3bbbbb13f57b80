"""What a user can choose. Each default and its help text is declared here once, and nothing here imports torch."""

from unmurk.settings.common import COLOUR_CONTROLS, Preset, Settings
from unmurk.settings.dark import Dark
from unmurk.settings.output import Excerpt, Output, Still
from unmurk.settings.steady import Deflicker, Water
from unmurk.settings.times import WhitePoint

__all__ = [
    "COLOUR_CONTROLS",
    "VERBS",
    "Dark",
    "Deflicker",
    "Excerpt",
    "Output",
    "Preset",
    "Settings",
    "Still",
    "Water",
    "WhitePoint",
]

VERBS: dict[str, type[Settings]] = {"dark": Dark, "water": Water, "deflicker": Deflicker}
