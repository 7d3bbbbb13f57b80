"""A file that was dropped on the page: its copy, what it needs, and what is chosen for it."""

import io
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from unmurk.frames import Frame, key_frame_before
from unmurk.jobs.colour import converted, frame_at
from unmurk.jobs.glances import glance_at, suggest, telling_start
from unmurk.media.footage import Footage
from unmurk.media.reading import for_methods, open_footage
from unmurk.media.viewing import View, levels
from unmurk.sampling import proxy_size, spread
from unmurk.settings import Settings
from unmurk.web.choices import NO_VERB, Choices
from unmurk.web.store import Facts
from unmurk.web.wording import plain

_THUMBNAILS, _THUMBNAIL_PIXELS, _POSTER_PIXELS = 12, 108 * 192, 720 * 1280
_NEAR_KEY = 60  # frames that are decoded for a thumbnail; further on, the key frame stands in
_MOST_LIFT, _LIFTED = 8, 200  # the gain that a dark thumbnail may get, and the level that it brings highlights to
_LEAD = 3  # seconds that a first preview has before the end


@dataclass(eq=False)
class Clip:
    name: str  # the user's, with the folders that were dropped; it is never trusted as a path
    path: Path
    choices: Choices = field(default_factory=Choices)
    at: float = 0  # where the preview starts, in seconds
    about: Facts = field(default_factory=dict)
    verb_is_chosen: bool = False  # by the user; until then it follows the suggestion
    _surveyed: Settings | None = None

    @property
    def id(self) -> str:
        return self.path.parent.name

    @cached_property
    def footage(self) -> Footage:
        return for_methods(open_footage(self.path))

    def time_of(self, number: int) -> float:
        return float(self.footage.time(number) - self.footage.time(0))

    def frame_at(self, time: float) -> int:
        return frame_at("the moment", time, self.footage)

    def survey(self, choices: Choices) -> None:
        """Take these choices, and look at the clip through their LUT."""
        seen = Settings(input_lut=choices.lut)
        if seen != self._surveyed:
            footage, (height, width) = self.footage, View.of(self.footage).size
            found = suggest(glances := glance_at(converted(footage, seen)))
            if not self.about:
                latest = max(0, len(footage) - round(_LEAD * footage.rate))
                self.at = self.time_of(min(telling_start(glances, found.verb or "deflicker"), latest))
            if not self.verb_is_chosen:
                choices = choices.for_verb(found.verb)
            self._surveyed = seen
            self.about = {
                "verb": found.verb or NO_VERB,
                "reason": found.reason,
                "width": width,
                "height": height,
                "frames": len(footage),
                "seconds": self.time_of(len(footage)),
                "last": self.time_of(len(footage) - 1),
                "damaged": bool(footage.cut_short or footage.holes or footage.lost or footage.flawed),
            }
        self.choices = choices

    def in_own_words(self, problem: object, *files: Path | None) -> str:
        return plain(problem, {self.path: self.name} | {file: file.name for file in files if file})

    def poster(self, time: float) -> bytes:
        """The frame at a time, as a JPEG."""
        return _jpeg(self._small(self.frame_at(time), _POSTER_PIXELS))

    def thumbnail(self, place: int) -> bytes:
        """One of its `thumbnails`, as a JPEG. A dark one is brightened, or it would show nothing."""
        number = spread(len(self.footage), _THUMBNAILS)[place]
        key = key_frame_before(self.footage, number)
        picture = np.asarray(self._small(key if number - key > _NEAR_KEY else number, _THUMBNAIL_PIXELS))
        gain = np.clip(_LIFTED / (np.percentile(picture, 98) + 1), 1, _MOST_LIFT)
        return _jpeg(Image.fromarray((picture * gain).clip(0, 255).astype(np.uint8)))

    @property
    def thumbnails(self) -> int:
        return min(_THUMBNAILS, int(self.about["frames"]))

    def _small(self, number: int, pixels: int) -> Image.Image:
        view = View.of(self.footage)
        return Image.fromarray(levels(Frame.from_rgb(view.frame(number).rgb(proxy_size(view.size, pixels)))))


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(data := io.BytesIO(), "JPEG", quality=88)
    return data.getvalue()
