"""One picture from the frames around a moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unmurk.analysis.frame import Scene, analysis
from unmurk.analysis.noise import PIXELS
from unmurk.engine.evidence import Tally, evidence_of
from unmurk.engine.restoration import Restoration
from unmurk.engine.white import Spot
from unmurk.filters import floats, smooth
from unmurk.frames import Clip, Frame, FrameList
from unmurk.runtime import Runtime, ahead
from unmurk.sampling import proxy_size
from unmurk.settings import Dark, Settings, Water
from unmurk.stage import Item, Stage, Window
from unmurk.stages.denoise.cleaning import in_own_light
from unmurk.stages.denoise.conditions import Conditions
from unmurk.stages.denoise.denoiser import PRESETS, Denoiser
from unmurk.stages.denoise.sweeps import Past
from unmurk.stages.grade.white import WhiteBalance
from unmurk.stages.learned import Learned
from unmurk.stages.stacking.region import stack_region
from unmurk.stages.stacking.tracking import Region
from unmurk.stages.stacking.whole import stack
from unmurk.stages.tone.planning import PlanDenoising

_PIXELS_A_SIDE = 100_000_000  # that are held of the frames on each side
_FEWEST, _MOST = 8, 150  # frames on each side
_UNSEEN = 0.6 / 255  # the standard deviation of noise that it is not worth more frames to lower
_EXPOSED = 0.45  # the mean level of a result
_PRESET = replace(PRESETS["best"], bursts=4, steps=440)
_PROXY_PIXELS, _SHARPNESS_PIXELS = 72 * 128, 360 * 640


def reach_of(size: tuple[int, int]) -> int:
    """The most frames on each side that go into a still."""
    return min(max(_PIXELS_A_SIDE // (size[0] * size[1]), _FEWEST), _MOST)


def sharpest(clip: Clip, span: range) -> int:
    """The frame with the most detail for its light, at a scale that shake blurs and that noise hardly reaches."""
    size = proxy_size(clip.size, min(_SHARPNESS_PIXELS, clip.size[0] * clip.size[1] // 4))

    def sharpness(frame: Frame) -> float:
        calm = smooth(frame.luma(size))
        return float(np.square(calm - smooth(calm, 2)).mean() / (calm.mean() + 0.02) ** 2)

    return span[int(np.argmax([sharpness(frame) for frame in ahead(clip.frames(span.start, span.stop))]))]


@dataclass(frozen=True)
class Still:
    frame: Frame
    evidence: dict[str, Any]


class Stills:
    """Stacks a clip's frames with `best`'s care, and gives the result the look of `settings`, if there are any."""

    def __init__(
        self, clip: Clip, settings: Settings | None, runtime: Runtime, guide: Clip | None, white: Spot | None = None
    ) -> None:
        self._clip, self._settings, self._runtime, self._guide = clip, settings, runtime, guide
        self._white = white
        self._balances: list[WhiteBalance | None] = []  # once it is measured
        self._engine = Restoration(clip, Dark(), runtime)
        scope = self._engine.scope
        self._amount = settings.denoise if isinstance(settings, Dark) else 1
        self._denoiser = Denoiser(_PRESET, self._amount, scope)
        probing = analysis(scope, _PROXY_PIXELS, also=[self._denoiser.probe])
        self._planning: Sequence[Stage] = [*probing, PlanDenoising(scope, scope.look_ahead)]
        self._learned: Learned | None = None

    def at(self, number: int, region: Region | None, zoom: int, first: int = 0) -> Still:
        """The evidence counts frames from `first`."""
        reach = reach_of(self._clip.size)
        span = range(len(self._clip))[max(0, number - reach) : number + reach + 1]
        items = self._engine.sample(self._clip, self._planning, span)
        middle = number - span.start
        [shot] = Window(items[:middle], [items[middle]], items[middle + 1 :]).shots()
        items, middle, tally = shot.items, len(shot.before), Tally()
        if region or zoom > 1:
            frame, numbers = stack_region(items, middle, region or Region(0, 0, *self._clip.size[::-1]), zoom)
            own, (x, y, width, height) = items[middle], region or Region(0, 0, *self._clip.size[::-1])
            given = own.frame.cropped(y - y % 2, x - x % 2, height, width)
            item = replace(own, held=replace(own.pixels, given=given))
        else:
            item, numbers = self._whole(items, middle)
            frame = item.frame
        tally.add(item.showing(shown := self._shown(frame, number, region)))
        used = [first + span.start + each for each in numbers]
        stacked = {"on": first + number, "first": used[0], "last": used[-1], "count": len(used), "frames": used}
        return Still(shown, evidence_of([tally]) | {"stacked": stacked})

    def _whole(self, items: list[Item], middle: int) -> tuple[Item, list[int]]:
        if not self._amount:
            return items[middle], [middle]
        own = items[middle]
        level = max(float(own[Scene].picture.mean()), 0.02)
        shown = float(own[Conditions].noise.at(floats([level]))[PIXELS, 0]) * max(1, _EXPOSED / level) ** 2
        reach = max(_FEWEST // 2, round(shown / _UNSEEN**2 / 2))
        items, middle = items[max(0, middle - reach) : middle + reach + 1], min(middle, reach)
        if reach > _FEWEST and not self._learned:  # with less noise, the network's start does as well as a fit
            self._learned = self._denoiser.learn(self._clip, self._planning, self._engine.sample)
        learned = self._learned or Learned()
        if pattern := learned.fixed_pattern:
            for index, item in enumerate(items):
                items[index] = item.showing(pattern.removed(item.frame))
        found = stack(items, middle, self._denoiser.aligner, self._runtime)
        clean = self._denoiser.stages(learned, in_own_light)[-1]
        return clean.each(items[middle].noting(Past(found.estimate, found.seen.levels))), found.numbers

    def _shown(self, frame: Frame, number: int, region: Region | None) -> Frame:
        """It is clean already, so it only gets its light and colour, as a photograph would."""
        if (settings := self._settings) is None:
            return frame
        settings = replace(settings, preset="fast")
        settings = replace(settings, denoise=False) if isinstance(settings, Dark | Water) else settings
        clip, point = FrameList([frame]), self._white and self._white.point_in(number, region)
        own = point and Spot(point, 0, clip, None, 0)
        engine = Restoration(clip, settings, self._runtime, self._guide, white=own)
        learned = engine.learn()
        if self._white and not own:
            video = Restoration(self._clip, settings, self._runtime, self._guide, white=self._white)
            [balance] = self._balances = self._balances or [video.white_balance(learned)]
            if balance and number in balance.shot:
                learned = replace(learned, white=replace(balance, shot=range(1)))
        return next(engine.restore(learned, 0, 1))
