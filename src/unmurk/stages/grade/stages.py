"""Put the grade into a verb's stages."""

from dataclasses import dataclass

from unmurk.analysis.frame import analysis
from unmurk.settings import Settings, WhitePoint
from unmurk.stage import Item, Scope, Stage
from unmurk.stages.finish import Finish
from unmurk.stages.grade.grade import Grade
from unmurk.stages.grade.white import MeasureWhite, WhiteBalance

_PROXY_PIXELS = 72 * 128


def graded(
    stages: list[Stage], settings: Settings, scope: Scope, white: WhiteBalance | WhitePoint | None
) -> list[Stage]:
    """`white` is a point where it is yet to be measured. At a strength of 0 there are no `stages`."""
    grade, strength = Grade.of(settings), settings.strength
    if not grade and white is None:
        return stages
    noting = MeasureWhite(grade, strength, white, scope) if isinstance(white, WhitePoint) else _NoteGrade(grade, white)
    if strength == 1 and settings.preset != "paper" and not noting.reads_pixels:
        return [noting, *stages]  # the kernel that makes the picture grades its rows
    stages = stages or [*analysis(scope, _PROXY_PIXELS, rough=True), Finish(0)]
    [end] = (index for index, stage in enumerate(stages) if isinstance(stage, Finish))
    return [*stages[:end], noting, _BlendAndGrade(strength), Finish(1), *stages[end + 1 :]]


@dataclass(frozen=True)
class _NoteGrade(Stage):
    grade: Grade
    white: WhiteBalance | None

    def each(self, item: Item) -> Item:
        white = self.white
        return item.noting(self.grade.balanced(white.gains) if white and item.number in white.shot else self.grade)


@dataclass(frozen=True)
class _BlendAndGrade(Stage):
    """The grade comes after `strength`, so it takes that pass over from `Finish`."""

    strength: float
    reads_pixels = writes_pixels = True

    def each(self, item: Item) -> Item:
        return item.showing(item[Grade].applied(item.frame, item.pixels.given, self.strength))
