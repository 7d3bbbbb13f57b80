"""Fusion as stages: backwards through each window of frames, and then forwards through all."""

from dataclasses import dataclass

from unmurk.analysis.alignment import Aligner
from unmurk.analysis.noise import Levels
from unmurk.analysis.planes import Planes
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item, RecursiveStage, Stage, Window
from unmurk.stages.denoise.conditions import Conditions
from unmurk.stages.denoise.fusion import Estimate, Observation, predict


@dataclass(frozen=True)
class Future:
    """What the frames after a frame say of it."""

    estimate: Estimate  # compact
    flow: Floats  # to the next frame


@dataclass(frozen=True)
class Past:
    """A frame's mean with the frames before it."""

    estimate: Estimate
    levels: Levels  # of the frame's own light, by which its noise is looked up


def observe(item: Item, aligner: Aligner) -> Observation:
    given = item[Conditions]
    return Observation(Planes.of(item.frame, aligner.tile, given.gains, aligner.bands), given.noise)


class FuseBackwards(Stage):
    reads_pixels = writes_pixels = True

    def __init__(self, aligner: Aligner, hop: int, look_ahead: int) -> None:
        self._aligner, self.hop, self.look_ahead = aligner, hop, look_ahead

    def __call__(self, window: Window) -> list[Item]:
        return [item for shot in window.shots() for item in self._swept(shot)]

    def _swept(self, shot: Window) -> list[Item]:
        items, bands = [*shot.own, *shot.after], self._aligner.bands
        state = observe(items[-1], self._aligner).alone()
        for index in reversed(range(len(items) - 1)):
            seen = observe(items[index], self._aligner)
            expected, flow = predict(state, seen, -items[index + 1][Conditions].step, self._aligner)
            state = seen.alone().merged(expected, bands) if index else state
            if index < len(shot.own):
                items[index] = items[index].noting(Future(expected._replace(planes=expected.planes.compact()), flow))
        return items[: len(shot.own)]


@dataclass(frozen=True)
class FuseForwards(RecursiveStage[tuple[Estimate, Floats | None]]):
    """Its state is the running mean, and the flow from its frame to the next if that is known."""

    aligner: Aligner
    warm_up = 16
    reads_pixels = writes_pixels = True

    def step(
        self, state: tuple[Estimate, Floats | None] | None, window: Window
    ) -> tuple[tuple[Estimate, Floats | None], list[Item]]:
        [item], aligner = window.own, self.aligner
        seen = observe(item, aligner)
        estimate = seen.alone()
        if state and not item.is_cut:
            known = None if state[1] is None or aligner.search.thorough else aligner.inverse(state[1])
            expected, _ = predict(state[0], seen, item[Conditions].step, aligner, known)
            estimate = estimate.merged(expected, aligner.bands)
        future = item.get(Future)
        return (estimate, future.flow if future else None), [item.noting(Past(estimate, seen.levels))]
