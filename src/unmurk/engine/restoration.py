"""A verb bound to a clip: what it learns from samples, and then segments that are independent of each other."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat

from unmurk.engine.memory import Budget
from unmurk.engine.windows import needed, through
from unmurk.errors import UnmurkError
from unmurk.frames import Clip, Frame
from unmurk.runtime import Runtime, ahead
from unmurk.settings import Deflicker, Settings
from unmurk.stage import Item, Pixels, Scope, Stage
from unmurk.stages import verbs
from unmurk.stages.learned import Learned

_HD = 1080 * 1920


class Restoration:
    def __init__(self, clip: Clip, settings: Settings, runtime: Runtime, guide: Clip | None = None) -> None:
        """`guide` is deflicker's `source`, or water's `look_from`."""
        self._clip, self._settings, self._runtime, self._guide = clip, settings, runtime, guide
        self._source = guide if isinstance(settings, Deflicker) else None
        if self._source is not None and len(self._source) != len(clip):
            lengths = f"the source has {len(self._source)} frames and the input {len(clip)}"
            raise UnmurkError(f"{lengths}: they must be as long")
        first = (next(each.frames(0, 1)) for each in (clip, self._source) if each is not None)
        self._budget = Budget.of(sum(frame.nbytes for frame in first), settings, runtime.threads)
        self._scope = Scope(clip.size, clip.rate, len(clip), self._budget.look_ahead, self._budget.frames, runtime)
        self.verb = verbs.verb_for(settings, self._scope)
        # About a minute of work on two cores, and never so short that the margins outweigh it.
        frames = self.verb.frames_a_minute * min(1, _HD / math.prod(clip.size))
        self.segment_length = len(clip) if settings.preset == "paper" else max(160, round(frames))
        self.cuts: set[int] = set()  # those met so far

    @property
    def device(self) -> str:
        """Where its networks have run."""
        return self._runtime.device_name

    def learn(self) -> Learned:
        """What the whole clip shares. The same clip, settings and seed give the same."""
        return self.verb.learn(self._clip, self._guide, self.sample) if self._settings.strength else Learned()

    def restore(self, learned: Learned, start: int, stop: int) -> Iterator[Frame]:
        """Frames `start` to `stop` - 1, in bounded memory. It reads the margins that it needs itself."""
        if not self._settings.strength:
            yield from self._clip.frames(start, stop)
            return
        read = partial(_read, self._clip, self._source, 0)
        for item in self._run(self.verb.stages(learned), read, range(len(self._clip))[start:stop], len(self._clip)):
            if item.is_cut:
                self.cuts.add(item.number)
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
