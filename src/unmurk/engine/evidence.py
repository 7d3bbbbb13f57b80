"""What was done to the frames, in numbers and in words, for whoever must vouch for a result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unmurk.analysis.noise import PIXELS
from unmurk.stage import Item, Networked
from unmurk.stages.denoise.conditions import Conditions

_EVERY = 16  # frames between those that are measured


@dataclass
class Tally:
    """Sums over frames, as plain values, so that those of segments can be stored and added."""

    frames: int = 0
    by_network: int = 0
    before: list[float] = field(default_factory=lambda: [0.0] * 3)  # of the measured frames' mean R', G' and B'
    after: list[float] = field(default_factory=lambda: [0.0] * 3)
    noise: float = 0.0  # of luma's standard deviation at the mean level, where it was measured
    with_noise: int = 0

    def add(self, item: Item) -> None:
        if self.frames % _EVERY == 0:
            given, made = (frame.rgb((1, 1)).ravel() for frame in (item.pixels.given, item.frame))
            self.before, self.after = (self.before + given).tolist(), (self.after + made).tolist()
            if conditions := item.get(Conditions):
                self.noise += float(np.sqrt(conditions.noise.at(given.mean(keepdims=True))[PIXELS, 0]))
                self.with_noise += 1
        self.frames += 1
        self.by_network += item.get(Networked) is not None


def evidence_of(tallies: Sequence[Tally]) -> dict[str, Any]:
    before, after = (np.sum([getattr(tally, name) for tally in tallies], 0) + 1e-4 for name in ("before", "after"))
    measured = sum(tally.with_noise for tally in tallies)
    return {
        "gain": [round(float(gain), 2) for gain in after / np.maximum(before, 1e-4)],
        "noise": round(255 * sum(tally.noise for tally in tallies) / measured, 2) if measured else None,
        "network_frames": sum(tally.by_network for tally in tallies),
    }


def in_words(evidence: dict[str, Any]) -> list[str]:
    red, green, blue = evidence["gain"]
    lines = [f"The mean levels were multiplied by {red:.2f} in red, {green:.2f} in green and {blue:.2f} in blue."]
    if (noise := evidence["noise"]) is not None:
        lines.append(f"The noise found had a standard deviation of {noise:.1f} levels in 255.")
    if stacked := evidence.get("stacked"):
        first, last, count = stacked["first"], stacked["last"], stacked["count"]
        lines.append(f"{count} of the frames {first} to {last}, counted from 0, were stacked on frame {stacked['on']}.")
    if count := evidence["network_frames"]:
        frames = "the picture" if count == 1 else f"{count} frames"
        return [*lines, f"A network ran on {frames}."]
    return [*lines, "No network ran."]
