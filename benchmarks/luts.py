"""How close an exported LUT comes to the restored picture, through ffmpeg's lut3d.

python benchmarks/luts.py water clip.mkv ...
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import unmurk
from unmurk.settings import VERBS

_TO_RGB = "scale=flags=accurate_rnd+full_chroma_int,format=gbrp16le"


def rgb(path: Path, filters: str, folder: str) -> np.ndarray:
    command = ["ffmpeg", "-v", "error", "-i", path, "-vf", filters, "-f", "rawvideo", "-"]
    return np.frombuffer(subprocess.run(command, capture_output=True, check=True, cwd=folder).stdout, "<u2") / 65535


def main(verb: str, *names: str) -> None:
    figures = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            path, restored = Path(name).absolute(), Path(folder, "restored.mkv")
            unmurk.restore(path, restored, VERBS[verb](), unmurk.Output(codec="ffv1"))
            said = unmurk.lut(path, Path(folder, "look.cube"), VERBS[verb]()).psnr
            error = rgb(path, f"{_TO_RGB},lut3d=look.cube", folder) - rgb(restored, _TO_RGB, folder)
        figures.append(-10 * np.log10(np.square(error).mean()))
        print(f"{name}: {figures[-1]:.1f} dB; unmurk said {said:.1f}")
    print(f"mean {np.mean(figures):.1f} dB, least {min(figures):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
