"""What is chosen for a clip, as the page's controls change it and as settings files hold it."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from unmurk.errors import UnmurkError
from unmurk.jobs.glances import only_graded
from unmurk.settings import VERBS, Output, Settings
from unmurk.settings.files import Saved, from_toml, to_toml
from unmurk.web.store import Facts
from unmurk.web.wording import changed

NO_VERB = "none"
# All that the page may set. None names a file or code.
_SLIDERS = ("strength", "exposure", "warmth", "tint", "saturation", "contrast")
_SWITCHES = {"water": ("despeckle", "denoise"), "deflicker": ("despeckle",)}
_CONTROLS = (*_SLIDERS, "preset", "white")


@dataclass(frozen=True)
class Choices:
    settings: Settings = field(default_factory=Settings)  # of no verb, for the colour controls alone
    options: Output = field(default_factory=Output)

    @classmethod
    def parse(cls, text: str, folder: Path) -> Choices:
        return cls(**vars(from_toml(text, folder=folder)))

    def text(self, folder: Path) -> str:
        return to_toml(self.settings, self.options, folder)

    @property
    def verb(self) -> str:
        return next((verb for verb, kind in VERBS.items() if isinstance(self.settings, kind)), NO_VERB)

    @property
    def lut(self) -> Path | None:
        return Path(self.settings.input_lut) if self.settings.input_lut else None

    @property
    def to_run(self) -> Settings:
        return only_graded(self.settings) if self.verb == NO_VERB else self.settings

    @property
    def changes_nothing(self) -> bool:
        return self.verb == NO_VERB and not self.settings.has_colour_controls

    @cached_property
    def facts(self) -> Facts:
        """`others` came from a settings file, and have no control."""
        names = (*_CONTROLS, *_SWITCHES.get(self.verb, ()))
        others = changed(self.settings) | changed(self.options)
        return {name: getattr(self.settings, name) for name in names} | {
            "verb": self.verb,
            "lut": self.lut and self.lut.name,
            "others": {name: one for name, one in others.items() if name not in (*names, "input_lut")},
        }

    def having(self, **values: Any) -> Choices:
        return replace(self, settings=type(self.settings)(**vars(self.settings) | values))

    def for_verb(self, verb: str | None) -> Choices:
        """Another verb keeps what all verbs share."""
        if (kind := VERBS.get(verb or NO_VERB, Settings)) is type(self.settings):
            return self
        return replace(self, settings=kind(**{one.name: getattr(self.settings, one.name) for one in fields(Settings)}))

    def edited(self, edits: Facts) -> Choices:
        if (verb := edits.get("verb", self.verb)) not in (*VERBS, NO_VERB):
            raise UnmurkError(f"there is no verb {verb!r}")
        values = {name: one for name, one in edits.items() if name != "verb"}
        if unknown := values.keys() - {*_CONTROLS, *_SWITCHES.get(verb, ())}:
            raise UnmurkError(f"the page cannot set {', '.join(sorted(unknown))}")
        return self.for_verb(verb).having(**values)

    def loading(self, saved: Saved) -> tuple[Choices, list[str]]:
        """Also what to tell the user. The files that it names are never opened: it may be anyone's."""
        loaded, notes = Choices(saved.settings, saved.options), []
        if wanted := loaded.lut:
            have = self.lut if self.lut and self.lut.name == wanted.name else None
            loaded = loaded.having(input_lut=have)
            notes += [] if have else [f"They name the LUT {wanted.name}: load it under Input LUT."]
        if guide := getattr(loaded.settings, "look_from", None):
            loaded = loaded.having(look_from=None)
            notes.append(f"They take their look from {Path(guide).name}, which only the command can do.")
        if notes:
            notes.append("The page never opens a file that settings name.")
        return loaded.for_verb(self.verb) if loaded.verb == NO_VERB else loaded, notes
