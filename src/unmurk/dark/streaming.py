"""Survey the clip and learn its noise; then fuse, denoise and brighten it a window at a time."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import chain, islice
from threading import Semaphore

import torch
from torch import Tensor

from unmurk.dark.alignment import Aligner
from unmurk.dark.bottleneck import Bottleneck
from unmurk.dark.finishing import Denoiser, finished, stored_chroma
from unmurk.dark.fusion import Estimate, Observation, Step, advance
from unmurk.dark.learning import learn
from unmurk.dark.noise import CELLS
from unmurk.dark.presets import EFFORTS
from unmurk.dark.survey import survey
from unmurk.dark.timeline import Timeline
from unmurk.dark.tone import Look, brighten
from unmurk.frames import Clip, Frame
from unmurk.method import Fit
from unmurk.runtime import Runtime, ahead
from unmurk.settings import Dark

FORMAT = 2  # of the fit, which a stopped run stores
_LEAD_IN, _LOOK_AHEAD = 16, 8  # the most frames that the two sweeps run before their results are used
_WINDOW_PIXELS = 60_000_000
_FINISHERS = 3  # threads; more would only wait for the two sweeps
_FINISHING_PIXELS = 12_000_000  # in all of them, each of which needs about 60 bytes


@dataclass
class _Held:
    """A frame, and what the backward sweep has found for it."""

    index: int
    frame: Frame
    future: Estimate | None = None
    onward: Tensor | None = None  # the flow to the next frame


@dataclass(frozen=True)
class _Fused:
    index: int
    frame: Frame
    seen: Observation
    estimate: Estimate


class StreamingMethod:
    def __init__(self, clip: Clip, settings: Dark, runtime: Runtime, brighten: bool) -> None:
        self.clip, self.settings, self.runtime, self.brighten = clip, settings, runtime, brighten
        self.aligner = Aligner.of(clip.size, EFFORTS[settings.preset])
        self.window = min(64, max(8, _WINDOW_PIXELS // math.prod(clip.size)))
        self.look_ahead = min(_LOOK_AHEAD, self.window // 2) * self.aligner.effort.two_way
        self.segment_length = self.window * self.aligner.effort.windows

    def fit(self) -> Fit:
        surveyed = survey(self.clip, self.aligner, self.runtime)
        timeline = Timeline.of(surveyed, self.clip.rate, self.settings.exposure)
        noisy = self._noisy(timeline)
        fit = vars(timeline) | {"format": torch.tensor(FORMAT), "noisy": noisy}
        if not (self.aligner.effort.width and noisy.any()):
            return fit
        spectrum = surveyed.spectra[noisy[surveyed.probes]].median(0).values
        network, trust = learn(self.clip, timeline, noisy, spectrum, self.aligner, self.runtime)
        weights = {f"network.{name}": weight.cpu() for name, weight in network.state_dict().items()}
        return fit | weights | {"width": torch.tensor(network.width), "trust": torch.tensor(trust)}

    def restore(self, fit: Fit, start: int, stop: int) -> Iterator[Frame]:
        fit = _upgraded(fit)
        timeline, denoiser = Timeline(*(fit[field.name] for field in fields(Timeline))), self._denoiser(fit)
        finishers = min(_FINISHERS, max(1, _FINISHING_PIXELS // math.prod(self.clip.size)))
        turns = Semaphore(finishers)  # the pool's map works one frame ahead

        def finish(fused: _Fused) -> Frame:
            with turns:
                return self._finish(fused, denoiser if fit["noisy"][fused.index] else None, timeline.look(fused.index))

        return self.runtime.map(finish, ahead(self._swept(timeline, start, stop), 1), finishers)

    def _noisy(self, timeline: Timeline) -> Tensor:
        """(T,): the frames on which a network earns its time. Unbrightened, any noise may be amplified later."""
        least = self.aligner.effort.quiet if self.brighten else 0
        return timeline.visible_noise() * max(1, self.settings.denoise) >= least

    def _denoiser(self, fit: Fit) -> Denoiser | None:
        if "width" not in fit:
            return None
        network = Bottleneck(fit["network.log_spectrum"].exp(), int(fit["width"])).requires_grad_(False)
        network.load_state_dict({name: fit[f"network.{name}"] for name in network.state_dict()})
        layers = network.to(self.runtime.device).layers(self.runtime.network_dtype)
        return Denoiser(layers, float(fit["trust"]), self.aligner.effort.cell_grids)

    def _finish(self, fused: _Fused, denoiser: Denoiser | None, look: Look) -> Frame:
        frame, denoise = fused.frame, self.settings.denoise
        clean = finished(denoiser, fused.estimate, fused.seen, denoise)
        luma = clean.luma[:, : frame.size[0], : frame.size[1]]
        chroma = stored_chroma(clean, frame, fused.seen.noise[CELLS][1:] * denoise)
        if self.brighten:
            luma, chroma = brighten(luma, chroma, look, frame.coding)
        return frame.with_planes(luma, chroma)

    def _swept(self, timeline: Timeline, start: int, stop: int) -> Iterator[_Fused]:
        """The forward sweep, each step merged with the backward one's."""
        first = max(0, start - min(_LEAD_IN, self.window))
        stored = enumerate(self.clip.frames(first, stop + self.look_ahead), first)
        frames = (_Held(index, frame.compact().to(self.runtime.device)) for index, frame in stored)
        lead_in = deque(islice(frames, start - first))
        step, back = None, None
        windows = self._windows(timeline, frames, stop - start)
        # The backward sweep runs a window ahead, unless frames are too large for two windows to be held.
        crowded = self.aligner.effort.two_way and self.window * math.prod(self.clip.size) > _WINDOW_PIXELS
        for window in chain([lead_in], windows if crowded else ahead(windows, 1)):
            while window:
                held = window.popleft()
                step = self._advance(timeline, step, held, back)._replace(expected=None)
                back = None if held.onward is None else self.aligner.inverse(held.onward)
                if held.index >= start:
                    merged = self.runtime.pool.submit(step.state.merged, held.future).result()
                    yield _Fused(held.index, held.frame, step.seen, merged)

    def _windows(self, timeline: Timeline, frames: Iterator[_Held], count: int) -> Iterator[deque[_Held]]:
        """Windows of the first `count` frames, each swept backwards."""
        if not self.aligner.effort.two_way:
            yield from (deque([held]) for held in islice(frames, count))
            return
        queue: deque[_Held] = deque()
        for done in range(0, count, self.window):
            length = min(self.window, count - done)
            queue += islice(frames, length + self.look_ahead - len(queue))
            step = None
            for held in reversed(queue):
                step = self._advance(timeline, step, held, held.onward)
                held.onward = None if self.aligner.effort.thorough else step.flow
                if step.expected and held.index < queue[0].index + length:
                    # Half precision halves the window's memory, and is still eight times finer than 8 bits at white.
                    held.future = step.expected._replace(planes=step.expected.planes.cast(torch.float16))
            yield deque(queue.popleft() for _ in range(min(length, len(queue))))

    def _advance(self, timeline: Timeline, step: Step | None, held: _Held, known: Tensor | None) -> Step:
        def work() -> Step:
            return advance(step, timeline.observe(held.index, held.frame, self.aligner.tile), self.aligner, known)

        # On the pool, so that it counts against the threads.
        return self.runtime.pool.submit(work).result()


def _upgraded(fit: Fit) -> Fit:
    """Format 1 has no number, no pedestal at the end of each look, and its network serves every frame."""
    if "format" in fit:
        return fit
    return fit | {"looks": torch.nn.functional.pad(fit["looks"], (0, 1)), "noisy": torch.ones_like(fit["light"]).bool()}
