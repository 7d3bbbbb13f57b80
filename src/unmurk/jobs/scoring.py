"""Score a file, and its source beside it."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

from unmurk.errors import UnmurkError
from unmurk.frames import Frame
from unmurk.jobs.destination import PathLike
from unmurk.jobs.job import Listener
from unmurk.media.reading import for_methods, open_footage
from unmurk.media.viewing import View, levels
from unmurk.metrics import fidelity
from unmurk.metrics.catalogue import METRICS, SAMPLED_FRAMES, SOURCE
from unmurk.metrics.ilniqe import ilniqe
from unmurk.metrics.niqe import niqe
from unmurk.metrics.niqmc import niqmc
from unmurk.metrics.pristine import MODELS, load_model
from unmurk.metrics.statistics import Picture
from unmurk.metrics.temporal import Steadiness
from unmurk.metrics.underwater import uciqe, uiqm
from unmurk.runtime import Runtime, ahead, running
from unmurk.sampling import spread
from unmurk.settings import Settings

Scores = dict[str, float | None]
PictureMetric = Callable[[Picture], float]
_OF_PICTURES: dict[str, Callable[..., float]] = {f.__name__: f for f in (niqe, ilniqe, niqmc, uiqm, uciqe)}


@dataclass(frozen=True)
class Clips:
    scored: View
    source: View | None  # at the scored clip's size
    reference: View | None

    @classmethod
    def open(cls, path: Path, source: Path | None, reference: Path | None) -> Clips:
        clip = for_methods(open_footage(path))
        scored = View.of(clip)

        def matching(other: Path | None, role: str) -> View | None:
            if other is None:
                return None
            footage = for_methods(open_footage(other))
            # One curve for both, or the same HDR signal would differ in its highlights.
            same_curve = clip.hdr and footage.hdr and clip.hdr.transfer == footage.hdr.transfer
            view = View.of(replace(footage, hdr=clip.hdr) if same_curve else footage)
            if len(view) != len(scored):
                raise UnmurkError(
                    f"the {role} has {len(view)} frames but {path} has {len(scored)}; they must be the same"
                )
            if role == "reference" and view.size != scored.size:
                theirs, ours = (f"{width}×{height}" for height, width in (view.size, scored.size))
                raise UnmurkError(f"the reference is {theirs} but {path} is {ours}; they must be the same")
            return replace(view, size=scored.size)

        clips = cls(scored, matching(source, "source"), matching(reference, "reference"))
        clips.check_whole()
        return clips

    def check_whole(self) -> None:
        """A frame that stands in for a lost one would pass for a very steady one."""
        for footage in (view.footage for view in (self.scored, self.source, self.reference) if view):
            if footage.cut_short or footage.lost:
                raise UnmurkError(f"{footage.path} is cut short or damaged, so its scores would mislead")


def score_clips(
    clips: Clips, chosen: Sequence[object], frames: int, models: dict[str, Path | None], listener: Listener
) -> Scores:
    """With nothing `chosen`, every built-in metric that applies. One that has no value here is None."""
    if frames < 1:
        raise UnmurkError(f"frames must be 1 or more, not {frames}")
    metrics = _named(chosen, clips)
    with running(Settings(), listener.report, listener.say) as runtime:
        of_pictures: dict[str, PictureMetric] = {}
        for name, given in metrics.items():
            try:
                if given is not None:
                    from unmurk.metrics.plugin import Scorer  # with it comes PyTorch

                    of_pictures[name] = Scorer(given, runtime)
                elif name in _OF_PICTURES:
                    arrays = load_model(name, models.get(name), listener.say) if name in MODELS else []
                    of_pictures[name] = partial(_with_model, _OF_PICTURES[name], arrays)
            except UnmurkError as error:
                if chosen or models.get(name):
                    raise
                listener.say(str(error))  # the others are still worth having without a network
        scores: Scores = {}
        for prefix, view in (("", clips.scored), (SOURCE, clips.source)):
            if view:
                found = _sampled(view, of_pictures, frames, runtime) | _whole(view, list(metrics), clips, runtime)
                lacking = [name for name, value in found.items() if math.isnan(value)]
                for name in lacking if not prefix else ():
                    listener.say(f"{name} needs {METRICS[name].needs}" if name in METRICS else f"{name} gave no number")
                scores |= {prefix + name: None if name in lacking else found.get(name) for name in metrics}
    clips.check_whole()
    return scores


def _with_model(metric: Callable[..., float], arrays: Sequence[object], picture: Picture) -> float:
    return metric(picture, *arrays)


def _named(chosen: Sequence[object], clips: Clips) -> dict[str, object]:
    """Each metric's name, with the user's model if it is one."""
    if not chosen:
        applies = {"picture": True, "time": len(clips.scored) > 1, "reference": clips.reference}
        return {name: None for name, metric in METRICS.items() if applies[metric.kind]}
    named: dict[str, object] = {}
    for given in chosen:
        if isinstance(given, str) and not {":", "."} & set(given):
            if (name := given.lower().replace("-", "")) not in METRICS:
                raise UnmurkError(
                    f"there is no metric {given!r}: use {', '.join(METRICS)}, module:name or an ONNX file"
                )
            if METRICS[name].kind == "reference" and not clips.reference:
                raise UnmurkError(f"{name} needs --reference")
            named[name] = None
        else:
            from unmurk.metrics.plugin import name_of

            name = name_of(given)
            while name in named or name in METRICS:
                name += "_"
            named[name] = given
    return named


def _sampled(clip: View, metrics: dict[str, PictureMetric], frames: int, runtime: Runtime) -> dict[str, float]:
    """The means over evenly spread frames, of which those without a value are left out."""
    numbers = spread(len(clip), frames if metrics else 0)
    pictures = map(levels, clip.frames() if len(numbers) == len(clip) else map(clip.frame, numbers))
    # Users' models stay on one thread, since they may hold state.
    own = {name: metric for name, metric in metrics.items() if name not in METRICS}

    def built_in(picture: Picture) -> tuple[Picture, dict[str, float]]:
        return picture, {name: metric(picture) for name, metric in metrics.items() if name not in own}

    rows = []
    for picture, row in runtime.map(built_in, pictures):
        rows.append(row | {name: metric(picture) for name, metric in own.items()})
        runtime.report("scoring", len(rows), len(numbers), "frames")
    return {name: fmean([row[name] for row in rows if math.isfinite(row[name])] or [math.nan]) for name in metrics}


def _whole(clip: View, names: list[str], clips: Clips, runtime: Runtime) -> dict[str, float]:
    """The metrics that take every frame."""

    def beside(other: View | None, stage: str) -> Iterator[tuple[Frame, Frame]]:
        others = other.frames() if other and other is not clip else None
        for number, frame in enumerate(ahead(clip.frames()), 1):
            yield frame, next(others) if others else frame
            runtime.report(stage, number, len(clip), "frames")

    found = {}
    if {"flicker", "warping"} & set(names):
        steadiness = Steadiness(clip.size)
        for pair in beside(clips.source, "following motion"):
            steadiness.add(*pair)
        found = {"flicker": steadiness.flicker(), "warping": steadiness.warping()}
    compared: dict[str, Callable[[fidelity.Pairs], float]]
    compared = {"psnr": fidelity.psnr, "ssim": fidelity.ssim, "vmaf": partial(fidelity.vmaf, size=clip.size)}
    found |= {name: metric(beside(clips.reference, name)) for name, metric in compared.items() if name in names}
    return {name: value for name, value in found.items() if name in names}


def score(
    input: PathLike,
    *,
    source: PathLike | None = None,
    reference: PathLike | None = None,
    metrics: Sequence[object] = (),
    frames: int = SAMPLED_FRAMES,
    niqe_model: PathLike | None = None,
    ilniqe_model: PathLike | None = None,
) -> Scores:
    """What `unmurk score --json` prints. `metrics` holds names, callables, `package.module:name`s and ONNX files."""
    original, truth, niqe_file, ilniqe_file = (
        None if p is None else Path(p) for p in (source, reference, niqe_model, ilniqe_model)
    )
    chosen = [metrics] if isinstance(metrics, str) else metrics
    listener = Listener(say=logging.getLogger("unmurk").warning)
    return score_clips(
        Clips.open(Path(input), original, truth), chosen, frames, {"niqe": niqe_file, "ilniqe": ilniqe_file}, listener
    )
