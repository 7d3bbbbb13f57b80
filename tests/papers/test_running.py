"""What both papers promise of a run: any shot, a forecast, resuming, and the same result anywhere."""

import re
import time
from dataclasses import replace

import pytest
import torch
from paperkit import SMALL_WATERWAVE, landscape, noise, pan, psnr

from unmurk import fitting as fitting_module
from unmurk.errors import UnmurkError
from unmurk.fitting import Fitting
from unmurk.papers import slbnr, waterwave
from unmurk.papers.stages import Stage, run_stages

CLIP = pan(landscape(16, 27), 3) * (1 + 0.05 * noise(3, 3, 1, 1))


def dark(frames, fitting, effort=1):
    return slbnr.restore(frames * 0.2, slbnr.Recipe(epochs=2 * effort), fitting)


def water(frames, fitting, effort=1):
    return waterwave.restore(frames, frames, replace(SMALL_WATERWAVE, steps=10 * effort), fitting)


both_papers = pytest.mark.parametrize("paper", [dark, water])


class Killed(Exception):
    pass


def counting(steps, limit=None):
    def report(stage, done, total, unit):
        if unit == "steps":
            steps.append((stage, done))
        if len(steps) == limit:
            raise Killed

    return report


@both_papers
@pytest.mark.parametrize("shape", [(3, 16, 16), (2, 17, 31), (2, 33, 18), (2, 1, 5), (2, 2, 300), (2, 1, 1)])
def test_any_shape_is_fitted(paper, shape):
    frames, steps = noise(shape[0], 3, *shape[1:]).sigmoid(), []
    result = paper(frames, Fitting(report=counting(steps)))
    assert steps
    assert result.shape == frames.shape
    assert ((result >= 0) & (result <= 1)).all()


@both_papers
@pytest.mark.parametrize("frames", [torch.zeros(2, 3, 8, 8), torch.full((2, 3, 8, 8), 5.0), CLIP[:1]])
def test_black_white_and_single_frames_stay_finite(paper, frames):
    assert paper(frames, Fitting()).isfinite().all()


@both_papers
@pytest.mark.parametrize("kill", [1, 5, 8, 11])
def test_a_killed_fit_resumes_to_the_same_result(paper, kill, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting_module, "_SAVE_EVERY", 0)
    whole, before, after, lines = [], [], [], []
    unbroken = paper(CLIP, Fitting(report=counting(whole)))
    with pytest.raises(Killed):
        paper(CLIP, Fitting(report=counting(before, kill), checkpoints=tmp_path))
    assert torch.equal(paper(CLIP, Fitting(report=counting(after), say=lines.append, checkpoints=tmp_path)), unbroken)
    assert before + after == whole
    assert f"resumes after step {kill} of {len(whole)}" in lines[0]


@both_papers
def test_other_frames_seeds_and_recipes_do_not_take_a_saved_fit(paper, tmp_path):
    paper(CLIP, Fitting(checkpoints=tmp_path))
    for frames, seed, effort in (CLIP.flip(0), 0, 1), (CLIP, 1, 1), (CLIP, 0, 2):
        result = paper(frames, Fitting(seed=seed, checkpoints=tmp_path), effort)
        assert torch.equal(result, paper(frames, Fitting(seed=seed), effort))


def test_a_damaged_checkpoint_is_named(tmp_path):
    water(CLIP, Fitting(checkpoints=tmp_path))
    saved = next(tmp_path.iterdir())
    saved.write_bytes(saved.read_bytes()[:100])
    with pytest.raises(UnmurkError, match=f"{saved.name} is damaged"):
        water(CLIP, Fitting(checkpoints=tmp_path))


@both_papers
def test_the_callers_random_numbers_are_left_alone(paper):
    state = torch.get_rng_state()
    paper(CLIP, Fitting())
    assert torch.equal(torch.get_rng_state(), state)


@both_papers
def test_time_and_memory_are_told_before_the_first_step(paper):
    events = []
    paper(CLIP, Fitting(report=counting(events), say=events.append))
    assert re.search(r"will take about \d+ \w+ for this shot, and needs about \d\.\d GB", events[0])


def test_the_time_told_is_that_of_a_step_times_the_steps(monkeypatch):
    clock, weight, lines = [0.0], torch.zeros(1, requires_grad=True), []
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def loss(_):
        clock[0] += 30
        return weight.sum()

    run_stages([Stage("", loss, [weight], 10, 0.1, other_seconds=120)], "", 0, Fitting(say=lines.append))
    assert "about 7 minutes" in lines[0]


def test_what_cannot_fit_is_refused_before_it_starts():
    frames = torch.zeros(1).expand(100_000, 3, 4320, 7680)
    with pytest.raises(UnmurkError, match=r"needs about \d+\.\d GB of memory"):
        slbnr.restore(frames, slbnr.Recipe(), Fitting())
    with pytest.raises(UnmurkError, match=r"needs about \d+\.\d GB of memory"):
        waterwave.restore(frames, frames, waterwave.Recipe(), Fitting())


@pytest.mark.gpu
@pytest.mark.skipif(not torch.accelerator.is_available(), reason="no GPU")
@both_papers
def test_a_gpu_gives_the_cpus_pictures(paper):
    on_gpu, on_cpu = (
        paper(CLIP, Fitting(device), 40) for device in (torch.accelerator.current_accelerator(), Fitting().device)
    )
    flat = on_cpu.mean((2, 3), keepdim=True)
    assert psnr(flat, on_cpu) < 25
    assert psnr(on_gpu, on_cpu) > psnr(flat, on_cpu) + 6
