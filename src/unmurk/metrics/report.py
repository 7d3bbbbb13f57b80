"""One self-contained page that shows a restoration: its pictures, its light over time, and what was removed."""

import base64
import io
from dataclasses import dataclass
from importlib.resources import files

import cv2
import jinja2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.interpolate import make_interp_spline

from unmurk.media.viewing import View, levels
from unmurk.metrics.catalogue import rows
from unmurk.metrics.statistics import Floats, Picture
from unmurk.runtime import Report

_WIDEST, _MOST_ROWS, _MOST_POINTS = 1920, 600, 2000
_REMOVED_GAIN = 4
_SERIES = {"Brightness": (0.2126, 0.7152, 0.0722), "Red minus green": (1, -1, 0), "Blue minus green": (0, -1, 1)}


@dataclass(frozen=True)
class _Trace:
    middle: Picture
    means: Floats  # (T, 3)
    time_slice: Picture  # the middle row of each frame, time running down

    @classmethod
    def of(cls, clip: View, report: Report) -> _Trace:
        means, lines, every = [], [], -(-len(clip) // _MOST_ROWS)
        for number, frame in enumerate(clip.frames()):
            picture = levels(frame)
            means.append(cv2.mean(picture)[:3])
            if number % every == 0:
                lines.append(picture[len(picture) // 2].copy())
            report("drawing", number + 1, len(clip), "frames")
        return cls(levels(clip.frame(len(clip) // 2)), np.array(means), np.stack(lines))


def render(
    name: str, clip: View, source: View | None, scores: dict[str, float | None], done: list[str], report: Report
) -> str:
    traces = {label: _Trace.of(view, report) for label, view in (("before", source), ("after", clip)) if view}
    charts = {title: _chart({label: t.means.dot(mix) for label, t in traces.items()}) for title, mix in _SERIES.items()}
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["picture"] = _data_url
    return environment.from_string((files(__package__) / "report.html").read_text("utf-8")).render(
        name=name,
        clip=clip,
        done=done,
        table=rows(scores),
        traces=traces,
        charts=charts,
        removed=removed(traces["before"].middle, traces["after"].middle) if source else None,
        gain=_REMOVED_GAIN,
    )


def removed(before: Picture, after: Picture) -> Picture:
    """The detail that `before` has and `after` lacks, once their local light and contrast match, around mid-grey."""

    def local(image: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(cv2.GaussianBlur(image, (0, 0), 8))

    given, made = (each - local(each) for each in (_toned_like(before, after), after.astype(np.float32)))
    # The gain is found on blurred copies, or the noise itself would lower it.
    soft_given, soft_made = (cv2.GaussianBlur(each, (0, 0), 1.5) for each in (given, made))
    gain = (local(soft_given * soft_made) + 0.01) / (local(soft_given * soft_given) + 0.01)
    return np.asarray((128 + _REMOVED_GAIN * (gain * given - made)).round().clip(0, 255), np.uint8)


def _toned_like(picture: Picture, other: Picture) -> NDArray[np.float32]:
    """Through the curves that match the channels' quantiles, which are taken of blurred copies to leave noise out."""
    shares = np.linspace(0, 1, 33)
    own, wanted = (
        np.quantile(cv2.GaussianBlur(each.astype(np.float32), (0, 0), 1.5), shares, (0, 1)) for each in (picture, other)
    )
    curves = (make_interp_spline(own[:, c] + shares, wanted[:, c], k=1) for c in range(3))  # strictly rising
    return np.dstack([curve(np.arange(256))[picture[..., c]] for c, curve in enumerate(curves)]).astype(np.float32)


def _chart(curves: dict[str, Floats]) -> dict[str, object]:
    """Lines in a box of 1000×100. A long clip's are thinned to each stretch's extremes, which keeps its flicker."""
    low = np.floor(min(curve.min() for curve in curves.values())) - 1
    high = np.ceil(max(curve.max() for curve in curves.values())) + 1
    lines = {}
    for label, curve in curves.items():
        if len(curve) > _MOST_POINTS:
            curve = np.ravel([(part.min(), part.max()) for part in np.array_split(curve, _MOST_POINTS // 2)])
        points = zip(np.linspace(0, 1000, len(curve)), 100 * (high - curve) / (high - low), strict=True)
        lines[label] = " ".join(f"{x:.1f},{y:.2f}" for x, y in points)
    return {"low": int(low), "high": int(high), "lines": lines}


def _data_url(picture: Picture) -> str:
    image, data = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((_WIDEST, _WIDEST))
    image.save(data, "JPEG", quality=92, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(data.getvalue()).decode()
