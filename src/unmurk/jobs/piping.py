"""A run whose input or output is a pipe."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path

from unmurk.engine.evidence import evidence_of
from unmurk.engine.restoration import Restoration
from unmurk.errors import UnmurkError, explaining
from unmurk.frames import Frame
from unmurk.jobs import methods
from unmurk.jobs.colour import input_lut
from unmurk.jobs.destination import check_replaceable
from unmurk.jobs.identity import named_files, resolved, stream_stamp
from unmurk.jobs.job import Listener
from unmurk.jobs.record import Record
from unmurk.jobs.streaming import followed
from unmurk.media.carrying import Window, time_of
from unmurk.media.container import Packet, demux
from unmurk.media.feed import NAME, Feed
from unmurk.media.hdr import HdrCurve
from unmurk.media.reading import for_methods, open_footage
from unmurk.media.recordings import open_whole
from unmurk.media.sink import Sink, container_for
from unmurk.media.video import Video
from unmurk.runtime import ahead, running
from unmurk.settings import Output, Settings

STANDARD = Path("-")
_SLACK = 4  # frames of delay beyond the look-ahead, without which most stages would take turns on one core


@dataclass(frozen=True)
class Piping:
    """`output` is a file, or the descriptor of a pipe."""

    output: Path | int
    settings: Settings
    options: Output
    listener: Listener

    def from_stream(self, file: object) -> Record:
        """`file` has a `read` that gives what has come so far."""
        self._check([])
        feed, (start, end), options = Feed(file), self.options.span, self.options
        frames = takewhile(lambda frame: frame.time < end, dropwhile(lambda frame: frame.time < start, feed.frames()))
        if (first := next(frames, None)) is None:
            raise UnmurkError(f"{NAME}: there is no frame after {start:g} s")
        window = Window(first.time, None if options.end is None else Fraction(end), first.time)
        input_lut(self.settings, feed.hdr)  # which refuses HDR
        with followed(
            chain([first], frames), self.settings, float(feed.rate), self.listener, feed.pixels.orientation, _SLACK
        ) as (engine, restored):
            with explaining("write", self._name):
                sink = Sink(
                    self.output,
                    feed.pixels,
                    feed.rate,
                    feed.time_base,
                    feed.container,
                    options,
                    stream_stamp(self.settings, options),
                )
            record = self._written(engine, restored, feed.hdr, sink, _Waiting(feed.others, iter(())), window)
        return _damaged(record, NAME, feed.flawed)

    def from_file(self, path: Path) -> Record:
        """A file has its samples to learn from and its full look-ahead, so the pictures are those of a file's run."""
        self._check([path])
        settings, options = self.settings, self.options
        clip = for_methods(open_footage(path, rate=options.fps, threads=settings.threads or 0).between(*options.span))
        window = Window(clip.time(clip.span.start), clip.time(clip.span.stop), clip.time(clip.span.start))
        with running(settings, self.listener.report, self.listener.say) as runtime, ExitStack() as stack:
            engine = methods.create_method(clip, settings, runtime, methods.open_guide(settings, clip))
            frames = zip(clip.span, ahead(engine.restore_all(engine.learn())), strict=True)
            source = stack.enter_context(open_whole(path)) if isinstance(clip, Video) else None
            packets = clip.index.clock.keep_in_step(demux(source)) if source and isinstance(clip, Video) else iter(())
            sink = Sink(
                self.output,
                clip.pixels,
                clip.nominal_rate,
                clip.time_base,
                source,
                options,
                stream_stamp(settings, options),
            )
            readable = (frame for number, frame in frames if number not in clip.lost)
            record = self._written(engine, readable, clip.hdr, sink, _Waiting(deque(), packets), window)
        missing = len(clip.lost) + len(clip.flawed) + sum(count or 1 for count in clip.holes.values()) + clip.cut_short
        return _damaged(replace(record, input=path), path, missing)

    @property
    def _name(self) -> Path:
        return self.output if isinstance(self.output, Path) else Path("standard output")

    def _check(self, inputs: list[Path]) -> None:
        container_for(self.output, self.options)
        if isinstance(self.output, Path):
            with explaining("write", self.output):
                check_replaceable(
                    self.output, [*inputs, *named_files(self.settings).values()], overwrite=self.options.overwrite
                )

    def _written(
        self,
        engine: Restoration,
        frames: Iterator[Frame],
        hdr: HdrCurve | None,
        sink: Sink,
        others: _Waiting,
        window: Window,
    ) -> Record:
        began, count = time.perf_counter(), 0

        def write(frame: Frame) -> None:
            sink.write(hdr.to_signal(frame) if hdr else frame, others.until(frame.time + frame.duration), window)

        for line in (f"left out {track.name}: {track.reason}" for track in sink.tracks if track.fate == "omit"):
            self.listener.say(line)
        # A reader that closes has seen enough. However else it ends, what is written is closed, and so plays.
        with (
            explaining("write", self._name),
            suppress(BrokenPipeError),
            closing(sink),
            ThreadPoolExecutor(1) as encoder,
        ):
            count = sum(1 for _ in encoder.map(write, frames, buffersize=1))
            sink.carry(others.until(window.end), window)
        return Record(
            status="restored",
            input=STANDARD,
            output=self.output if isinstance(self.output, Path) else STANDARD,
            verb=methods.verb_of(self.settings),
            settings=resolved(self.settings, self.options) | {"codec": sink.encoding.codec, "crf": sink.encoding.crf},
            seed=self.settings.seed,
            device=engine.device,
            frames=count,
            cuts=sorted(engine.cuts),
            evidence=evidence_of([engine.tally]),
            timings={"total": round(time.perf_counter() - began, 3)},
        )


@dataclass(frozen=True)
class _Waiting:
    """Packets that have come, and those that can be read on demand."""

    come: deque[Packet]
    more: Iterator[Packet]

    def until(self, time: Fraction | None) -> Iterator[Packet]:
        while True:
            self.come.extend(islice(self.more, int(not self.come)))
            if not self.come or (time is not None and time_of(self.come[0]) > time):
                return
            yield self.come.popleft()


def _damaged(record: Record, name: Path, count: int) -> Record:
    problem = f"{name} is cut short or damaged: {record.frames} frames restored, {count} or more flawed or missing"
    return replace(record, status="partial", problem=problem) if count else record
