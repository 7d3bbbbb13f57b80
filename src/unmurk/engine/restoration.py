"""A verb bound to a clip: what it learns from samples, and then segments that are independent of each other."""

import math
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, repeat

from unmurk.analysis.proxy import FindCuts, Shrink
from unmurk.engine.evidence import Tally
from unmurk.engine.memory import LIVE_LOOK_AHEAD, Budget
from unmurk.engine.white import Spot
from unmurk.engine.windows import needed, through
from unmurk.errors import UnmurkError
from unmurk.frames import Clip, Frame
from unmurk.runtime import Runtime, ahead
from unmurk.sampling import proxy_size
from unmurk.settings import Deflicker, Settings, WhitePoint
from unmurk.stage import Item, Pixels, Scope, Stage, delay_of
from unmurk.stages import verbs
from unmurk.stages.grade.stages import graded
from unmurk.stages.grade.white import WhiteBalance, neutralising
from unmurk.stages.learned import Learned

_HD, _CUT_PIXELS = 1080 * 1920, 72 * 128


class Restoration:
    def __init__(
        self,
        clip: Clip,
        settings: Settings,
        runtime: Runtime,
        guide: Clip | None = None,
        *,
        live: bool = False,
        white: Spot | WhitePoint | None = None,
    ) -> None:
        """`guide` is deflicker's `source`, or water's `look_from`. A `live` one's clip is a stream's first frame.

        Clips and streams come with the input LUT applied. `white` is a bare point where it is measured in passing.
        """
        self._white = white
        self._clip, self._settings, self._runtime, self._guide = clip, settings, runtime, guide
        self._source = guide if isinstance(settings, Deflicker) else None
        if self._source is not None and len(self._source) != len(clip):
            lengths = f"the source has {len(self._source)} frames and the input {len(clip)}"
            raise UnmurkError(f"{lengths}: they must be as long")
        first = (next(each.frames(0, 1)) for each in (clip, self._source) if each is not None)
        self._budget = Budget.of(sum(frame.nbytes for frame in first), settings, runtime.threads)
        self.scope = Scope(clip.size, clip.rate, len(clip), self._budget.look_ahead, self._budget.frames, runtime)
        if live:
            self.scope = Scope(clip.size, clip.rate, None, LIVE_LOOK_AHEAD, LIVE_LOOK_AHEAD, runtime)
        self.verb = verbs.verb_for(settings, self.scope)
        # About a minute of work on two cores, and never so short that the margins outweigh it.
        frames = self.verb.frames_a_minute * min(1, _HD / math.prod(clip.size))
        self.segment_length = len(clip) if settings.preset == "paper" else max(160, round(frames))
        self.cuts: set[int] = set()  # those met so far
        self.tally = Tally()  # of the frames restored so far

    @property
    def device(self) -> str:
        """Where its networks have run."""
        return self._runtime.device_name

    def learn(self) -> Learned:
        """What the whole clip shares. The same clip, settings and seed give the same."""
        learned = self.verb.learn(self._clip, self._guide, self.sample) if self._settings.strength else Learned()
        return replace(learned, white=self.white_balance(learned))

    def white_balance(self, learned: Learned) -> WhiteBalance | None:
        """It restores the white point's frame, and reads that frame's shot to find where it ends."""
        if not isinstance(spot := self._white, Spot):
            return None
        whole = Restoration(spot.file, self._settings, self._runtime, spot.guide)
        if not (shot := spot.shot(len(self._clip), whole._cuts_in)):
            self._runtime.say("white is in another shot, so it changes nothing here")
            return None
        if len(shot) < len(self._clip):
            self._runtime.say(f"white holds for its shot: {len(shot)} of {len(self._clip)} frames")
        own = spot.number - spot.first
        engine, number = (self, own) if own in range(len(self._clip)) else (whole, spot.number)
        [item] = engine._items(engine._ungraded(learned), range(number, number + 1))
        return WhiteBalance(neutralising(item.frame, item.pixels.given, 1, spot.point), shot)

    def _cuts_in(self, span: range) -> Iterator[int]:
        for done, item in enumerate(
            self._items([Shrink(proxy_size(self._clip.size, _CUT_PIXELS)), FindCuts()], span), 1
        ):
            self._runtime.report("finding white's shot", done, len(span), "frames")
            if item.is_cut:
                yield item.number

    def restore(self, learned: Learned, start: int, stop: int) -> Iterator[Frame]:
        """Frames `start` to `stop` - 1, in bounded memory. It reads the margins that it needs itself."""
        return self._noted(self._items(self._stages(learned), range(len(self._clip))[start:stop]))

    def _items(self, stages: Sequence[Stage], wanted: range) -> Iterator[Item]:
        return self._run(stages, partial(_read, self._clip, self._source, 0), wanted, len(self._clip))

    def restore_all(self, learned: Learned) -> Iterator[Frame]:
        """Segment after segment, as a job does."""
        for start in range(0, len(self._clip), self.segment_length):
            yield from self.restore(learned, start, start + self.segment_length)

    def follow(self, learned: Learned, stream: Iterable[Pixels], slack: int = 0) -> Generator[Frame]:
        """A live stream's frames. It reads `LIVE_LOOK_AHEAD` + `slack` ahead at most, on the caller's own thread."""
        stages, endless = self._stages(learned), range(sys.maxsize)
        items: Iterable[Item] = map(Item, count(), stream, strict=False)
        spare = LIVE_LOOK_AHEAD - delay_of(stages)
        assert spare >= 0
        # What is left lets the slowest stages overlap: the last to write pixels, then those that work in bursts.
        writers, bursts = [one for one in stages if one.writes_pixels], [one for one in stages if one.hop > 1]
        overlapping = [*writers[::-1], *bursts * 3, *stages][: spare + slack]
        for stage in stages:
            items = through(stage, items, endless, sum(stage is one for one in overlapping), self._runtime)
        yield from self._noted(items)

    def _stages(self, learned: Learned) -> list[Stage]:
        white = self._white if isinstance(self._white, WhitePoint) else learned.white
        return graded(self._ungraded(learned), self._settings, self.scope, white)

    def _ungraded(self, learned: Learned) -> list[Stage]:
        return self.verb.stages(learned) if self._settings.strength else []

    def _noted(self, items: Iterable[Item]) -> Generator[Frame]:
        for item in items:
            if item.is_cut:
                self.cuts.add(item.number)
            self.tally.add(item)
            yield item.frame

    def sample(self, clip: Clip, stages: Sequence[Stage], span: range) -> list[Item]:
        """A few frames through some stages, as if the clip had no others."""
        return list(self._run(stages, partial(_read, clip, None, span.start), range(len(span)), len(span)))

    def _run(
        self, stages: Sequence[Stage], read: Callable[[range], Iterator[Pixels]], wanted: range, length: int
    ) -> Iterator[Item]:
        spans = needed(stages, wanted, length)
        unread = _unread(stages) if self._budget.reads_twice else range(0)
        items: Iterable[Item] = map(Item, spans[0], read(spans[0]), strict=True)
        for index, (stage, span) in enumerate(zip(stages, spans[1:], strict=True)):
            if unread and index == unread.start:
                items = (replace(item, held=None) for item in items)
            items = through(stage, items, span, self._budget.slack(stage), self._runtime)
            if unread and index == unread[-1]:
                items = map(_holding, items, read(span), strict=True)
        return iter(items)


def _read(clip: Clip, source: Clip | None, offset: int, span: range) -> Iterator[Pixels]:
    start, stop = offset + span.start, offset + span.stop
    sources = repeat(None) if source is None else ahead(source.frames(start, stop))
    return (Pixels(frame, frame, its) for frame, its in zip(ahead(clip.frames(start, stop)), sources, strict=False))


def _holding(item: Item, pixels: Pixels) -> Item:
    return replace(item, held=pixels)


def _unread(stages: Sequence[Stage]) -> range:
    """The last run of stages that read no pixels, before any has changed them."""
    end = next((index for index, stage in enumerate(stages) if stage.writes_pixels), len(stages))
    while end and stages[end - 1].reads_pixels:
        end -= 1
    return range(max((index + 1 for index in range(end) if stages[index].reads_pixels), default=0), end)
