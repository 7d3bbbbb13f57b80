"""Run the examples in the README and the docs, each in a folder of tiny files with the names that it uses."""

import re
import shlex
from itertools import pairwise
from pathlib import Path

import onnx
import onnx.parser
import pytest
from filekit import H264, ffmpeg
from markdown_it import MarkdownIt
from PIL import Image

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These never end, need other machines or take minutes. They have their own tests, so only their options are checked.
TOO_LONG = {"ui", "demo", "--cluster", "--jobs", "paper", "--region"}
TOKENS = [(page, token) for page in PAGES for token in MarkdownIt().parse(page.read_text("utf-8"))]
BLOCKS = [(page, token) for page, token in TOKENS if token.type in ("fence", "code_block")]
SCRIPTS = [pytest.param(b.content, id=f"{page.name}:{b.map[0] + 1}") for page, b in BLOCKS if b.info == "python"]
LINES = [line for _, b in BLOCKS if b.info != "python" for line in b.content.replace("\\\n", " ").splitlines()]
COMMANDS = dict.fromkeys(
    shlex.join(shlex.split(match[1], comments=True))
    for line in LINES
    if (match := re.match(r"(?:\$ )?(?:\S*/)?unmurk (.*)", line))
)


@pytest.fixture(autouse=True)
def small_and_offline(model_files, monkeypatch):
    monkeypatch.setattr("unmurk.metrics.pristine._fetched", lambda name, say: model_files / f"{name}.mat")
    monkeypatch.setattr("unmurk.metrics.ilniqe._SIDE", 168)


def provide(name, as_frames=False, pale=False, long=False):
    path = Path(name)
    assert not path.is_absolute() and ".." not in path.parts, "an example must stay in its folder"
    path.parent.mkdir(parents=True, exist_ok=True)
    if name.endswith("/"):
        for number in range(3):
            provide(f"{name}{number}{'.png' if as_frames else '.mp4'}")
    elif path.suffix in (".mp4", ".mov", ".mkv"):
        length = "r=0.25:d=48" if long else "r=10:d=0.5"
        ffmpeg(f"-f lavfi -i testsrc2=s=64x48:{length}{',eq=0.3:saturation=0.2' if pale else ''} {H264}", path)
    elif path.suffix in (".png", ".jpg", ".tiff"):
        Image.radial_gradient("L").resize((64, 48)).convert("RGB").save(path)
    elif path.suffix == ".cube":
        path.write_text("LUT_1D_SIZE 2\n0 0 0\n1 1 0.9\n")
    elif path.suffix == ".toml":
        path.write_text("format = 1\nwarmth = 0.2\n")
    elif path.suffix == ".onnx":
        graph = "g (float[1,3,H,W] x) => (float[1,3,H,W] y) { y = Sqrt(x) }"
        onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}'), path)


def test_examples_are_found():
    assert len(COMMANDS) > 10 and len(SCRIPTS) > 2


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_runs(cli, command):
    words = shlex.split(command)
    if TOO_LONG & set(words):
        assert "Usage" in cli(*words, "--help").out
        return
    for before, word in pairwise(["unmurk", *words]):
        if before not in ("-o", "--output", "--report", "--save-settings"):
            provide(word, as_frames="--fps" in words, pale="--white" in words, long="still" in words)
    result = cli(*words)
    assert result.out or "wrote" in result.err or "nothing to do" in result.err


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_runs(tmp_path, monkeypatch, script):
    monkeypatch.chdir(tmp_path)
    for name in re.findall(
        r'(?:restore\(|score\(|lut\(|still\(|source=|reference=|look_from=|enhancer=)"([^"]+)"', script
    ):
        provide(name)
    exec(script, {"__name__": "example"})
