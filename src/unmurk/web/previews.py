"""The preview of the clip that is shown.

It is made at full strength and with no grade. The browser blends its halves and looks the colours up in a table that
the grade itself fills here, so those controls need no new preview.
"""

import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from unmurk.frames import Frame
from unmurk.jobs.colour import input_lut
from unmurk.jobs.preview import choose_frames, write_comparison
from unmurk.media.reading import open_footage
from unmurk.media.viewing import levels
from unmurk.settings import Dark, Excerpt, Output, Settings
from unmurk.settings.times import ROUNDING
from unmurk.stages.grade.grade import Grade
from unmurk.stages.grade.lut import identity_table
from unmurk.stages.grade.white import neutralising
from unmurk.web.choices import NO_VERB
from unmurk.web.clips import Clip
from unmurk.web.device import on_a_device
from unmurk.web.progress import Progress
from unmurk.web.store import Facts

_TABLE_SIZE = 33
_SETTLING = 0.4  # seconds for which a control must rest, where a picture stands in meanwhile


@dataclass(frozen=True)
class Look:
    """The settings that need no new preview. They are all in a table's address, so it cannot be another's."""

    strength: float
    exposure: float
    warmth: float
    tint: float
    saturation: float
    contrast: float
    white: str | None = None


_NO_LOOK = {one.name: getattr(Settings, one.name) for one in fields(Look)}


@dataclass(frozen=True)
class Recipe:
    """All that a preview's pixels depend on."""

    clip: Clip
    settings: Settings
    options: Output
    fitted: range
    shown: range

    @classmethod
    def of(cls, clip: Clip) -> Recipe:
        wanted = clip.choices.to_run
        fitted, shown = choose_frames(clip.footage, wanted, Excerpt(at=clip.time_of(clip.frame_at(clip.at))))
        settings = _bare(wanted, has_verb=clip.choices.verb != NO_VERB)
        if isinstance(wanted, Dark):  # which plans its exposure with its denoising
            settings = replace(settings, exposure=wanted.exposure)
        recipe = cls(clip, settings, clip.choices.options, fitted, shown)
        if wanted.white and recipe.place_of_white(wanted) is None:
            # Only the engine can measure it, after the strength, and tell whether it is in this shot.
            return replace(recipe, settings=replace(settings, white=wanted.white, strength=wanted.strength))
        return recipe

    def place_of_white(self, settings: Settings) -> int | None:
        """Among the frames shown."""
        point, (start, end) = settings.white_point, map(self.clip.time_of, (self.shown.start, self.shown.stop))
        if point and start <= point.time + ROUNDING < end:
            return self.clip.frame_at(point.time) - self.shown.start
        return None

    def resembles(self, other: Recipe) -> bool:
        """Whether its picture can stand in for the other's, with the table."""
        one, two = (replace(recipe, settings=_bare(recipe.settings)) for recipe in (self, other))
        return one == two and bool(self.settings.strength) == bool(other.settings.strength)


def _bare(settings: Settings, *, has_verb: bool = True) -> Settings:
    return replace(replace(settings, **_NO_LOOK), strength=float(has_verb))


@dataclass(eq=False)
class Preview:
    recipe: Recipe
    file: Path
    progress: Progress = field(default_factory=Progress)
    problem: str | None = None
    estimate: Facts | None = None  # once it is made

    def grade(self, settings: Settings) -> Grade:
        """What is left to do to its blended halves, for these settings."""
        grade, own = Grade.of(settings), self.recipe.settings
        if isinstance(settings, Dark):  # nearly what the next preview will show
            grade = replace(grade, exposure=(settings.exposure - own.exposure) * settings.strength)
        point, place = settings.white_point, self.recipe.place_of_white(settings)
        if point and place is not None:
            given, made = _halves(self.file, place)
            grade = grade.balanced(neutralising(made, given, self.blend(settings), point))
        return grade

    def blend(self, settings: Settings) -> float:
        """The share of its right half."""
        return min(1, settings.strength / own) if (own := self.recipe.settings.strength) else 1

    def facts(self, settings: Settings) -> Facts:
        clip, look = self.recipe.clip, {name: one for name in _NO_LOOK if (one := getattr(settings, name)) is not None}
        return {
            "id": self.file.name,
            "times": list(map(clip.time_of, self.recipe.shown)),
            "rate": float(clip.footage.nominal_rate),
            "blend": self.blend(settings),
            "table": f"previews/{self.file.name}/table?{urlencode(look)}",
        }


@lru_cache(1)
def _halves(file: Path, place: int) -> tuple[Frame, Frame]:
    both = Frame.from_rgb(next(open_footage(file).frames(place, place + 1)).rgb())
    height, width = both.size[0], both.size[1] // 2
    return both.cropped(0, 0, height, width), both.cropped(0, width, height, width)


def table_of(grade: Grade) -> bytes:
    """(blue, green, red, 3) of 8-bit R'G'B'; or nothing, for a grade that changes nothing."""
    if not grade:
        return b""
    colours = Frame.from_rgb(np.moveaxis(identity_table(_TABLE_SIZE), -1, 0).reshape(3, -1, _TABLE_SIZE))
    return levels(grade.applied(colours, colours, 1)).tobytes()


class Previews:
    def __init__(self, folder: Path) -> None:
        self._folder, self._worker = folder, ThreadPoolExecutor(1)
        self.wanted: Preview | None = None
        self._made: dict[Clip, Preview] = {}  # each clip's last

    @property
    def shown(self) -> Preview | None:
        """The one that is wanted, or one that stands in for it."""
        wanted = self.wanted
        made = wanted and self._made.get(wanted.recipe.clip)
        return made if wanted and made and made.recipe.resembles(wanted.recipe) else None

    def want(self, clip: Clip | None, *, again: bool = False) -> None:
        recipe, last = Recipe.of(clip) if clip else None, self.wanted
        if last and last.recipe == recipe and not (again and last.problem):
            return
        if last:
            last.progress.stopping.set()
        made = self._made.get(clip) if clip else None
        if not recipe or (made and made.recipe == recipe):
            self.wanted = made
            return
        suffix = ".png" if len(recipe.clip.footage) == 1 else ".mp4"
        self.wanted = Preview(recipe, self._folder / f"{uuid.uuid4().hex}{suffix}")
        self._worker.submit(self._make, self.wanted)

    def estimate(self, clip: Clip) -> Facts | None:
        made = self._made.get(clip)
        return made.estimate if made and made.recipe.resembles(Recipe.of(clip)) else None

    def forget(self, clip: Clip) -> None:
        if made := self._made.pop(clip, None):
            made.file.unlink(missing_ok=True)

    def close(self) -> None:
        self.want(None)
        self._worker.shutdown()

    def _make(self, preview: Preview) -> None:
        recipe, progress = preview.recipe, preview.progress
        if progress.stopping.wait(_SETTLING if self.shown else 0):
            return
        clip, listener = recipe.clip, progress.listener
        try:
            with on_a_device(recipe.settings, wait=False) as settings:
                lut = input_lut(settings, clip.footage.hdr)
                frames = recipe.fitted, recipe.shown
                trial = write_comparison(clip.footage, *frames, settings, recipe.options, preview.file, listener, lut)
        except Exception as error:
            preview.problem = clip.in_own_words(error, clip.choices.lut)
            return
        if progress.stopping.is_set():
            preview.file.unlink()
            return
        last, self._made[clip] = self._made.get(clip), preview
        preview.estimate = {"seconds": trial.seconds, "bytes": trial.bytes}
        if last:
            last.file.unlink(missing_ok=True)
