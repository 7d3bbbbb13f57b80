"""The score verb."""

import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from unmurk.cli.messages import printable, tell
from unmurk.cli.options import Quiet
from unmurk.cli.process import loading_libraries
from unmurk.disk import appearing
from unmurk.errors import explaining
from unmurk.metrics.catalogue import METRICS, SAMPLED_FRAMES, rows


def _file(help: str) -> Any:
    return typer.Option(description=help, readable=False)


def score(
    input: Annotated[Path, typer.Argument(description="A video, a picture or a folder of frames.", readable=False)],
    source: Annotated[Path | None, _file("The original, which is scored too and shows the motion.")] = None,
    reference: Annotated[Path | None, _file("The truth, for PSNR, SSIM and VMAF.")] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(
            description=f"{', '.join(METRICS)}, package.module:name or an ONNX file. All that apply if absent."
        ),
    ] = None,
    frames: Annotated[
        int, typer.Option(description="How many frames the picture metrics sample.", ge=1)
    ] = SAMPLED_FRAMES,
    niqe_model: Annotated[Path | None, _file("NIQE's modelparameters.mat; downloaded once if absent.")] = None,
    ilniqe_model: Annotated[Path | None, _file("IL-NIQE's templateModel.mat; downloaded once if absent.")] = None,
    report: Annotated[Path | None, _file("Write a self-contained HTML page here.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", description="Replace a report that exists.")] = False,
    as_json: Annotated[bool, typer.Option("--json", description="Print one object, keyed by metric.")] = False,
    quiet: Quiet = False,
) -> None:
    """Measure the quality and steadiness of a video or a picture."""
    with loading_libraries():
        from unmurk.cli.progress import Display
        from unmurk.jobs.destination import check_replaceable
        from unmurk.jobs.identity import evidence_in
        from unmurk.jobs.scoring import Clips, score_clips
        from unmurk.media.formats import read_stamp
        from unmurk.metrics.report import render

    clips, models = Clips.open(input, source, reference), {"niqe": niqe_model, "ilniqe": ilniqe_model}
    with ExitStack() as stack:
        if report:
            stack.enter_context(explaining("write", report))
            inputs = filter(None, (input, source, reference, *models.values()))
            check_replaceable(report, inputs, overwrite=overwrite)
            (draft := stack.enter_context(appearing(report))).touch()  # a bad place is refused before the work
        listener = stack.enter_context(stack.enter_context(Display(quiet=quiet)).following(input.name))
        scores = score_clips(clips, metric or (), frames, models, replace(listener, say=tell))
        if report:
            page = render(
                printable(input.name),
                clips.scored,
                clips.source,
                scores,
                evidence_in(read_stamp(input)),
                listener.report,
            )
            draft.write_text(page, "utf-8", "replace")
    typer.echo(json.dumps(scores) if as_json else _table(scores))
    if report and not quiet:
        tell(f"wrote {report}")


def _table(scores: dict[str, float | None]) -> str:
    table = [[printable(cell) for cell in row] for row in rows(scores)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    aligns = "<" + ">" * (len(widths) - 3) + "<<"
    return "\n".join("  ".join(map("{:{}{}}".format, row, aligns, widths, strict=False)).rstrip() for row in table)
