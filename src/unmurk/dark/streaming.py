"""Survey the clip and learn its noise; then fuse, denoise and brighten it a window at a time."""

from collections.abc import Iterator
from dataclasses import fields
from functools import partial
from itertools import islice

import torch

from unmurk.dark.alignment import Aligner
from unmurk.dark.bottleneck import Bottleneck
from unmurk.dark.finishing import Denoiser, finished, stored_chroma
from unmurk.dark.fusion import Estimate, Step, sweep
from unmurk.dark.learning import learn
from unmurk.dark.noise import CELLS
from unmurk.dark.presets import EFFORTS
from unmurk.dark.survey import survey
from unmurk.dark.timeline import Timeline
from unmurk.dark.tone import brighten
from unmurk.frames import Clip, Frame
from unmurk.method import Fit
from unmurk.runtime import Runtime, ahead
from unmurk.settings import Dark

_LEAD_IN, _LOOK_AHEAD = 16, 8  # frames that the two sweeps run before their results are used
_WINDOW_PIXELS = 72_000_000
_FINISHERS = 3  # threads; more would only wait for the two sweeps

Numbered = tuple[int, Frame]
# A frame, the forward sweep's step, and what the backward sweep expects of it.
Swept = tuple[Numbered, Step, Estimate | None]


class StreamingMethod:
    def __init__(self, clip: Clip, settings: Dark, runtime: Runtime, brighten: bool) -> None:
        self.clip, self.settings, self.runtime, self.brighten = clip, settings, runtime, brighten
        self.aligner = Aligner.of(clip.size, EFFORTS[settings.preset])
        self.window = min(64, max(8, _WINDOW_PIXELS // (clip.size[0] * clip.size[1])))
        self.segment_length = self.window * self.aligner.effort.windows

    def fit(self) -> Fit:
        surveyed = survey(self.clip, self.aligner, self.runtime)
        timeline = Timeline.of(surveyed, self.clip.rate, self.settings.exposure)
        network, trust = learn(self.clip, timeline, surveyed.spectra.median(0).values, self.aligner, self.runtime)
        weights = {f"network.{name}": weight.cpu() for name, weight in network.state_dict().items()}
        return vars(timeline) | weights | {"width": torch.tensor(network.width), "trust": torch.tensor(trust)}

    def restore(self, fit: Fit, start: int, stop: int) -> Iterator[Frame]:
        timeline = Timeline(*(fit[field.name] for field in fields(Timeline)))
        network = Bottleneck(fit["network.log_spectrum"].exp(), int(fit["width"])).requires_grad_(False)
        network.load_state_dict({name: fit[f"network.{name}"] for name in network.state_dict()})
        layers = network.to(self.runtime.device).layers(self.runtime.network_dtype)
        finish = partial(self._finish, timeline, Denoiser(layers, float(fit["trust"]), self.aligner.effort.cell_grids))
        return self.runtime.map(finish, ahead(self._swept(timeline, start, stop)), _FINISHERS)

    def _finish(self, timeline: Timeline, denoiser: Denoiser, swept: Swept) -> Frame:
        (index, frame), step, future = swept
        denoise = self.settings.denoise
        clean = finished(denoiser, step.state.merged(future), step.seen, denoise)
        luma = clean.luma[:, : frame.size[0], : frame.size[1]]
        chroma = stored_chroma(clean, frame, step.seen.noise[CELLS][1:] * denoise)
        if self.brighten:
            luma, chroma = brighten(luma, chroma, timeline.look(index, luma.device), frame.coding)
        return frame.with_planes(luma, chroma)

    def _swept(self, timeline: Timeline, start: int, stop: int) -> Iterator[Swept]:
        first = max(0, start - _LEAD_IN)
        stored = self.clip.frames(first, stop + _LOOK_AHEAD)
        frames = enumerate((frame.to(self.runtime.device) for frame in stored), first)
        last = None
        for step in self._sweep(timeline, list(islice(frames, start - first))):
            last = step
        for window, futures in ahead(self._windows(timeline, frames, stop - start), 1):
            for step in self._sweep(timeline, window.copy(), last):
                last = step
                yield window.pop(0), step, futures.pop()

    def _windows(
        self, timeline: Timeline, frames: Iterator[Numbered], count: int
    ) -> Iterator[tuple[list[Numbered], list[Estimate | None]]]:
        """Windows of the first `count` frames, each with the backward sweep's expectations, last frame first."""
        if not self.aligner.effort.two_way:
            for numbered in islice(frames, count):
                yield [numbered], [None]
            return
        held: list[Numbered] = []
        for done in range(0, count, self.window):
            length = min(self.window, count - done)
            held += islice(frames, length + _LOOK_AHEAD - len(held))
            steps = islice(self._sweep(timeline, held[::-1]), max(0, len(held) - length), None)
            # Half precision halves the window's memory, and is still eight times finer than 8 bits at white.
            yield held[:length], [e and Estimate(e.planes.cast(torch.float16), e.evidence) for _, e, _ in steps]
            held = held[length:]

    def _sweep(self, timeline: Timeline, frames: list[Numbered], after: Step | None = None) -> Iterator[Step]:
        observations = (timeline.observe(*numbered, self.aligner.tile) for numbered in frames)
        return self.runtime.paced(sweep(observations, self.aligner, after))
