"""The deflicker verb, and what water shares with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from unmurk.analysis.frame import analysis
from unmurk.frames import Clip
from unmurk.settings import Deflicker, Preset
from unmurk.settings.steady import Steady
from unmurk.stage import Scope, Stage, delay_of
from unmurk.stages.correction import Correct
from unmurk.stages.deflicker import solver
from unmurk.stages.deflicker.bands import MeasureProfiles
from unmurk.stages.deflicker.borrowing import SteadyLights
from unmurk.stages.deflicker.shimmer import CalmShimmer
from unmurk.stages.deflicker.spreading import SpreadSteps
from unmurk.stages.deflicker.steadying import LONGEST, SHORTEST, Solver, steadying
from unmurk.stages.despeckle.stages import despeckling
from unmurk.stages.finish import Finish
from unmurk.stages.learned import Learned
from unmurk.stages.verb import Sampler


@dataclass(frozen=True)
class SteadyPreset:
    frames_a_minute: int
    proxy_pixels: int = 72 * 128  # light and colour are smooth, so they are measured on a picture of about this size
    rough_flow: bool = False
    calms_shimmer: bool = False


PRESETS: dict[Preset, SteadyPreset] = {
    "fast": SteadyPreset(1920, 54 * 96, rough_flow=True),
    "balanced": SteadyPreset(1920),
    "best": SteadyPreset(480, calms_shimmer=True),
    "paper": SteadyPreset(1),
}


class SteadyVerb:
    """The parts of a verb that ends in a steady correction."""

    def __init__(self, settings: Steady, scope: Scope) -> None:
        self.settings, self.scope, self.preset = settings, scope, PRESETS[settings.preset]
        self.frames_a_minute, self._flow_model = self.preset.frames_a_minute, None
        self.despeckling = despeckling(scope) if settings.despeckle else []
        if settings.flow_model is not None:
            from unmurk.plugins import FlowModel

            self._flow_model = FlowModel(settings.flow_model, scope.runtime)

    def analysis(self, also: Sequence[Stage] = ()) -> list[Stage]:
        model = None if self.settings.preset == "paper" else self._flow_model
        return analysis(self.scope, self.preset.proxy_pixels, rough=self.preset.rough_flow, flow_model=model, also=also)

    def steadying(self, solve: Solver, earlier: Sequence[Stage], later: Sequence[Stage] = ()) -> list[Stage]:
        """With what look-ahead the `earlier` and `later` stages have left."""
        scope = self.scope
        # Frames that a stage has changed cannot be read again, and take twice the room.
        allowed = (
            min(scope.look_ahead, max(8, scope.held // 4))
            if any(s.writes_pixels for s in earlier)
            else scope.look_ahead
        )
        # An enhancer's average look is only as sure as the frames are many that it is taken from.
        shortest = LONGEST if scope.live and solve is solver.guided else SHORTEST
        return steadying(solve, scope, max(2, allowed - delay_of([*earlier, *later, *self.ending()])), shortest)

    def ending(self, *, given_is_source: bool = False) -> list[Stage]:
        calming = [CalmShimmer(given_is_source=given_is_source)] if self.preset.calms_shimmer else []
        return [Correct(), *self.despeckling, *calming, Finish(self.settings.strength)]

    def as_published(self) -> list[Stage]:
        from unmurk.stages.paper import water_wave

        return [
            water_wave(self.settings.steps, self._flow_model, self.scope),
            *self.despeckling,
            Finish(self.settings.strength),
        ]


class DeflickerVerb(SteadyVerb):
    settings: Deflicker

    def learn(self, clip: Clip, guide: Clip | None, sample: Sampler) -> Learned:
        """Nothing is shared: each window has its own flicker."""
        return Learned()

    def stages(self, learned: Learned) -> list[Stage]:
        if self.settings.preset == "paper":
            return self.analysis() + self.as_published()
        spreading = [SpreadSteps(self.settings.spread, self.scope.rate)] if self.settings.spread else []
        if self.settings.source is not None:
            stages = self.analysis()
            return stages + self.steadying(solver.guided, stages, later=spreading) + spreading + self.ending()
        stages, lights = self.analysis(also=[MeasureProfiles()]), SteadyLights(self.settings.strength, self.scope.live)
        solve = partial(solver.unguided, neighbours=lights.neighbours)
        return [*stages, *self.steadying(solve, stages, later=[*spreading, lights]), *spreading, *self.ending(), lights]
