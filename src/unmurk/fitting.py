"""Adam, with its state saved as it goes."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from unmurk.disk import appearing
from unmurk.errors import UnmurkError, explaining

# From the share of the fit that is done, 0 to 1, to the share of the full learning rate.
Schedule = Callable[[float], float]

_SAVE_EVERY = 30  # seconds: the most work that a kill loses
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Fitting:
    """Where a fit runs, who hears of it, and where it is saved."""

    device: torch.device = _CPU
    seed: int = 0
    report: Callable[[str, int, int, str], None] = lambda *_: None  # the stage, the work done, its total, their unit
    say: Callable[[str], None] = lambda _: None  # a line for the user
    checkpoints: Path | None = None  # a folder that any number of fits may share

    def checkpoint(self, name: str | None) -> Path | None:
        return self.checkpoints / f"{name}.safetensors" if self.checkpoints and name else None


def warm_cosine(done: float) -> float:
    return min(1.0, 0.05 + done / 0.05) * (1 + math.cos(math.pi * done)) / 2


def build[Network: nn.Module](make: Callable[[], Network], generator: torch.Generator) -> Network:
    """`make()`, initialised from `generator`. The global random numbers, which its layers draw on, are put back."""
    with torch.random.fork_rng(devices=[]):
        network = make()
    initialise(network, generator)
    return network


def initialise(network: nn.Module, generator: torch.Generator) -> None:
    """Draw PyTorch's default weights from `generator`: the global one is shared with other threads and the user."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_uniform_(layer.weight, a=math.sqrt(5), generator=generator)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def minimise(
    loss: Callable[[int], Tensor],
    parameters: Iterable[Tensor],
    *,
    steps: int,
    rate: float,
    schedule: Schedule = warm_cosine,
    betas: tuple[float, float] = (0.9, 0.99),
    epsilon: float = 1e-8,
    fitting: Fitting | None = None,
    stage: str = "fitting",
    name: str | None = None,
    buffers: Sequence[Tensor] = (),
) -> None:
    """Run Adam on `loss(step)`. With a `fitting`, its progress is reported as `stage`.

    A fit with a `name`, which must be that of this very problem, is saved among the fitting's checkpoints and resumes
    from there. Its loss may then depend only on the step, the parameters and the `buffers`, which are saved with them.
    """
    fitting = fitting or Fitting()
    weights = list(parameters)
    means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    counts = [weight.new_zeros(()) for weight in weights]
    path, whole = fitting.checkpoint(name), [*weights, *buffers, *means, *squares, *counts]
    first, saved_at = _load(path, whole), time.monotonic()
    for step in range(first, steps):
        with torch.enable_grad():
            gradients = torch.autograd.grad(loss(step), weights, materialize_grads=True)
        # The fused kernel reads memory in order, so a gradient must be laid out as its weight is.
        laid_out = [
            torch.empty_like(w).copy_(g) if g.stride() != w.stride() else g
            for w, g in zip(weights, gradients, strict=True)
        ]
        # The function, because the class imports the compiler, which takes over a second.
        with torch.no_grad():
            adam(
                weights, laid_out, means, squares, [], counts, fused=True, amsgrad=False, maximize=False,
                lr=rate * schedule(step / steps), beta1=betas[0], beta2=betas[1], weight_decay=0, eps=epsilon,
            )  # fmt: skip
        finished = step + 1 == steps
        if path and (finished or time.monotonic() - saved_at >= _SAVE_EVERY):
            _save(path, step + 1, weights if finished else whole)
            saved_at = time.monotonic()
        fitting.report(stage, step + 1, steps, "steps")


def steps_done(checkpoint: Path | None) -> int:
    """The steps that a saved fit has behind it."""
    return _load(checkpoint, [])


def _save(path: Path, steps: int, tensors: list[Tensor]) -> None:
    state = {str(index): tensor.detach().cpu().contiguous() for index, tensor in enumerate(tensors)}
    with explaining("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with appearing(path) as draft:
            draft.write_bytes(safetensors.torch.save(state | {"steps": torch.tensor(steps)}))


def _load(path: Path | None, tensors: list[Tensor]) -> int:
    """Fill as many of `tensors` as were saved, and return the steps done."""
    if path is None or not path.exists():
        return 0
    try:
        with explaining("read", path):
            state = safetensors.torch.load(path.read_bytes())
    except safetensors.SafetensorError as error:
        raise UnmurkError(f"the saved fit {path} is damaged: delete it to fit afresh") from error
    steps = int(state.pop("steps"))
    for index, tensor in enumerate(tensors[: len(state)]):
        tensor.detach().copy_(state[str(index)])
    return steps
