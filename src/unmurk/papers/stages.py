"""Run a paper's stages one after another: foretell their cost, save them, and resume them."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import psutil
import torch
from torch import Tensor

from unmurk.errors import UnmurkError
from unmurk.fitting import Fitting, Schedule, minimise, steps_done, warm_cosine

_TRIAL_STEPS = 3  # the quickest is taken, since the first also loads kernels


@dataclass(frozen=True)
class Stage:
    """One run of Adam."""

    title: str
    # From the step's number, a (1,) tensor on the device. All that is random is drawn beforehand and looked up by
    # that number, so a resumed fit takes the very steps that an unbroken one does.
    loss: Callable[[Tensor], Tensor]
    parameters: list[Tensor]
    steps: int
    rate: float
    schedule: Schedule = warm_cosine
    epsilon: float = 1e-8
    start: Callable[[], None] = lambda: None  # takes over what the stages before it have learned
    before_step: Callable[[int], None] = lambda _: None  # may change `buffers`
    buffers: Sequence[Tensor] = ()
    other_seconds: float = 0  # about what those two take in all


def require_memory(needed: float, device: torch.device) -> None:
    """Refuse unless the device has this many bytes free."""
    free = psutil.virtual_memory().available
    if device.type == "cuda":  # PyTorch keeps what an earlier shot gave back
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free = torch.cuda.mem_get_info(device)[0] + cached
    if needed > free:
        raise UnmurkError(
            f"the paper preset needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free: "
            "take a shorter or smaller clip, or another preset"
        )


def fingerprint(settings: object, *clips: Tensor) -> str:
    """A name for a fit, which no fit of other frames or settings has."""
    digest = hashlib.sha256(repr((settings, [tuple(clip.shape) for clip in clips])).encode())
    for clip in clips:
        for frame in clip:
            digest.update(frame.detach().cpu().numpy().tobytes())
    return digest.hexdigest()[:24]


def run_stages(stages: list[Stage], name: str, memory: float, fitting: Fitting) -> None:
    """Say how long the stages will take and that they need `memory` bytes, then fit what is left of them."""
    names = [f"{name}-{number}" for number in range(len(stages))]
    done = [steps_done(fitting.checkpoint(one)) for one in names]
    seconds = sum(
        (1 - past / stage.steps) * (stage.steps * _step_seconds(stage) + stage.other_seconds)
        for stage, past in zip(stages, done, strict=True)
    )
    resumed = f" resumes after step {sum(done)} of {sum(stage.steps for stage in stages)}," if any(done) else ""
    fitting.say(
        f"the paper preset{resumed} will take about {_duration(seconds)} for this shot, "
        f"and needs about {memory / 1e9:.1f} GB of memory"
    )
    for stage, one in zip(stages, names, strict=True):
        _run(stage, one, fitting)


def _run(stage: Stage, name: str, fitting: Fitting) -> None:
    numbers = torch.arange(stage.steps, device=fitting.device)[:, None]

    def loss(step: int) -> Tensor:
        stage.before_step(step)
        return stage.loss(numbers[step])

    stage.start()
    minimise(
        loss,
        stage.parameters,
        steps=stage.steps,
        rate=stage.rate,
        schedule=stage.schedule,
        epsilon=stage.epsilon,
        fitting=fitting,
        stage=stage.title,
        name=name,
        buffers=stage.buffers,
    )


def _step_seconds(stage: Stage) -> float:
    """Time a step's gradients, which changes nothing."""
    first, times = stage.parameters[0].new_zeros(1, dtype=torch.int64), []
    for _ in range(min(_TRIAL_STEPS, stage.steps)):
        began = time.perf_counter()
        with torch.enable_grad():
            gradients = torch.autograd.grad(stage.loss(first), stage.parameters, materialize_grads=True)
        gradients[0].sum().item()  # waits for a GPU
        times.append(time.perf_counter() - began)
    return min(times)


def _duration(seconds: float) -> str:
    for unit, length in ("days", 86_400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"
