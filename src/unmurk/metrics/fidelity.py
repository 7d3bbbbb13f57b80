"""Likeness to a reference: PSNR and SSIM by scikit-image, and VMAF by the libvmaf inside PyAV."""

import gc
import json
import math
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av.filter
from skimage.metrics import mean_squared_error, structural_similarity

from unmurk.frames import Frame
from unmurk.media.pixels import LIMITED, Pixels
from unmurk.media.planes import write_planes

Pairs = Iterable[tuple[Frame, Frame]]  # each frame with its reference
_BEST_PSNR = 100  # for equal clips, since JSON has no infinity
_VMAF_SIDE = 48


def psnr(pairs: Pairs) -> float:
    """-10 log₁₀ of the squared error of R'G'B' in [0, 1], averaged over all frames."""
    errors = [mean_squared_error(*(frame.rgb().clamp(0, 1).numpy() for frame in pair)) for pair in pairs]
    return -10 * math.log10(max(sum(errors) / len(errors), 10 ** (-_BEST_PSNR / 10)))


def ssim(pairs: Pairs) -> float:
    """The frames' mean, on BT.709 luma with the Gaussian window of Wang et al. 2004."""
    lumas = ([Frame.from_rgb(frame.rgb().clamp(0, 1)).luma()[0].numpy() for frame in pair] for pair in pairs)
    how = {"data_range": 1, "gaussian_weights": True, "use_sample_covariance": False}
    scores = [float(structural_similarity(*pair, **how)) for pair in lumas]
    return sum(scores) / len(scores)


def vmaf(pairs: Pairs, size: tuple[int, int]) -> float:
    """The frames' mean by the model vmaf_v0.6.1, at their own size. NaN for frames too small for its pyramid."""
    if min(size) < _VMAF_SIDE:
        return math.nan
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "vmaf.json"
        _filter(pairs, Pixels(*size, layout="420", range=LIMITED), log)
        gc.collect()  # the filter writes its log when it is freed
        return float(json.loads(log.read_text())["pooled_metrics"]["vmaf"]["mean"])


def _filter(pairs: Pairs, pixels: Pixels, log: Path) -> None:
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
