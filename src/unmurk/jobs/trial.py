"""Take a part of a clip through the method and the writer, and scale what it cost up to the whole."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from unmurk.frames import Frame
from unmurk.jobs import methods
from unmurk.jobs.job import Listener, encoder_threads
from unmurk.jobs.run import RESTORING
from unmurk.jobs.watched import Watched
from unmurk.media.container import demux, open_input
from unmurk.media.footage import Footage
from unmurk.media.formats import choose_suffix, choose_writer
from unmurk.media.reading import open_footage
from unmurk.media.recordings import main_video
from unmurk.media.video import Video
from unmurk.runtime import ahead, count_cores, running
from unmurk.settings import Output, Settings

_KEY_INTERVAL = 250  # frames, in x264 and x265


@dataclass(frozen=True)
class Trial:
    result: Footage  # read back from the output's format, in the light that methods see
    seconds: float  # for the whole clip
    bytes: int


def try_out(
    clip: Footage, fitted: range, shown: range, settings: Settings, options: Output, folder: Path, listener: Listener
) -> Trial:
    """Fit on the file's frames `fitted`, and restore those `shown` into `folder`."""
    part, watched = clip.part(shown), Watched(clip.part(fitted), clip.rate, clip.size)
    suffix = choose_suffix(clip, options)
    writer = choose_writer(part, suffix, options, encoder_threads(settings, count_cores()), "preview")
    waiting, awaited = 0.0, 1

    with running(settings, listener.report, listener.say) as runtime:
        method = methods.create_method(watched, settings, runtime, methods.open_guide(settings, watched.footage))
        began, learned = time.perf_counter(), method.learn()
        fitting = time.perf_counter() - began
        watched.read.clear()

        def restored() -> Iterator[tuple[int, Frame]]:
            nonlocal waiting, awaited
            listener.report(RESTORING, 0, len(shown), "frames")
            frames = ahead(method.restore(learned, shown.start - fitted.start, shown.stop - fitted.start))
            for done, (number, frame) in enumerate(zip(shown, frames, strict=True), 1):
                if done == 1:
                    waiting, awaited = time.perf_counter() - began - fitting, max(1, len(watched.read))
                yield number, clip.hdr.to_signal(frame) if clip.hdr else frame
                listener.report(RESTORING, done, len(shown), "frames")

        writer.write_segment(restored(), folder, "trial")
    written = writer.finish(folder, ["trial"], list(shown))
    flowing = time.perf_counter() - began - fitting - waiting

    # The wait for the first frame was work on all that had been read by then. What was read later is in `flowing`.
    in_advance = max(0, 1 - (len(watched.read) - awaited) / len(shown))
    each = in_advance * waiting / awaited + flowing / len(shown)
    result = replace(open_footage(written, rate=options.fps), hdr=clip.hdr)
    return Trial(result, fitting + each * len(clip), _whole_size(result, len(clip)))


def _whole_size(part: Footage, frames: int) -> int:
    size = sum(file.stat().st_size for file in (part.path.iterdir() if part.path.is_dir() else [part.path]))
    once = 0  # what the part's key frame costs beyond any other
    if isinstance(part, Video) and len(part) > 1:
        with open_input(part.path) as container:
            key, *rest = (packet.size for packet in demux(container, main_video(container, part.path)))
        once = key - sum(rest) // len(rest)
    return (size - once) * frames // len(part) + once * -(-frames // _KEY_INTERVAL)
