"""A make-believe accelerator, which catches device mix-ups with no GPU.

Its tensors lie on the CPU with a mark on their storage. Like a real one, it refuses to mix them with the CPU's.
"""

import threading
from contextlib import contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE, CPU = torch.device("xpu"), torch.device("cpu")
_MAY_MIX = {"copy_", "__getitem__", "__setitem__", "__set__", "_has_compatible_shallow_copy_type"}


def on_device(tensor):
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "on_device", False)


def _marked(result):
    for tensor in tree_leaves(result):
        if isinstance(tensor, Tensor):
            assert tensor.dtype != torch.float64, "Apple's GPUs have no float64"
            tensor.untyped_storage().on_device = True
    return result


class _Pretence(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        marked = any(map(on_device, tensors))
        if func == Tensor.device.__get__:
            return DEVICE if marked else CPU
        if name in ("to", "cpu"):
            return self._move(name, args, kwargs)
        if name == "_parse_to":
            return func(*args, **kwargs)
        if kwargs.get("device") == DEVICE:
            kwargs["device"], marked = CPU, True
        elif marked and name not in _MAY_MIX:
            assert all(on_device(one) or one.ndim == 0 for one in tensors), f"{name} mixes devices"
            assert name not in ("numpy", "__array__"), "an array needs a tensor on the CPU"
        assert not (marked and kwargs.get("generator")), f"{name} draws on the device from the CPU's generator"
        result = func(*args, **kwargs)
        return _marked(result) if marked and name != "copy_" else result

    @staticmethod
    def _move(name, args, kwargs):
        tensor, there = args[0], on_device(args[0]) and name == "to"
        dtype = kwargs.get("dtype")
        for target in (*args[1:], kwargs.get("device")):
            if isinstance(target, Tensor):
                there, dtype = on_device(target), target.dtype
            elif isinstance(target, torch.device | str):
                there = torch.device(target) == DEVICE
            elif isinstance(target, torch.dtype):
                dtype = target
        moved = tensor.to(dtype or tensor.dtype, copy=there != on_device(tensor) or kwargs.get("copy", False))
        return _marked(moved) if there else moved


@contextmanager
def pretending():
    """Make `DEVICE` work in this thread and in those that start meanwhile, and make every runtime choose it."""
    run = threading.Thread.run

    def run_pretending(thread):
        with _Pretence():
            run(thread)

    with (
        mock.patch.object(threading.Thread, "run", run_pretending),
        mock.patch("unmurk.devices._choose", return_value=(DEVICE, torch.float32)),
        _Pretence(),
    ):
        yield
