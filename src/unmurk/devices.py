"""Where networks run. Only what needs a network imports this, and with it PyTorch."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import torch

from unmurk.errors import UnmurkError


@dataclass(frozen=True)
class Device:
    place: torch.device
    network_dtype: torch.dtype  # bfloat16 where the hardware has it: it doubles the speed there, and slows it elsewhere
    _threads: ThreadPoolExecutor

    def run[R](self, function: Callable[..., R], *arguments: object) -> R:
        """On the device's own threads, which have none of a caller's modes, such as `inference_mode`.

        A GPU has one, since MPS and CUDA's first linear algebra call both crash when two threads use them at once.
        """
        return self._threads.submit(function, *arguments).result()

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """As `run`, and side by side on a CPU."""
        return list(self._threads.map(function, items))


@contextmanager
def opened(name: str, threads: int) -> Iterator[Device]:
    """The named device; for `auto`, the first on which a small trial runs."""
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_num_threads(1)
        torch.set_default_dtype(torch.float32)
        own = stack.enter_context(_pool(1))
        place, dtype = own.submit(_choose, name).result()
        yield Device(place, dtype, stack.enter_context(_pool(threads)) if place.type == "cpu" else own)


def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))


def _choose(name: str) -> tuple[torch.device, torch.dtype]:
    gpus = [] if name == "cpu" else _gpus()
    wanted = {"auto": gpus, "cpu": [], "cuda": ["cuda:0"]}.get(name, [name])
    for gpu in wanted:
        if gpu not in gpus:
            raise UnmurkError(f"there is no device {name!r} here: choose from {', '.join(['auto', *gpus, 'cpu'])}")
        try:
            return torch.device(gpu), _trial(torch.device(gpu))
        except (RuntimeError, AssertionError) as error:  # PyTorch asserts where it was built without CUDA
            if name != "auto":
                raise UnmurkError(f"this PyTorch cannot use {gpu}: {str(error).splitlines()[0]}") from error
    return torch.device("cpu"), torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def _gpus() -> list[str]:
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [*cards, "mps"] if torch.backends.mps.is_available() else cards


def _trial(place: torch.device) -> torch.dtype:
    """Run a convolution forwards and backwards, and return the type that networks should use."""
    native = place.type == "cuda" and torch.cuda.get_device_capability(place)[0] >= 8
    dtype = torch.bfloat16 if native else torch.float32
    weight = torch.ones(2, 2, 3, 3, device=place, dtype=dtype, requires_grad=True)
    torch.conv2d(torch.ones(1, 2, 4, 4, device=place, dtype=dtype), weight).sum().backward()
    if weight.grad is None or (weight.grad.cpu() != 4).any():
        raise RuntimeError("it gave a wrong result")
    return dtype
