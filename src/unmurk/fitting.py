"""The one optimisation loop."""

import math
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from unmurk.runtime import Runtime

# From the share of the fit that is done, 0 to 1, to the share of the full learning rate.
Schedule = Callable[[float], float]


def warm_cosine(done: float) -> float:
    return min(1.0, 0.05 + done / 0.05) * (1 + math.cos(math.pi * done)) / 2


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
    shares: Sequence[float] | None = None,
    schedule: Schedule = warm_cosine,
    betas: tuple[float, float] = (0.9, 0.99),
    runtime: Runtime | None = None,
    stage: str = "fitting",
) -> None:
    """Run Adam on `loss(step)`. With a `runtime`, its progress is reported as `stage`.

    `shares` gives each parameter its share of the learning rate.
    """
    weights = list(parameters)
    means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    counts = [weight.new_zeros(()) for weight in weights]
    groups: dict[float, list[int]] = {}
    for index, share in enumerate(shares or [1.0] * len(weights)):
        groups.setdefault(share, []).append(index)
    for step in range(steps):
        with torch.enable_grad():
            gradients = torch.autograd.grad(loss(step), weights, materialize_grads=True)
        # The fused kernel reads memory in order, so a gradient must be laid out as its weight is.
        laid_out = [
            torch.empty_like(w).copy_(g) if g.stride() != w.stride() else g
            for w, g in zip(weights, gradients, strict=True)
        ]
        for share, group in groups.items():
            state = [[values[index] for index in group] for values in (weights, laid_out, means, squares, counts)]
            # The function, because the class imports the compiler, which takes over a second.
            with torch.no_grad():
                adam(
                    state[0], state[1], state[2], state[3], [], state[4], fused=True, amsgrad=False, maximize=False,
                    lr=share * rate * schedule(step / steps), beta1=betas[0], beta2=betas[1], weight_decay=0, eps=1e-8,
                )  # fmt: skip
        if runtime:
            runtime.report(stage, step + 1, steps, "steps")
