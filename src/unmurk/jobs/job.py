"""One file's steps. Each leaves its result in the workspace, so that any of them can run later, or elsewhere."""

import math
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from unmurk.engine.evidence import Tally, evidence_of
from unmurk.engine.restoration import Restoration
from unmurk.errors import UnmurkError, explaining
from unmurk.frames import Clip, Frame
from unmurk.jobs import methods
from unmurk.jobs.identity import Identity, resolved, with_evidence
from unmurk.jobs.record import Record
from unmurk.jobs.workspace import Workspace
from unmurk.media.footage import Footage
from unmurk.media.formats import choose_writer
from unmurk.media.reading import for_methods, open_footage
from unmurk.media.video import Video
from unmurk.media.video_writer import VideoWriter
from unmurk.media.writer import Writer
from unmurk.runtime import Report, Say, ahead, running
from unmurk.settings import Output, Settings
from unmurk.stages.learned import Learned


@dataclass(frozen=True)
class Listener:
    report: Report = lambda *_: None
    say: Say = lambda _: None


@dataclass(frozen=True)
class Order:
    """A job before its input is read."""

    input: Path
    output: Path
    suffix: str  # empty for a folder of frames
    settings: Settings
    options: Output
    identity: Identity
    workspace: Workspace


@dataclass(frozen=True)
class Job:
    order: Order
    clip: Footage
    guide: Clip | None
    writer: Writer

    @classmethod
    def prepare(cls, order: Order, cores: int) -> Job:
        settings, options, (start, end) = order.settings, order.options, order.options.span
        until = methods.needed_until(settings, end)
        footage = open_footage(order.input, rate=options.fps, until=until, threads=settings.threads or 0)
        clip = for_methods(footage.between(start, end))
        writer = choose_writer(clip, order.suffix, options, encoder_threads(settings, cores), order.identity.stamp)
        return cls(order, clip, methods.open_guide(settings, clip), writer)

    @contextmanager
    def method(self, listener: Listener) -> Iterator[Restoration]:
        checkpoints = self.order.workspace.folder / "checkpoints"
        with running(self.order.settings, listener.report, listener.say, checkpoints) as runtime:
            yield methods.create_method(self.clip, self.order.settings, runtime, self.guide)

    def fit(self, method: Restoration) -> None:
        workspace, began = self.order.workspace, time.perf_counter()
        if workspace.note("fit"):
            return
        learned = method.learn()
        note = {"segment_length": method.segment_length}
        with explaining("write", self.order.output):
            workspace.save_arrays("fit", learned.to_arrays())
            workspace.write_note("fit", note | {"seconds": time.perf_counter() - began})

    def learned(self) -> Learned:
        return Learned.from_arrays(self.order.workspace.load_arrays("fit"))

    def segments(self) -> list[range]:
        """Once the fit is done."""
        frames, length = range(len(self.clip)), self._note("fit")["segment_length"]
        return [frames[start : start + length] for start in frames[::length]]

    def segments_to_do(self) -> list[range]:
        notes = {segment: self.order.workspace.note(_name(segment)) for segment in self.segments()}
        return [segment for segment, note in notes.items() if not note or note["bytes"] != self._bytes(segment)]

    def restore(self, method: Restoration, learned: Learned, segment: range, advance: Callable[[], None]) -> None:
        clip, workspace, began = self.clip, self.order.workspace, time.perf_counter()
        numbers, lost, method.tally = clip.span[segment.start : segment.stop], [], Tally()

        def readable() -> Iterator[tuple[int, Frame]]:
            for number, frame in zip(numbers, ahead(method.restore(learned, segment.start, segment.stop)), strict=True):
                if number in clip.lost:
                    lost.append(number)
                else:
                    yield number, clip.hdr.to_signal(frame) if clip.hdr else frame
                advance()

        with explaining("write", self.order.output):
            frames: Iterable[tuple[int, Frame]] = readable()
            if len(clip) == 1:  # a picture gets its tags as it is written
                frames = list(frames)
            self._telling([method.tally]).write_segment(frames, workspace.folder, _name(segment))
            note = {
                "bytes": self._bytes(segment),
                "lost": lost,
                "flawed": sum(number in clip.flawed for number in numbers),
                "cuts": [clip.span[cut] for cut in sorted(method.cuts) if cut in segment and cut > 0],
                "device": method.device,
                "tally": asdict(method.tally),
                "seconds": time.perf_counter() - began,
            }
            workspace.write_note(_name(segment), note)
        self.check_room()

    def check_room(self) -> None:
        folder = self.order.workspace.folder
        need, free = self.writer.room_to_finish(folder), shutil.disk_usage(folder).free
        if need > free:
            raise UnmurkError(
                f"cannot write {self.order.output}: the disk is too full; it needs at least "
                f"{math.ceil((need - free) / 1e6)} MB more"
            )

    def finish(self) -> tuple[Path, Record]:
        """The whole output, still in the workspace, and its record."""
        order, clip, began = self.order, self.clip, time.perf_counter()
        fit, notes = self._note("fit"), {segment: self._note(_name(segment)) for segment in self.segments()}
        lost = {number for note in notes.values() for number in note["lost"]}
        if not (numbers := [number for number in clip.span if number not in lost]):
            raise UnmurkError(f"{order.input}: no frame in this part can be read")
        names = [_name(segment) for segment, note in notes.items() if len(note["lost"]) < len(segment)]
        tallies = [Tally(**note["tally"]) for note in notes.values()]
        self.check_room()
        with explaining("write", order.output):
            result = self._telling(tallies).finish(order.workspace.folder, names, numbers)
        damage = self._damage(len(lost), sum(note["flawed"] for note in notes.values()))
        settings = resolved(order.settings, order.options)
        if isinstance(self.writer, VideoWriter):
            encoding = self.writer.encoding
            settings |= {"codec": encoding.codec, "crf": encoding.crf, "depth": encoding.pixels.depth}
        uncarried, interlaced = (clip.uncarried, clip.interlaced) if isinstance(clip, Video) else ((), False)
        restoring = sum(note["seconds"] for note in notes.values())
        return result, Record(
            status="partial" if damage else "restored",
            input=order.input,
            output=order.output,
            problem=damage,
            verb=methods.verb_of(order.settings),
            settings=settings,
            seed=order.settings.seed,
            device=next((note["device"] for note in notes.values() if note["device"] != "cpu"), "cpu"),
            frames=len(numbers),
            cuts=[cut for note in notes.values() for cut in note["cuts"]],
            left_out=[*self.writer.left_out, *uncarried],
            notes=self.writer.notes + ["deinterlaced the video"] * interlaced,
            evidence=evidence_of(tallies),
            timings={"fit": fit["seconds"], "restore": restoring, "join": time.perf_counter() - began},
        )

    def _telling(self, tallies: list[Tally]) -> Writer:
        """The writer, with what was done to some frames in its stamp."""
        if not any(tally.frames for tally in tallies):
            return self.writer
        return self.writer.stamped(with_evidence(self.order.identity.stamp, evidence_of(tallies)))

    def _bytes(self, segment: range) -> int:
        numbers = self.clip.span[segment.start : segment.stop]
        files = self.writer.segment_files(self.order.workspace.folder, _name(segment), numbers)
        return sum(file.stat().st_size for file in files if file.exists())

    def _damage(self, lost: int, flawed: int) -> str | None:
        clip, kept, missing = self.clip, len(self.clip) - lost, sum(self.clip.holes.values())
        parts = {
            f"{flawed} of them with errors": flawed,
            f"{lost} could not be read": lost,
            f"{missing} {'is' if missing == 1 else 'are'} missing": missing,
            "some data is missing": clip.holes and not missing,
            "and the rest is missing": clip.cut_short,
        }
        if not (found := [part for part, applies in parts.items() if applies]):
            return None
        restored = f"restored {kept} frames ({kept / clip.rate * len(clip) / (len(clip) + missing):.2f} s)"
        return f"{self.order.input} is cut short or damaged: {', '.join([restored, *found])}"

    def _note(self, step: str) -> dict[str, Any]:
        if not (note := self.order.workspace.note(step)):
            raise UnmurkError(f"the working files in {self.order.workspace.folder} were removed during the run")
        return note


def encoder_threads(settings: Settings, cores: int) -> int:
    return settings.threads or cores * 3 // 2  # x264's own choice


def _name(segment: range) -> str:
    return f"{segment.start:09}"
