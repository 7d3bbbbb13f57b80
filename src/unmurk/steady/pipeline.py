"""The way of frames through WaterWave, which water and deflicker share."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from threading import Semaphore
from typing import Literal

import torch
from torch import Tensor

from unmurk.frames import Clip, Frame
from unmurk.motion.flow_model import FlowModel
from unmurk.papers import waterwave
from unmurk.runtime import Runtime, ahead
from unmurk.sampling import proxy_size
from unmurk.settings.steady import Steady
from unmurk.steady import paper
from unmurk.steady.finishing import Rendered, finish, with_neighbours
from unmurk.steady.moments import Moment, Pair, measure
from unmurk.steady.presets import plan_for
from unmurk.steady.resampling import correct_frame, correct_frame_roughly, with_rgb
from unmurk.steady.shot import Shot
from unmurk.steady.solver import steady
from unmurk.steady.windows import Solved, Windows

Reader = Callable[[int, int], Iterator[Pair]]

_HOP = 80
_HELD_HOPS = 1.75  # a window, and the frames of the one before that wait to be written
_HELD_BYTES = 0.55e9
_RENDERED_PIXELS = 12_000_000  # at once, however many cores there are
_CALMED_PIXELS = 5_000_000  # the same for calming shimmer, which takes many more bytes for each


@dataclass(frozen=True)
class Work:
    """What is to be steadied."""

    read: Reader  # the pairs from `start` to `stop` - 1
    # What the second frame of each pair is: absent, a guide, or the input, which `read` enhances on the way.
    sources: Literal["none", "guide", "input"]
    look: Callable[[Shot], Tensor] | None = None  # the built-in enhancer: a shot's (T, 3, 4, h, w) correction
    history: int = 0  # the frames before a window that `look` wants
    denoised: Reader | None = None  # what the corrections are applied to, in place of what they were found on


class Pipeline:
    """Steadies frames that have the size, rate and length of `clip`."""

    def __init__(self, clip: Clip, settings: Steady, runtime: Runtime) -> None:
        self._clip, self._strength, self._runtime, self._plan = clip, settings.strength, runtime, plan_for(settings)
        self._flow_model = None if settings.flow_model is None else FlowModel(settings.flow_model, runtime)
        self._pixels = clip.size[0] * clip.size[1]
        self.segment_length = _HOP * max(2, round(self._plan.segment_hops * min(1, 1080 * 1920 / self._pixels)))
        self.cuts: set[int] = set()  # those met so far: finding them all beforehand would take a second decoding

    def check_memory(self) -> None:
        if self._plan.whole_picture and self._strength:
            frames = min(len(self._clip), 2 * _HOP)  # a window, and the end of the one before
            waterwave.check_memory((frames, *self._clip.size), self._runtime.device)

    def run(self, work: Work, start: int, stop: int) -> Iterator[Frame]:
        """Frames `start` to `stop` - 1, which are the same whatever else is asked for."""
        if not self._strength:
            yield from self._clip.frames(start, stop)
            return
        reach = int(self._plan.calms_shimmer)
        first = max(0, start - reach)
        most = self._frames_in(_CALMED_PIXELS if reach else _RENDERED_PIXELS)
        turns = Semaphore(most if reach else most + 1)  # the pool's map works one frame ahead

        def finished(item: tuple[Rendered, list[Pair]]) -> Frame:
            with turns:
                return finish(*item, self._strength)

        with closing(self._rendered(work, first, min(stop + reach, len(self._clip)))) as rendered:
            items = with_neighbours(rendered) if reach else ((one, []) for one in rendered)
            wanted = islice(items, start - first, stop - first)
            yield from (
                self._runtime.map(finished, wanted, most) if reach or self._strength < 1 else map(finished, wanted)
            )

    def _frames_in(self, pixels: int) -> int:
        return max(1, pixels // self._pixels)

    def _rendered(self, work: Work, start: int, stop: int) -> Generator[Rendered]:
        keeps_source = work.sources == "input" or self._plan.calms_shimmer or self._plan.whole_picture
        holds, hop = self._holding(work, keeps_source)
        size = proxy_size(self._clip.size, self._plan.proxy_pixels)
        applied_to = work.denoised or work.read

        def measured(begin: int, end: int) -> Iterator[tuple[Pair | None, Moment]]:
            pairs = (applied_to if holds else work.read)(begin, end)
            for (frame, source), moment in measure(pairs, size, self._plan.rough, self._flow_model, self._runtime):
                yield (frame.compact(), source if keeps_source else None) if holds else None, moment

        def ready(waiting: Iterator[tuple[int, Pair | None, Moment, Solved]]) -> Iterator[tuple[Pair, Moment, Solved]]:
            again = iter(()) if holds else applied_to(start, stop)
            for number, pair, moment, solved in waiting:
                if number and moment.link is None:
                    self.cuts.add(number)
                yield pair or next(again), moment, solved

        results = Windows(len(self._clip), hop, work.history).solve(measured, partial(self._solve, work), start, stop)
        # The paper's fit stays on this thread, where it can be interrupted.
        with closing(results if self._plan.whole_picture else ahead(results, hop // 4)) as waiting:
            most = self._frames_in(_RENDERED_PIXELS)
            yield from self._runtime.map(lambda item: self._render(work, *item), ready(waiting), most)

    def _holding(self, work: Work, keeps_source: bool) -> tuple[bool, int]:
        """Whether frames wait in memory while their window is solved, and the windows' hop.

        Frames that are too large for that are read a second time. An enhancer's would cost too much to make twice,
        and might come out differently, so their windows get shorter instead.
        """
        if self._plan.whole_picture:
            return True, _HOP
        frame = next(self._clip.frames(0, 1))
        planes = frame.stored_luma, frame.stored_chroma
        size, hop = sum(plane.nbytes for plane in planes), _HOP
        if work.sources != "input":
            crowded = keeps_source or (work.history and self._plan.field_steps)  # the solver needs the room
            return not (work.denoised or crowded) and _HELD_HOPS * hop * size <= _HELD_BYTES, hop
        samples = sum(plane.numel() for plane in planes)
        size = samples * torch.half.itemsize + (samples * torch.float.itemsize if work.denoised else size)
        while hop > _HOP / 8 and _HELD_HOPS * hop * size > _HELD_BYTES + 200 * self._pixels:
            hop //= 2
        return True, hop

    def _solve(
        self, work: Work, pairs: list[Pair | None], moments: list[Moment], earlier: list[Moment]
    ) -> list[Solved]:
        shot = Shot(moments, earlier, self._clip.size, self._clip.rate)
        if self._plan.whole_picture:
            results = self._pictures(work, shot, [pair for pair in pairs if pair])
        else:  # on the pool, so that it counts against the threads that are allowed
            results = self._runtime.pool.submit(self._corrections, work, shot).result()
        return [Solved(result, shot.bars) for result in results]

    def _corrections(self, work: Work, shot: Shot) -> Tensor:
        enhancement = work.look(shot) if work.look else None
        return shot.uncrop(steady(shot, enhancement, work.sources != "none", self._plan, self._runtime))

    def _pictures(self, work: Work, shot: Shot, pairs: list[Pair]) -> Tensor:
        if work.look:
            corrections = shot.uncrop(work.look(shot))
            pairs = [(correct_frame(frame, one), frame) for (frame, _), one in zip(pairs, corrections, strict=True)]
        with self._runtime.all_threads():
            return paper.steady_pictures(pairs, self._flow_model, self._plan.field_steps, self._runtime)

    def _render(self, work: Work, pair: Pair, moment: Moment, solved: Solved) -> Rendered:
        frame, source = pair[0].to(self._runtime.device), pair[1] and pair[1].to(self._runtime.device)
        if self._plan.rough:
            result = correct_frame_roughly(frame, solved.result, moment.picture)
        else:
            result = (with_rgb if self._plan.whole_picture else correct_frame)(frame, solved.result)
        original = source if source and work.sources == "input" else frame
        return Rendered(result, original, frame if work.look else source, moment.link is None, solved.bars)
