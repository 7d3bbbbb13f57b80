"""The way of frames through WaterWave, which water and deflicker share."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import cached_property, partial
from itertools import islice
from typing import Literal

import torch
from torch import Tensor

from unmurk.frames import Clip, Frame
from unmurk.runtime import Runtime, ahead
from unmurk.settings.steady import Steady
from unmurk.steady import paper
from unmurk.steady.finishing import Rendered, finish, with_neighbours
from unmurk.steady.moments import Moment, Pair, measure, proxy_size
from unmurk.steady.plugins import FlowModel
from unmurk.steady.presets import plan_for
from unmurk.steady.resampling import correct_frame, correct_frame_roughly, with_rgb
from unmurk.steady.shot import Shot
from unmurk.steady.solver import steady
from unmurk.steady.windows import Solved, Windows

Reader = Callable[[int, int], Iterator[Pair]]
# The built-in enhancer: from a shot to its (T, 3, 4, h, w) correction.
Look = Callable[[Shot], Tensor]
# What the second frame of each pair is: absent, a guide, or the input, which the reader enhances on the way.
Sources = Literal["none", "guide", "input"]

_HOP = 80
_HELD_HOPS = 2.5  # a window, and the frames of the one before that wait to be written
_HELD_BYTES = 0.7e9


class Pipeline:
    """Steadies the pairs that `read(start, stop)` yields, which have the size, rate and length of `clip`."""

    def __init__(
        self, clip: Clip, read: Reader, sources: Sources, settings: Steady, runtime: Runtime, history: int = 0
    ) -> None:
        self._clip, self._read, self._sources, self._history = clip, read, sources, history
        self._strength, self._runtime = settings.strength, runtime
        self._flow_model = None if settings.flow_model is None else FlowModel(settings.flow_model, runtime)
        self.plan = plan_for(settings)
        self._needs_source = sources == "input" or self.plan.calms_shimmer or self.plan.whole_picture
        self._pixels = clip.size[0] * clip.size[1]
        self.segment_length = _HOP * max(2, round(self.plan.segment_hops * min(1, 1080 * 1920 / self._pixels)))
        self.cuts: set[int] = set()  # those met so far: finding them all beforehand would take a second decoding

    def run(self, start: int, stop: int, look: Look | None = None) -> Iterator[Frame]:
        """Frames `start` to `stop` - 1, which are the same whatever else is asked for."""
        reach = int(self.plan.calms_shimmer)
        first = max(0, start - reach)
        with closing(self._rendered(first, stop + reach, look)) as rendered:
            items = with_neighbours(rendered) if reach else ((one, []) for one in rendered)
            apply = self._runtime.map if reach or self._strength < 1 else map
            yield from apply(
                lambda item: finish(item[0], item[1], self._strength), islice(items, start - first, stop - first)
            )

    @cached_property
    def _holding(self) -> tuple[bool, int]:
        """Whether frames wait in memory while their window is solved, and the windows' hop.

        Frames that are too large for that are read a second time. An enhancer's would cost too much to make twice,
        and might come out differently, so their windows get shorter instead.
        """
        frame = next(self._clip.frames(0, 1))
        planes = frame.stored_luma, frame.stored_chroma
        size, hop = sum(plane.nbytes for plane in planes), _HOP
        if self._sources != "input":
            copies = 2 if self._sources == "guide" and self._needs_source else 1
            return self.plan.whole_picture or _HELD_HOPS * hop * copies * size <= _HELD_BYTES, hop
        size += sum(plane.numel() for plane in planes) * torch.half.itemsize
        while hop > _HOP / 8 and _HELD_HOPS * hop * size > _HELD_BYTES + 250 * self._pixels:
            hop //= 2
        return True, hop

    def _rendered(self, start: int, stop: int, look: Look | None) -> Generator[Rendered]:
        holds, hop = self._holding
        size = proxy_size(self._clip.size, self.plan.proxy_pixels)

        def measured(begin: int, end: int) -> Iterator[tuple[Pair | None, Moment]]:
            pairs = self._read(begin, end)
            for (frame, source), moment in measure(pairs, size, self.plan.rough, self._flow_model, self._runtime):
                yield (frame, source if self._needs_source else None) if holds else None, moment

        def render(item: tuple[Pair, Moment, Solved]) -> Rendered:
            (frame, source), moment, solved = item
            frame, source = frame.to(self._runtime.device), source and source.to(self._runtime.device)
            if self.plan.rough:
                result = correct_frame_roughly(frame, solved.result, moment.picture)
            else:
                result = (with_rgb if self.plan.whole_picture else correct_frame)(frame, solved.result)
            original = source if source and self._sources == "input" else frame
            return Rendered(result, original, frame if look else source, moment.link is None, solved.bars)

        def ready(waiting: Iterator[tuple[int, Pair | None, Moment, Solved]]) -> Iterator[tuple[Pair, Moment, Solved]]:
            again = iter(()) if holds else self._read(start, stop)
            for number, pair, moment, solved in waiting:
                if number and moment.link is None:
                    self.cuts.add(number)
                yield pair or next(again), moment, solved

        windows = Windows(len(self._clip), hop, self._history)
        with closing(ahead(windows.solve(measured, partial(self._solve, look), start, stop), hop)) as waiting:
            yield from self._runtime.map(render, ready(waiting))

    def _solve(
        self, look: Look | None, pairs: list[Pair | None], moments: list[Moment], earlier: list[Moment]
    ) -> list[Solved]:
        shot = Shot(moments, earlier, self._clip.size, self._clip.rate)
        enhancement = look(shot) if look else None
        if self.plan.whole_picture:
            held = [pair for pair in pairs if pair]
            if enhancement is not None:
                corrections = shot.uncrop(enhancement)
                held = [(correct_frame(frame, one), frame) for (frame, _), one in zip(held, corrections, strict=True)]
            results = paper.steady_pictures(held, self._flow_model, self.plan.field_steps, self._runtime)
        else:
            results = shot.uncrop(steady(shot, enhancement, self._sources != "none", self.plan, self._runtime))
        return [Solved(result, shot.bars) for result in results]
