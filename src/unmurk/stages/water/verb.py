"""The water verb: an enhancer, built in or a user's, that is then held steady."""

from dataclasses import replace

import numpy as np

from unmurk.analysis.frame import Scene
from unmurk.frames import Clip
from unmurk.kernels.compiling import Floats
from unmurk.sampling import spread
from unmurk.settings import Water
from unmurk.stage import Item, Scope, Stage, delay_of
from unmurk.stages.correction import Correction
from unmurk.stages.deflicker import solver
from unmurk.stages.deflicker.verb import SteadyVerb
from unmurk.stages.denoise.cleaning import in_own_light
from unmurk.stages.denoise.denoiser import PRESETS, Denoiser
from unmurk.stages.learned import Learned
from unmurk.stages.tone.planning import PlanDenoising
from unmurk.stages.verb import Sampler
from unmurk.stages.water.planning import planning
from unmurk.stages.water.pooling import typical_look
from unmurk.stages.water.survey import even_look

_SAMPLES = 12  # frames of `look_from`


class WaterVerb(SteadyVerb):
    settings: Water

    def __init__(self, settings: Water, scope: Scope) -> None:
        super().__init__(settings, scope)
        self._enhancing: list[Stage] = []
        if settings.enhancer is not None:
            from unmurk.stages.water.enhancer import enhancing

            self._enhancing = [enhancing(settings.enhancer, scope.runtime)]
        self._denoiser = Denoiser(PRESETS[settings.preset], 1, scope) if settings.denoise else None
        if self._denoiser:
            self.frames_a_minute = self._denoiser.preset.frames_a_minute

    def learn(self, clip: Clip, guide: Clip | None, sample: Sampler) -> Learned:
        learned = self._denoiser.learn(clip, self._planning(), sample) if self._denoiser else Learned()
        if guide is None:
            return learned
        scenes, stages = [], type(self)(Water(preset="fast"), replace(self.scope, size=guide.size)).analysis()
        for number in (numbers := spread(len(guide), _SAMPLES)):
            scenes.append(sample(guide, stages, range(number, number + 1))[0][Scene])
            self.scope.runtime.report("fitting the look", len(scenes), len(numbers), "frames")
        looks, weights = [even_look(scene) for scene in scenes], np.ones(len(scenes), np.float32)
        return replace(learned, look=typical_look(looks, weights, scenes[len(scenes) // 2].picture))

    def stages(self, learned: Learned) -> list[Stage]:
        denoising = self._denoiser.stages(learned, in_own_light) if self._denoiser else []
        if self._enhancing:
            # The enhancer gets the clean frames, and what it makes of them is analysed afresh.
            stages = [*(self._planning() if denoising else []), *denoising, *self._enhancing, *self.analysis()]
            if self.settings.preset == "paper":
                return stages + self.as_published()
            return stages + self.steadying(solver.guided, stages) + self.ending()
        stages = self._planning() if denoising else self.analysis()
        if self.settings.preset == "paper":
            return [*stages, *denoising, _EnhanceEach(learned.look), *self.as_published()]

        ending = self.ending(given_is_source=True)
        allowed = self.scope.look_ahead - delay_of([*stages, *denoising, *ending])
        return [*stages, *planning(self.scope.rate, max(0, allowed), learned.look), *denoising, *ending]

    def _planning(self) -> list[Stage]:
        assert self._denoiser
        stages = self.analysis(also=[self._denoiser.probe])
        return [*stages, PlanDenoising(self.scope, (self.scope.look_ahead - delay_of(stages)) // 3)]


class _EnhanceEach(Stage):
    """The built-in enhancer on each frame by itself, which is what the published method steadies."""

    reads_pixels = writes_pixels = True

    def __init__(self, fixed_look: Floats | None) -> None:
        self._fixed_look = fixed_look

    def each(self, item: Item) -> Item:
        look = even_look(item[Scene]) if self._fixed_look is None else self._fixed_look
        enhanced = Correction(look[..., None, None]).applied(item.frame)
        return replace(item, held=replace(item.pixels, frame=enhanced, source=item.frame))
