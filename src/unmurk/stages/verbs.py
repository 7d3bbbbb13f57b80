"""From settings to their verb."""

from unmurk.settings import Dark, Deflicker, Settings, Water
from unmurk.stage import Scope
from unmurk.stages.dark import DarkVerb
from unmurk.stages.deflicker.verb import DeflickerVerb
from unmurk.stages.verb import Verb
from unmurk.stages.water.verb import WaterVerb


def verb_for(settings: Settings, scope: Scope) -> Verb:
    if isinstance(settings, Dark):
        return DarkVerb(settings, scope)
    if isinstance(settings, Water):
        return WaterVerb(settings, scope)
    assert isinstance(settings, Deflicker)
    return DeflickerVerb(settings, scope)
