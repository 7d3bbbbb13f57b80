"""What the two ablations share: clips with a known truth, a judge, and a table with a figure for each seed."""

import argparse
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

Case = dict[str, Tensor]
Figures = Mapping[str, float]


def psnr(result: np.ndarray, truth: np.ndarray) -> Figures:
    return {"psnr": float(-10 * np.log10(np.mean((result - truth) ** 2)))}


def parser_for(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=load_case, nargs="+", help=".npz files of (T, H, W, 3) RGB, 8-bit or in [0, 1]")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument(
        "--judge", type=pkgutil.resolve_name, default=psnr, help="module:function, from result and truth to figures"
    )
    return parser


def load_case(path: str) -> Case:
    with np.load(Path(path)) as arrays:
        clips = {name: clip / 255 if clip.dtype == np.uint8 else clip for name, clip in arrays.items()}
    return {name: torch.from_numpy(clip).float().permute(0, 3, 1, 2).contiguous() for name, clip in clips.items()}


def judged(judge: Callable[[np.ndarray, np.ndarray], Figures], result: Tensor, case: Case) -> Figures:
    return judge(*(clip.permute(0, 2, 3, 1).contiguous().cpu().numpy() for clip in (result, case["truth"])))


def print_row(name: str, seeds: Sequence[Sequence[Figures]]) -> None:
    """Each figure's mean over the cases, seed by seed."""
    cells = (
        f"{figure} " + ", ".join(f"{np.mean([case[figure] for case in cases]):.3f}" for cases in seeds)
        for figure in seeds[0][0]
    )
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
