"""What the network learns from on a clip: fused crops, each with a target whose noise is independent of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmurk.analysis.alignment import Aligner
from unmurk.analysis.noise import HELD, PIXELS, deviations
from unmurk.analysis.planes import Planes
from unmurk.filters import smooth
from unmurk.frames import Frame
from unmurk.kernels.compiling import Floats, one_band
from unmurk.stage import Item, Pixels
from unmurk.stages.denoise.cleaning import Problem
from unmurk.stages.denoise.conditions import Conditions
from unmurk.stages.denoise.fusion import Estimate, Observation, predict
from unmurk.stages.denoise.sweeps import observe

BURST, CROP = 20, (240, 320)  # frames, and pixels
_COPYING = 0.15  # with more of its noise in the next frame than this, a clip's targets are taken further away
_HELD_SHARE = 0.75  # of the noise that the next frame repeats
_CODEC_BOUND = 3  # with less noise than this many times what a codec holds, that is nearly all the error
_GAP = 4  # frames
_CHROMA_WEIGHT = 4  # a chroma value covers four pixels


class Pair(NamedTuple):
    """Maps are (h, w, channels)."""

    cells: NDArray[np.float16]
    context: NDArray[np.float16]
    target: NDArray[np.float16]
    weight: NDArray[np.float16]  # (h, w, 2), for luma and chroma
    spectrum: Floats
    held: float = 0  # the share of the error that the target has too, since a codec holds it

    @classmethod
    def of(cls, given: Estimate, target: Planes, seen: Observation, trust: Floats | float) -> Pair:
        noise = seen.noise()
        problem = Problem.of(given, noise, seen.profile)
        # Errors count as they will be seen, so a level with little noise must not weigh as much as one with a lot.
        size = np.square(problem.scale / deviations(noise)[0].mean()) * trust
        size[1] *= _CHROMA_WEIGHT
        context, weight = (np.moveaxis(maps, 0, -1) for maps in (problem.context, size))
        maps = problem.cells(given.planes), context, problem.cells(target).clip(-1e4, 1e4), weight
        cells, context, wanted, weight = (np.ascontiguousarray(one, np.float16) for one in maps)
        quiet = 1 / (1 + (float(noise[PIXELS].mean()) / (_CODEC_BOUND * HELD)) ** 2)
        return cls(
            cells, context, wanted, weight, seen.profile.cosines, max(quiet, _HELD_SHARE * seen.profile.persistent)
        )


class Burst:
    """A few consecutive frames of one shot, fused in both directions."""

    def __init__(self, items: Sequence[Item], aligner: Aligner) -> None:
        self._aligner = replace(aligner, bands=one_band)
        self.seen = [observe(item, self._aligner) for item in items]
        self._light = np.cumsum([item[Conditions].step for item in items])
        self.states: dict[tuple[int, int], Estimate] = {}  # by frame, and by the direction that they come from
        self._expected: dict[tuple[int, int], Estimate] = {}
        self._onwards: dict[int, Floats] = {}  # the flow from a frame to the next
        for side in (1, -1):
            for index in range(len(items))[::-side]:
                self.states[index, side] = self.seen[index].alone().merged(self.expected(index, side))

    def expected(self, index: int, offset: int) -> Estimate | None:
        """What the frames from `offset` away on say of a frame."""
        if (index, offset) not in self._expected and (state := self.states.get((index + offset, np.sign(offset)))):
            light = float(self._light[index] - self._light[index + offset])
            known = self._aligner.inverse(self._onwards[index - 1]) if offset == -1 else None
            self._expected[index, offset], flow = predict(state, self.seen[index], light, self._aligner, known)
            self._onwards.setdefault(index, flow)
        return self._expected.get((index, offset))

    def pairs(self) -> Iterator[Pair]:
        """One for each frame, of three kinds in turn.

        The past and the frame predict the future; the future and the frame predict the past; past and future predict
        the frame. The first two have quiet targets. The third has a sharp one, which teaches what fusion blurs.
        """
        gap = _GAP if self.seen[0].profile.persistent > _COPYING else 1
        for index, seen in enumerate(self.seen):
            if index % 2 and (past := self.expected(index, -gap)) and (future := self.expected(index, gap)):
                given = past.merged(future)
                yield Pair.of(given, seen.planes, seen, 0.5 * given.frame_count / (given.frame_count + 3))
                continue
            side = 1 if (index % 4 < 2 if gap <= index < len(self.seen) - gap else index < gap) else -1
            if target := self.expected(index, side * gap):
                yield Pair.of(
                    self.states[index, -side], target.planes, seen, target.frame_count / (target.frame_count + 3)
                )


def cropped(item: Item, corner: tuple[int, int]) -> Item:
    frame = item.frame.cropped(*corner, *CROP)
    return Item(item.number, Pixels(frame, frame)).noting(item[Conditions])


def telling_crops(frame: Frame, count: int, random: np.random.Generator) -> list[tuple[int, int]]:
    """The top row and left column of up to `count` crops that hardly overlap, the detailed ones being likelier."""
    # Multiples of 16 keep a codec's blocks where they lie in whole frames.
    tops, lefts = (
        (np.linspace(0, max(0, side - crop), max(1, round(side / crop))).astype(int) // 16 * 16).tolist()
        for side, crop in zip(frame.size, CROP, strict=True)
    )
    corners = list(product(tops, lefts))
    small = np.concatenate([frame.cropped(*corner, *CROP).luma((30, 40)) for corner in corners])
    detail = np.sqrt(np.square(small - smooth(small)).mean((1, 2), np.float64)) + 1e-6
    chosen = random.choice(len(corners), min(count, len(corners)), replace=False, p=detail / detail.sum())
    return [corners[index] for index in chosen]
