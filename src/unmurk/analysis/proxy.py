"""The small copy of a frame on which light, colour and motion are measured."""

from dataclasses import dataclass

from unmurk.analysis.cuts import Thumbnail, is_cut
from unmurk.analysis.overlays import Bars, Ink, find_bars
from unmurk.filters import Size
from unmurk.kernels.compiling import Floats
from unmurk.stage import Cut, Item, Stage, Window

_INK_EVERY = 4  # frames


@dataclass(frozen=True)
class Proxy:
    picture: Floats  # (3, h, w) R'G'B', nominally in [0, 1]
    guide: Floats  # the same of the source, or else the picture itself
    thumbnail: Thumbnail
    bars: Bars
    ink: Ink | None  # measured on every few frames


@dataclass(frozen=True)
class Shrink(Stage):
    size: Size
    reads_pixels = True

    def each(self, item: Item) -> Item:
        frame, source = item.frame, item.pixels.source
        picture = frame.rgb(self.size)
        guide = source.rgb(self.size) if source else picture
        ink = None if item.number % _INK_EVERY else Ink.of(frame)
        return item.noting(Proxy(picture, guide, Thumbnail(guide.mean(0)), find_bars(frame), ink))


class FindCuts(Stage):
    history = 1

    def __call__(self, window: Window) -> list[Item]:
        [item] = window.own
        cut = window.before and is_cut(window.before[0][Proxy].thumbnail, item[Proxy].thumbnail)
        return [item.noting(Cut()) if cut else item]
