"""`fw` runs a test in PyTorch and in JAX, on the CPU and on any CUDA GPU."""

import contextlib
import os
import pathlib
import sys

import numpy as np
import pytest

import ogive

# Before JAX starts: it would take most of a GPU that PyTorch shares, and sharding needs several devices.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")
sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / "python"))  # for its oracles


def require_device(kind):
    if kind == "cuda" and "cuda:0" not in ogive.devices():
        pytest.skip("no cuda device")
    return kind


class InTorch:
    def __init__(self, kind):
        import torch

        self.torch, self.kind, self.ops, self.vmap = torch, kind, ogive.torch, torch.vmap
        self.grad, self.wide = torch.func.grad, contextlib.nullcontext

    def put(self, values):
        values = np.asarray(values)
        if values.dtype.kind in "biufc" and values.dtype.name != "float8_e5m2":
            return self.torch.tensor(values, device=self.kind)
        return self.put(values.astype(np.float32)).to(getattr(self.torch, values.dtype.name))

    def get(self, array):
        return array.detach().cpu().numpy()

    def compile(self, function):
        self.torch.compiler.reset()
        return self.torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")


class InJax:
    def __init__(self, kind):
        import jax

        self.jax, self.device, self.ops, self.vmap = jax, jax.devices(kind)[0], ogive.jax, jax.vmap
        self.grad, self.compile, self.get = jax.grad, jax.jit, np.asarray

    def put(self, values):
        return self.jax.device_put(np.asarray(values), self.device)

    def wide(self):
        return self.jax.enable_x64(True)


@pytest.fixture(params=["torch-cpu", "torch-cuda", "jax-cpu", "jax-cuda"])
def fw(request):
    """JAX is in its default 32-bit mode, except inside `with fw.wide()`."""
    name, _, kind = request.param.partition("-")
    return (InTorch if name == "torch" else InJax)(require_device(kind))


@pytest.fixture
def fw64(fw):
    with fw.wide():
        yield fw


@pytest.fixture(params=["cpu", "cuda"])
def kind(request):
    return require_device(request.param)


@pytest.fixture
def cuda():
    return require_device("cuda")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
