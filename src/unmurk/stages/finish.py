"""The last stage of every verb."""

from dataclasses import dataclass

from unmurk.analysis.overlays import Overlay
from unmurk.stage import Item, Stage


@dataclass(frozen=True)
class Finish(Stage):
    """Give the overlays back, and as much of the rest as `strength` leaves.

    It writes into the frame that it gets, so the stage before it must have made that frame for this item alone.
    """

    strength: float
    reads_pixels = True

    def each(self, item: Item) -> Item:
        assert item.frame is not item.pixels.given
        item[Overlay].give_back(item.frame, item.pixels.given, 1 - self.strength)
        return item
