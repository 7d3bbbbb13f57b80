"""The dark method: survey the clip and learn its noise, then fuse, denoise and brighten it a window at a time."""

from collections.abc import Iterator
from dataclasses import fields
from itertools import islice

import torch
from torch import Tensor

from unmurk.dark.alignment import Aligner
from unmurk.dark.bottleneck import Bottleneck, Problem, remove_noise
from unmurk.dark.fusion import Estimate, Step, sweep
from unmurk.dark.learning import learn
from unmurk.dark.noise import CELLS
from unmurk.dark.planes import Planes, tile_size
from unmurk.dark.presets import EFFORTS
from unmurk.dark.survey import survey
from unmurk.dark.timeline import Timeline
from unmurk.dark.tone import brighten
from unmurk.filters import resize, smooth
from unmurk.frames import Clip, Frame
from unmurk.method import Fit
from unmurk.runtime import Runtime, ahead
from unmurk.settings import Dark

_LEAD_IN, _LOOK_AHEAD = 16, 10  # frames that the two sweeps run before their results are used
_WINDOW_PIXELS = 72_000_000
_WINDOWS_IN_SEGMENT = 8

Numbered = tuple[int, Frame]


class DarkMethod:
    def __init__(self, clip: Clip, settings: Dark, runtime: Runtime, brighten: bool = True) -> None:
        """Without `brighten` it only denoises."""
        self.clip, self.settings, self.runtime, self.brighten = clip, settings, runtime, brighten
        self.effort = EFFORTS[settings.preset]
        self.aligner = Aligner(tile_size(clip.size), self.effort)
        self.window = min(64, max(6, _WINDOW_PIXELS // (clip.size[0] * clip.size[1])))
        self.segment_length = self.window * _WINDOWS_IN_SEGMENT

    def fit(self) -> Fit:
        if not self.settings.strength:
            return {}
        surveyed = survey(self.clip, self.aligner, self.runtime)
        timeline = Timeline.of(surveyed, self.clip.rate, self.settings.exposure)
        network, trust = learn(self.clip, timeline, surveyed.noise_samples, self.aligner, self.runtime)
        weights = {f"network.{name}": weight.cpu() for name, weight in network.state_dict().items()}
        return vars(timeline) | weights | {"width": torch.tensor(network.width), "trust": torch.tensor(trust)}

    def restore(self, fit: Fit, start: int, stop: int) -> Iterator[Frame]:
        if not self.settings.strength:
            return self.clip.frames(start, stop)
        timeline = Timeline(*(fit[field.name] for field in fields(Timeline)))
        weights = {name.removeprefix("network."): w for name, w in fit.items() if name.startswith("network.")}
        network = Bottleneck(weights["log_spectrum"].exp(), int(fit["width"])).requires_grad_(False)
        network.load_state_dict(weights)
        network.to(self.runtime.device, self.runtime.network_dtype)

        def finish(work: tuple[Numbered, Step, Estimate | None]) -> Frame:
            (index, frame), step, future = work
            fused, denoise = step.state.merged(future), self.settings.denoise
            clean = remove_noise(network, fused, Problem.of(fused, step.seen, max(1, denoise)), float(fit["trust"]))
            if denoise < 1:
                clean = Planes(*(torch.lerp(a, b, denoise) for a, b in zip(step.seen.planes, clean, strict=True)))
            luma = clean.luma[:, : frame.size[0], : frame.size[1]]
            chroma = _stored_chroma(clean, frame, step.seen.noise[CELLS][1:] * denoise)
            if self.brighten:
                luma, chroma = brighten(luma, chroma, timeline.look(index, luma.device), frame.coding)
            if (strength := self.settings.strength) < 1:
                luma, chroma = frame.luma().lerp_(luma, strength), frame.chroma().lerp_(chroma, strength)
            return frame.with_planes(luma, chroma)

        return self.runtime.map(finish, ahead(self._fused(timeline, start, stop)))

    def _fused(self, timeline: Timeline, start: int, stop: int) -> Iterator[tuple[Numbered, Step, Estimate | None]]:
        """Each frame with the forward sweep's step and what the backward sweep expects of it."""
        first = max(0, start - _LEAD_IN)
        stored = self.clip.frames(first, stop + _LOOK_AHEAD)
        frames = enumerate((frame.to(self.runtime.device) for frame in stored), first)
        step = None
        for step in self._sweep(timeline, list(islice(frames, start - first))):  # noqa: B007
            pass
        for window, futures in ahead(self._windows(timeline, frames, stop - start), 1):
            for numbered, step in zip(window, self._sweep(timeline, window, step), strict=True):  # noqa: B020
                yield numbered, step, futures.pop()

    def _windows(
        self, timeline: Timeline, frames: Iterator[Numbered], count: int
    ) -> Iterator[tuple[list[Numbered], list[Estimate | None]]]:
        """Windows of the first `count` frames, each with the backward sweep's expectations, last frame first."""
        held: list[Numbered] = []
        for done in range(0, count, self.window):
            length = min(self.window, count - done)
            held += islice(frames, length + _LOOK_AHEAD - len(held))
            steps = islice(self._sweep(timeline, held[::-1]), max(0, len(held) - length), None)
            # Half precision halves the window's memory, and is still eight times finer than 8 bits at white.
            futures = [e and Estimate(e.planes.cast(torch.float16), e.evidence) for _, e, _ in steps]
            yield held[:length], futures
            held = held[length:]

    def _sweep(self, timeline: Timeline, frames: list[Numbered], after: Step | None = None) -> Iterator[Step]:
        return self.runtime.paced(sweep((timeline.observe(*numbered) for numbered in frames), self.aligner, after))


def _stored_chroma(clean: Planes, frame: Frame, variance: Tensor) -> Tensor:
    """The clean chroma at the size that the frame stores, with whatever finer colour stands above the noise."""
    rows, columns = frame.stored_chroma.shape[1:]
    half = clean.chroma[:, : -(-frame.size[0] // 2), : -(-frame.size[1] // 2)]
    if half.shape[1:] == (rows, columns):
        return half
    size = tuple(
        padded // 2 if have < side else padded
        for have, side, padded in zip((rows, columns), frame.size, clean.size, strict=True)
    )

    def enlarged(plane: Tensor) -> Tensor:
        return resize(plane, (size[0], size[1]))[:, :rows, :columns]

    finer = frame.chroma() - enlarged(Planes.of(frame).chroma)
    # White noise is 12 times stronger in these differences than in a cell's mean; twice that leaves a margin.
    kept = (1 - enlarged(24 * variance) / (smooth(finer.square(), 2) + 1e-12)).relu_()
    return enlarged(clean.chroma).addcmul(finer, kept)
