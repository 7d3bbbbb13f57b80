"""The denoiser's presets, its stages, and what it learns from samples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from unmurk.analysis.alignment import Aligner, Search
from unmurk.analysis.noise import ProbeNoise
from unmurk.analysis.planes import CELL
from unmurk.frames import Clip, Frame, key_frame_before
from unmurk.kernels.compiling import Floats
from unmurk.sampling import spread
from unmurk.settings import Preset
from unmurk.stage import Item, Scope, Stage, Window
from unmurk.stages.denoise.cleaning import Clean, KeepNoise
from unmurk.stages.denoise.conditions import Conditions
from unmurk.stages.denoise.fit import Fit, are_enough, start_weights
from unmurk.stages.denoise.fixed_pattern import FixedPattern, RemoveFixedPattern
from unmurk.stages.denoise.live import Learn, learning_network, learning_pattern
from unmurk.stages.denoise.pairs import BURST, Burst, cropped, telling_crops
from unmurk.stages.denoise.sparse import REACH, Network
from unmurk.stages.denoise.sweeps import FuseBackwards, FuseForwards
from unmurk.stages.learned import FittedNetwork, Learned
from unmurk.stages.verb import Sampler

_LONGEST_WINDOW, _LOOK_AHEAD = 64, 8  # frames that are fused backwards at once, and that lead into them
_PATTERN_PLACES, _PATTERN_STEP = 4, 4  # in the clip, and frames between the three that are taken at each
_LONG_CLIP = 120_000_000  # pixels
# The share of the full fit by a clip's pixels, which keeps it to about a tenth of the run from 20 s of 1080p on.
_EFFORTS = {1e5: 0.03, 3e6: 0.15, 1.4e7: 0.45, 2.5e7: 0.45, 4e7: 0.75, 1.5e9: 0.75, 1e10: 1}
_WORKING = 64  # frames' worth of memory in the float planes that fusing and cleaning work on


@dataclass(frozen=True)
class DenoisePreset:
    frames_a_minute: int
    search: Search
    two_way: bool = True  # whether frames are fused backwards in time as well as forwards
    network: bool = True  # without one, octaves are shrunk
    quiet: float = 1.4 / 219  # nor is there one for frames with less visible noise, which an encoder adds anyway
    cell_grids: int = 1  # 1 to 4 placings of the network's cells
    bursts: int = 4  # places in the clip that the network learns from
    crops: int = 4  # from each
    steps: int = 440
    least_effort: float = 0


_BEST = DenoisePreset(
    frames_a_minute=100,
    search=Search(tile_rows=140, patches=16_000, polishes=2, thorough=True, grids=4),
    quiet=0,
    cell_grids=4,
    bursts=8,
    crops=2,
    steps=800,
    least_effort=1,
)
PRESETS: dict[Preset, DenoisePreset] = {
    "fast": DenoisePreset(1400, Search(tile_rows=70, patches=600), two_way=False, network=False),
    "balanced": DenoisePreset(700, Search(grids=2)),
    "best": _BEST,
    "paper": _BEST,  # for `water --denoise`: denoising is no part of the underwater paper
}


class Denoiser:
    def __init__(self, preset: DenoisePreset, amount: float, scope: Scope) -> None:
        self.preset, self._amount, self._scope = preset, amount, scope
        self.aligner = Aligner.of(scope.size, self.preset.search, scope.runtime.bands)
        probing = Search(min(Search.tile_rows, self.preset.search.tile_rows), self.preset.search.patches)
        self.probe = ProbeNoise(Aligner.of(scope.size, probing))
        self._fits = self.preset.network and min(scope.size) > 3 * REACH * CELL
        two_way = self.preset.two_way and not scope.live
        self._window = min(_LONGEST_WINDOW, max(4, scope.held // 9)) if two_way else 0
        # Frames' worth of memory. What is found for a frame takes twice its room.
        self.held = 4 * self._window + _WORKING

    def stages(self, learned: Learned, shown: Callable[[Item, Floats, Floats], Frame]) -> list[Stage]:
        """For frames whose `Conditions` are noted. `shown` makes a frame of their clean planes."""
        if not self._amount:
            return [KeepNoise(shown)]
        preset, backwards = self.preset, []
        if self._window:
            backwards = [FuseBackwards(self.aligner, self._window, min(_LOOK_AHEAD, max(4, self._window // 3)))]
        network = self._networks(learned.network) if preset.network else None
        evening: list[Stage] = [RemoveFixedPattern(learned.fixed_pattern)] if learned.fixed_pattern else []
        if self._scope.live:
            fitting = [Learn(partial(learning_network, self.aligner, self._scope.runtime))] if self._fits else []
            evening = [Learn(learning_pattern), RemoveFixedPattern(None), *fitting]
        return [
            *evening,
            *backwards,
            FuseForwards(self.aligner),
            Clean(self._amount, network, preset.cell_grids, self.aligner.tile, shown),
        ]

    def learn(self, clip: Clip, planning: Sequence[Stage], sample: Sampler) -> Learned:
        """`planning` notes a frame's `Conditions`."""
        if not self._amount or self._scope.live:
            return Learned()
        places = _bursts(clip, _PATTERN_PLACES, 2 * _PATTERN_STEP + 1)
        pattern = FixedPattern.of(
            [f for span in places for f in islice(clip.frames(span.start, span.stop), 0, None, _PATTERN_STEP)]
        )
        return Learned(self._fitted(clip, planning, sample, pattern) if self._fits else None, pattern)

    def _fitted(
        self, clip: Clip, planning: Sequence[Stage], sample: Sampler, pattern: FixedPattern | None
    ) -> FittedNetwork | None:
        preset, runtime = self.preset, self._scope.runtime
        pixels = np.log(len(clip) * clip.size[0] * clip.size[1])
        effort = max(preset.least_effort, float(np.interp(pixels, np.log(list(_EFFORTS)), list(_EFFORTS.values()))))
        spans, random = (
            _bursts(clip, max(1, round(preset.bursts * effort)), BURST),
            np.random.default_rng(runtime.settings.seed),
        )
        crops = round(preset.bursts * preset.crops * effort / len(spans)) or 1

        def crops_of_bursts() -> Iterator[list[Item]]:
            for done, span in enumerate(spans, 1):
                shots = (shot.own for shot in Window([], sample(clip, planning, span), []).shots())
                items = [item for item in max(shots, key=len) if item[Conditions].noisy]
                items = list(map(RemoveFixedPattern(pattern).each, items)) if pattern else items
                for corner in telling_crops(items[len(items) // 2].frame, crops, random) if items else ():
                    yield [cropped(item, corner) for item in items]
                runtime.report("sampling", done * BURST, len(spans) * BURST, "frames")

        found = runtime.map(lambda items: list(Burst(items, self.aligner).pairs()), crops_of_bursts())
        pairs = [pair for some in found for pair in some]
        if not are_enough(pairs):
            return None
        fit = Fit(pairs, steps := round(preset.steps * effort), runtime)
        for done in range(1, steps + 1):
            fit.step()
            runtime.report("learning", done, steps, "steps")
        return fit.judged()

    def _networks(self, learned: FittedNetwork | None) -> Callable[[Item], Network]:
        """For each frame. It imports PyTorch when the first noisy one comes."""

        @lru_cache(maxsize=2)
        def runner(fitted: FittedNetwork | None) -> Network:
            from unmurk.stages.denoise.network import Runner

            chosen = fitted or FittedNetwork(start_weights(), 1)
            return Runner(chosen.weights, chosen.trust, self._scope.runtime.device())

        return lambda item: runner(item.get(FittedNetwork) or learned)


def _bursts(clip: Clip, count: int, length: int) -> list[range]:
    """Spans spread over a clip. In a long one they lie just after key frames, so that little is decoded in vain."""
    starts = spread(max(1, len(clip) - length), min(count, -(-len(clip) // length)))
    if len(clip) * clip.size[0] * clip.size[1] > _LONG_CLIP:
        latest = [key_frame_before(clip, start) for start in starts]
        # Not at them, since a key frame's noise is unlike the rest's.
        near = (key + _PATTERN_STEP + length * latest[:index].count(key) for index, key in enumerate(latest))
        starts = list(map(min, starts, near, strict=True))
    return [range(start, min(start + length, len(clip))) for start in starts]
