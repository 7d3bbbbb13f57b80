"""Run frames through the libvmaf filter inside PyAV."""

import gc
import json
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av.filter

from unmurk.frames import Frame
from unmurk.media.pixels import LIMITED, Pixels
from unmurk.media.planes import write_planes


def mean_vmaf(pairs: Iterable[tuple[Frame, Frame]], size: tuple[int, int]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "vmaf.json"
        _filter(pairs, Pixels(*size, layout="420", range=LIMITED), log)
        gc.collect()  # the filter writes its log when it is freed
        return float(json.loads(log.read_text())["pooled_metrics"]["vmaf"]["mean"])


def _filter(pairs: Iterable[tuple[Frame, Frame]], pixels: Pixels, log: Path) -> None:
    graph = av.filter.Graph()
    form = f"video_size={pixels.width}x{pixels.height}:pix_fmt={pixels.format}:time_base=1:colorspace=bt709:range=tv"
    inputs, scorer = (
        [graph.add("buffer", form) for _ in range(2)],
        graph.add("libvmaf", log_path=str(log), log_fmt="json"),
    )
    for slot, source in enumerate(inputs):
        source.link_to(scorer, 0, slot)
    scorer.link_to(graph.add("buffersink"))
    graph.configure()
    for number, pair in enumerate(pairs):
        for source, frame in zip(inputs, pair, strict=True):
            picture = write_planes(frame, pixels, grey=False)
            picture.pts, picture.time_base = number, Fraction(1)
            source.push(picture)
        _drain(graph)
    for source in inputs:
        source.push(None)
    _drain(graph)


def _drain(graph: av.filter.Graph) -> None:
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            graph.vpull()
