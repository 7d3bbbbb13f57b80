"""Whole-process time and peak memory of each verb and preset, beside a plain transcode of the same clip.

    python benchmarks/speed.py --dark night.mp4 --water dive.mp4 --sizes 360p 1080p

Each clip is scaled to each size and looped back and forth to --frames frames. Without clips it uses the samples of
`unmurk demo`. It needs the ffmpeg command. `paper` runs only if it is named in --presets.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

VERBS, PRESETS = ("dark", "water", "deflicker"), ("fast", "balanced", "best", "paper")
X264, X265 = ["-c:v", "libx264"], ["-c:v", "libx265", "-x265-params", "log-level=none"]
# name: size, pixel format, and the encoder that unmurk takes for it by default
SIZES = {
    "360p": ("640:360", "yuv420p", [*X264, "-preset", "veryfast", "-crf", "18"]),
    "720p": ("1280:720", "yuv420p", [*X264, "-preset", "veryfast", "-crf", "18"]),
    "1080p": ("1920:1080", "yuv420p", [*X264, "-preset", "veryfast", "-crf", "18"]),
    "4K": ("3840:2160", "yuv420p10le", [*X265, "-preset", "veryfast", "-crf", "20"]),
}
FFMPEG, UNMURK = ["ffmpeg", "-nostdin", "-v", "error", "-y"], [sys.executable, "-m", "unmurk"]
LONGEST_TURN = 150  # frames in each direction; ffmpeg holds them all in memory


def looped(clip: Path, size: str, frames: int, path: Path) -> Path:
    if not path.exists():
        scale, form, encoder = SIZES[size]
        there_and_back = f"trim=end_frame={LONGEST_TURN},split[a][b];[b]reverse[back];[a][back]concat"
        filters = f"{there_and_back},loop=-1:{2 * LONGEST_TURN},setpts=N/30/TB,scale={scale},setsar=1,format={form}"
        how = ["-an", "-vf", filters, "-r", "30", "-frames:v", str(frames), *encoder]
        subprocess.run([*FFMPEG, "-i", f"file:{clip}", *how, path], check=True)
    return path


def measure(command: list[str | Path]) -> tuple[float, float]:
    """Seconds, and the most resident gigabytes seen in 50 looks a second."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(command)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"failed: {command}")
    return time.perf_counter() - began, peak / 1e9


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--verbs", nargs="+", choices=VERBS, default=VERBS)
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=PRESETS[:3])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["360p", "1080p", "4K"])
    parser.add_argument("--frames", type=int, default=600)
    parser.add_argument("--dark", nargs="+", type=Path, metavar="CLIP", help="clips for dark")
    parser.add_argument("--water", nargs="+", type=Path, metavar="CLIP", help="clips for water")
    parser.add_argument("--deflicker", nargs="+", type=Path, metavar="CLIP", help="clips for deflicker; else water's")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the looped clips here, and reuse them")
    return parser.parse_args()


def run(options: argparse.Namespace, folder: Path) -> None:
    clips = {"dark": options.dark, "water": options.water, "deflicker": options.deflicker or options.water}
    if not all(clips[verb] for verb in options.verbs):
        subprocess.run([*UNMURK, "demo", "--preset", "fast"], cwd=folder, check=True, capture_output=True)
    output, transcodes = folder / "output.mp4", {}
    print("| Clip | Size | Command | Seconds | Frames/s | Times the transcode | Peak GB |\n" + "|---" * 7 + "|")

    def row(clip: Path, size: str, name: str, seconds: float, peak: float) -> None:
        figures = (
            f"{seconds:.1f} | {options.frames / seconds:.1f} | {seconds / transcodes[clip, size]:.2f} | {peak:.2f}"
        )
        print(f"| {clip.stem} | {size} | {name} | {figures} |", flush=True)

    for size in options.sizes:
        for verb in options.verbs:
            for clip in clips[verb] or [folder / "unmurk-demo" / ("dark.mp4" if verb == "dark" else "water.mp4")]:
                given = looped(clip, size, options.frames, folder / f"{clip.stem}-{size}-{options.frames}.mp4")
                if (clip, size) not in transcodes:
                    transcodes[clip, size], peak = measure([*FFMPEG, "-i", given, *SIZES[size][2], output])
                    row(clip, size, "transcode", transcodes[clip, size], peak)
                for preset in options.presets:
                    how = ["--preset", preset, "--device", options.device, "--overwrite", "--quiet"]
                    row(clip, size, f"{verb} {preset}", *measure([*UNMURK, verb, given, "-o", output, *how]))


if __name__ == "__main__":
    chosen = parse()
    with tempfile.TemporaryDirectory() as scratch:
        place = (chosen.keep or Path(scratch)).absolute()
        place.mkdir(parents=True, exist_ok=True)
        run(chosen, place)
