import hashlib
import json
import re
import shutil
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import onnx
import onnx.parser
import pytest
from filekit import H264, ffmpeg, source
from PIL import Image
from skimage import data

import unmurk
from unmurk.metrics.pristine import MODELS


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(data.astronaut()[:192, 100:300]).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.fixture
def publisher(model_files, tmp_path, monkeypatch):
    """A local server in place of the models' publishers, and what it was asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=model_files)) as server:
        for name, model in MODELS.items():
            digest = hashlib.sha256((model_files / f"{name}.mat").read_bytes()).hexdigest()
            url = f"http://127.0.0.1:{server.server_port}/{name}.mat"
            monkeypatch.setitem(MODELS, name, replace(model, url=url, sha256=digest))
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield asked
        server.shutdown()


def test_a_still_gets_every_picture_metric_and_models_are_fetched_once(cli, photo, publisher):
    first = cli("score", photo, "--json")
    scores = json.loads(first.out)
    assert list(scores) == ["niqe", "ilniqe", "niqmc", "uiqm", "uciqe"] and all(scores.values())
    again = cli("score", photo, "--metric", "NIQE")
    assert f"{scores['niqe']:.3f}" in again.out and publisher == ["/niqe.mat", "/ilniqe.mat"]
    assert "downloading" in first.err and "downloading" not in again.err


def test_a_model_with_the_wrong_checksum_is_not_kept_or_used(cli, photo, publisher, monkeypatch):
    monkeypatch.setitem(MODELS, "niqe", replace(MODELS["niqe"], sha256="0" * 64))
    monkeypatch.setitem(MODELS, "ilniqe", replace(MODELS["ilniqe"], url=MODELS["ilniqe"].url + ".gone"))
    assert "wrong checksum" in cli("score", photo, "--metric=niqe", expect=1).err
    result = cli("score", photo, "--json")
    scores = json.loads(result.out)
    assert scores["niqe"] is scores["ilniqe"] is None and scores["uiqm"] > 0
    assert "cannot be downloaded: give the file with --ilniqe-model" in result.err
    assert not list(photo.parent.glob("cache/*"))


def test_a_black_picture_has_no_naturalness(cli, tmp_path, publisher):
    Image.new("RGB", (200, 200)).save(tmp_path / "black.png")
    result = cli("score", "black.png", "--json")
    scores = json.loads(result.out)
    assert (scores["niqe"], scores["ilniqe"], scores["uiqm"], scores["uciqe"]) == (None, None, 0, 0)
    assert "niqe needs two blocks" in result.err


def test_a_clip_is_compared_as_it_plays(clip, tmp_path):
    tagged = ffmpeg(f"{source(clip)} -c copy -metadata:s:v rotate=90", tmp_path / "tagged.mp4")
    turned = ffmpeg(f"{source(tagged)} -an -c:v ffv1 -metadata:s:v rotate=", tmp_path / "turned.mkv")
    scores = unmurk.score(tagged, reference=turned, metrics=["psnr", "ssim", "vmaf"])
    assert scores == pytest.approx({"psnr": 100, "ssim": 1, "vmaf": 99}, rel=0.02)


def test_the_report_is_one_page_with_the_source_beside_the_result(cli, clip, tmp_path):
    shaky = ffmpeg(f"""{source(clip)} -vf "eq=brightness='0.04*mod(n,2)':eval=frame" {H264}""", tmp_path / "shaky.mp4")
    shutil.copy(clip, named := tmp_path / "a&b {{7}}.mp4")
    out = cli("score", named, "--source", shaky, "--metric=flicker", "--report=page.html").out
    before, after = map(float, out.splitlines()[1].split()[1:3])
    page = (tmp_path / "page.html").read_text("utf-8")
    assert before > 3 * after and f"{before:.3f}" in page and "a&amp;b {{7}}.mp4" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 5 and page.count("<polyline") == 6


def test_a_callable_and_an_onnx_file_plug_in(tmp_path):
    Image.new("RGB", (40, 30), (51, 51, 153)).save(tmp_path / "plain.png")
    graph = "g (float[1,3,8,8] x) => (float[1,3,1,1] y) { y = GlobalAveragePool(x) }"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}'), tmp_path / "nima.onnx")

    def blue(picture):
        return picture[0, 2].mean()

    scores = unmurk.score(tmp_path / "plain.png", metrics=[blue, tmp_path / "nima.onnx"])
    assert scores == pytest.approx({"blue": 0.6, "nima": 0.2 * 1 + 0.2 * 2 + 0.6 * 3})
    with pytest.raises(unmurk.UnmurkError, match="gave 2 values"):
        unmurk.score(tmp_path / "plain.png", metrics=[lambda picture: np.array([3, 4])])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--metric=psnr"], "psnr needs --reference"),
        (["--metric=beauty"], "there is no metric 'beauty'"),
        (["--source=photo.png"], "the source has 1 frames"),
        (["--metric=niqe", "--niqe-model=photo.png"], "photo.png is not a model for niqe"),
        (["--metric=niqe", "--niqe-model=absent.mat"], "cannot read absent.mat"),
        (["--metric=uiqm", "--report=clip.mp4", "--overwrite"], "is an input"),
        (["--metric=uiqm", "--report=photo.png"], "--overwrite"),
    ],
)
def test_refusals_name_the_cause(cli, clip, photo, arguments, cause):
    (line,) = cli("score", clip, *arguments, expect=1).lines
    assert cause in line


def test_a_reference_of_another_size_is_refused(photo, tmp_path):
    Image.new("RGB", (40, 30)).save(tmp_path / "small.png")
    with pytest.raises(unmurk.UnmurkError, match="the reference is 40×30"):
        unmurk.score(photo, reference=tmp_path / "small.png", metrics=["psnr"])
