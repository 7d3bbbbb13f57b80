"""Users' enhancers and flow models, and the denoiser."""

import itertools
import os
import sys

import numpy as np
import pytest
import torch
from onnx import TensorProto, helper, save
from scenekit import clip_of, pictures_of, restored
from steadykit import (
    deflicker,
    fine,
    flickering,
    levels,
    noise,
    pan,
    psnr,
    submerged,
    water,
)

from unmurk import UnmurkError, Water
from unmurk.engine.restoration import Restoration
from unmurk.runtime import running
from unmurk.stages.learned import Learned

CLIP = submerged(pan(5))


def onnx_file(path, nodes, inputs, shape):
    slots = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in inputs]
    graph = helper.make_graph(nodes, "model", slots, [helper.make_tensor_value_info("out", TensorProto.FLOAT, None)])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 9)], ir_version=8), path)
    return path


def square_root(tmp_path, shape):
    return onnx_file(tmp_path / "root.onnx", [helper.make_node("Sqrt", ["in"], ["out"])], ["in"], shape)


class Root(torch.nn.Dropout):
    def forward(self, picture):
        return super().forward(picture).sqrt()


@pytest.mark.parametrize("enhancer", [torch.sqrt, Root(), "torch:sqrt", lambda x: np.sqrt(x.numpy()[0]), "onnx"])
def test_every_kind_of_enhancer_gives_its_own_look(enhancer, tmp_path):
    given = square_root(tmp_path, [1, 3, "H", "W"]) if enhancer == "onnx" else enhancer
    assert psnr(water(CLIP, enhancer=given, preset="fast"), CLIP.sqrt()) > 45
    assert getattr(enhancer, "training", True)


def test_onnxruntimes_telemetry_is_switched_off(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    water(CLIP, enhancer=square_root(tmp_path, [1, 3, "H", "W"]), preset="fast")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_module_in_the_current_folder_is_found(tmp_path, monkeypatch):
    (tmp_path / "my_enhancer.py").write_text("def enhance(picture):\n    return picture / 2\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    assert psnr(water(CLIP, enhancer="my_enhancer:enhance", preset="fast"), CLIP / 2) > 45


def test_a_model_of_a_fixed_small_size_does_not_blur_the_frames(tmp_path):
    result = water(CLIP, enhancer=square_root(tmp_path, [1, 3, 24, 24]), preset="fast")
    assert psnr(result, CLIP.sqrt()) > 38
    assert levels(fine(result)) > 0.9 * levels(fine(CLIP.sqrt()))


def test_an_unsteady_enhancer_is_steadied_and_strength_goes_back_to_the_input():
    clip, gains = submerged(pan(12)), itertools.cycle([1.1, 1.3])
    settings = {"enhancer": lambda picture: picture * next(gains), "preset": "fast"}
    assert psnr(water(clip, **settings), 1.2 * clip) > 45
    assert psnr(water(clip, strength=0.5, **settings), 1.1 * clip) > 45


@pytest.mark.parametrize(
    ("enhancer", "message"),
    [
        (lambda x: x[..., ::2], r"shape \(1, 3, 48, 40\), where \(1, 3, 48, 80\)"),
        (lambda x: x * 255, "range is 0 to 1"),
        (lambda x: x * 2 - 1, "range is 0 to 1"),
        (lambda x: x / 0, "not finite"),
        (lambda x: None, "must return a tensor"),
        (torch.nn.Conv2d(4, 3, 1), r"failed on a tensor of shape \(1, 3, 48, 80\)"),
        (Root, "give an instance"),
        ("torch:no_such_name", "cannot import"),
        ("torch:pi", "but is a float"),
        ("model.pt", "pickle"),
        ("absent.onnx", "cannot load"),
        ("sqrt", "package.module:name"),
    ],
)
def test_a_wrong_enhancer_gets_one_line_that_says_so(enhancer, message):
    with pytest.raises(UnmurkError, match=message) as error:
        water(CLIP, enhancer=enhancer, preset="fast")
    assert "\n" not in str(error.value)


def test_a_fixed_look_cannot_go_with_an_enhancer():
    with pytest.raises(UnmurkError, match="look_from"):
        Water(enhancer=torch.sqrt, look_from="dive.mp4")


def test_a_flow_model_is_followed_in_its_own_pixels():
    truth = pan(12, speed=2)

    def error(pixels):
        def like_raft(frame, other):
            assert all(side >= 128 and side % 8 == 0 for side in other.shape[2:])
            flow = torch.zeros_like(frame[:, :2])
            flow[:, 0] = pixels * frame.shape[3] / truth.shape[3]
            return [0 * flow, flow]

        return levels(deflicker(flickering(truth, 3), flow_model=like_raft, preset="fast") - truth)

    assert error(2) < error(-2) / 2


def test_a_flow_model_may_be_an_onnx_file_and_its_shape_is_checked(tmp_path):
    def model(channels):
        nodes = [
            helper.make_node("Sub", ["a", "b"], ["gap"]),
            helper.make_node("Slice", ["gap"], ["out"], axes=[1], starts=[0], ends=[channels]),
        ]
        return onnx_file(tmp_path / "flow.onnx", nodes, ["a", "b"], [1, 3, 32, 32])

    truth = pan(10, speed=0)
    assert psnr(deflicker(flickering(truth), truth, flow_model=model(2), preset="fast"), truth) > 44
    with pytest.raises(UnmurkError, match=r"flow model returned the shape \(1, 1, 32, 32\)"):
        deflicker(truth, flow_model=model(1), preset="fast")


@pytest.mark.parametrize("enhancer", [None, torch.sqrt])
def test_denoise_lowers_the_noise_and_keeps_the_colours(enhancer):
    clean = submerged(pan(12), background=(0.2, 0.5, 0.5)) * 0.6
    noisy = clean + 0.02 * noise(*clean.shape)
    settings = {"enhancer": enhancer, "preset": "fast", "look_from": None if enhancer else clean}
    truth, plain, denoised = water(clean, **settings), water(noisy, **settings), water(noisy, denoise=True, **settings)
    assert psnr(denoised, truth) > psnr(plain, truth) + 3
    assert (denoised - truth).mean((0, 2, 3)).abs().max() < 0.01


def test_denoising_gives_the_same_pictures_in_any_span():
    clip = clip_of(submerged(pan(8)) + 0.02 * noise(8, 3, 48, 80))
    settings = Water(preset="fast", denoise=True, device="cpu")
    whole, parts = (pictures_of(restored(clip, settings, spans=spans)) for spans in (None, [(0, 3), (3, 8)]))
    assert torch.equal(whole, parts)


def test_paper_refuses_at_once_what_cannot_fit():
    class Huge:
        size, rate = (10**5, 10**5), 30

        def __len__(self):
            return 100

        def frames(self, start, stop):
            return clip_of(CLIP).frames(start, stop)

    settings = Water(preset="paper")
    with running(settings) as runtime, pytest.raises(UnmurkError, match="GB of memory"):
        next(Restoration(Huge(), settings, runtime).restore(Learned(), 0, 100))
