"""The dark verb: plan the tone, denoise, and brighten."""

from unmurk.analysis.frame import analysis
from unmurk.frames import Clip, Frame
from unmurk.kernels.compiling import Floats
from unmurk.settings import Dark
from unmurk.stage import Item, Scope, Stage, delay_of
from unmurk.stages.denoise.denoiser import PRESETS, Denoiser
from unmurk.stages.finish import Finish
from unmurk.stages.grade.grade import Grade
from unmurk.stages.learned import Learned
from unmurk.stages.tone.look import Look
from unmurk.stages.tone.planning import PlanBrightening, SampleLight
from unmurk.stages.verb import Sampler

_PROXY_PIXELS = 72 * 128
_LIVE_LOOK_AHEAD = 5  # frames, which leaves two for fusing and cleaning to overlap
_LEAST_LOOK_AHEAD = 40  # frames, however many the denoiser holds


class DarkVerb:
    def __init__(self, settings: Dark, scope: Scope) -> None:
        self._settings, self._scope = settings, scope
        self.denoiser = Denoiser(PRESETS[settings.preset], settings.denoise, scope)
        self.frames_a_minute = self.denoiser.preset.frames_a_minute

    def learn(self, clip: Clip, guide: Clip | None, sample: Sampler) -> Learned:
        return Learned() if self._settings.preset == "paper" else self.denoiser.learn(clip, self.planning(), sample)

    def stages(self, learned: Learned) -> list[Stage]:
        settings, scope = self._settings, self._scope
        if settings.preset == "paper":
            from unmurk.stages.paper import self_learned_bottleneck

            return [
                *analysis(scope, _PROXY_PIXELS),
                self_learned_bottleneck(settings, scope),
                Finish(settings.strength),
            ]
        return [*self.planning(), *self.denoiser.stages(learned, _brightened), Finish(settings.strength)]

    def planning(self) -> list[Stage]:
        settings, scope, denoiser = self._settings, self._scope, self.denoiser
        stages = analysis(scope, _PROXY_PIXELS, rough=True, also=[denoiser.probe])
        look_ahead = min(scope.look_ahead, max(_LEAST_LOOK_AHEAD, scope.held - denoiser.held)) - delay_of(stages)
        look_ahead = min(look_ahead, _LIVE_LOOK_AHEAD) if scope.live else look_ahead
        quiet = denoiser.preset.quiet / max(1, settings.denoise)
        return [
            *stages,
            SampleLight(settings.shadows, scope.size),
            PlanBrightening(scope, look_ahead, settings.exposure, quiet),
        ]


def _brightened(item: Item, luma: Floats, chroma: Floats) -> Frame:
    return item[Look].applied(item.frame, luma, chroma, item.get(Grade))
