"""What a stage is. A verb is a list of stages, and the engine runs them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from unmurk.filters import Size
from unmurk.frames import Frame
from unmurk.runtime import Runtime


@dataclass(frozen=True)
class Pixels:
    frame: Frame  # as far as it is restored
    given: Frame  # as it was read
    source: Frame | None = None  # the same moment before it was processed frame by frame


@dataclass(frozen=True)
class Item:
    """One frame on its way, with what earlier stages have noted of it. `item[Kind]` is the note of that type."""

    number: int
    held: Pixels | None  # only a stage that reads pixels can count on them
    notes: Mapping[type, Any] = field(default_factory=dict)

    @property
    def pixels(self) -> Pixels:
        assert self.held
        return self.held

    @property
    def frame(self) -> Frame:
        return self.pixels.frame

    def __getitem__[N](self, kind: type[N]) -> N:
        note: N = self.notes[kind]
        return note

    def get[N](self, kind: type[N]) -> N | None:
        return self.notes.get(kind)

    @property
    def is_cut(self) -> bool:
        return Cut in self.notes

    def noting(self, *notes: object) -> Item:
        return replace(self, notes={**self.notes, **{type(note): note for note in notes if note is not None}})

    def without(self, *kinds: type) -> Item:
        return replace(self, notes={kind: note for kind, note in self.notes.items() if kind not in kinds})

    def showing(self, frame: Frame) -> Item:
        return replace(self, held=replace(self.pixels, frame=frame))


@dataclass(frozen=True)
class Cut:
    """The note on a frame that starts a new shot."""


@dataclass(frozen=True)
class Networked:
    """The note on a frame that a network has worked on."""


@dataclass(frozen=True)
class Window:
    """The frames to do, between their history and their look-ahead. A clip's ends cut those short."""

    before: Sequence[Item]
    own: Sequence[Item]
    after: Sequence[Item]

    @property
    def items(self) -> list[Item]:
        return [*self.before, *self.own, *self.after]

    def shots(self) -> Iterator[Window]:
        """A window for each shot among the frames to do, with nothing of another shot in it."""
        items, first, end = self.items, len(self.before), len(self.before) + len(self.own)
        cuts = [index for index, item in enumerate(items) if index and item.is_cut]
        for start, stop in pairwise([0, *cuts, len(items)]):
            if start < end and stop > first:
                yield Window(items[start:first], items[max(start, first) : min(stop, end)], items[end:stop])


class Stage:
    """Takes frames in order and gives them in order. Windows may be done in any order and on any thread."""

    hop = 1  # the frames done at once, which start at a multiple of this
    history = 0
    look_ahead = 0
    reads_pixels = False
    writes_pixels = False

    def __call__(self, window: Window) -> Sequence[Item]:
        """The window's own frames, with new notes or pixels."""
        return [self.each(item) for item in window.own]

    def each(self, item: Item) -> Item:
        """For a stage that needs no neighbours."""
        raise NotImplementedError


class RecursiveStage[State](Stage):
    """A stage that carries a state from window to window, which therefore run one at a time."""

    warm_up = 0  # the frames that it must have done before its results are as good as they get

    def step(self, state: State | None, window: Window) -> tuple[State | None, Sequence[Item]]:
        raise NotImplementedError


def delay_of(stages: Sequence[Stage]) -> int:
    """The most frames that must follow a frame before these stages can give it."""
    return sum(stage.hop - 1 + stage.look_ahead for stage in stages)


@dataclass(frozen=True)
class Scope:
    """What the stages of a run are made for."""

    size: Size
    rate: float
    length: int | None  # a stream has none
    look_ahead: int  # the most frames by which all stages together may hold a frame back
    held: int  # how many frames' worth of memory a stage may fill with pixels of its own
    runtime: Runtime

    @property
    def live(self) -> bool:
        return self.length is None
