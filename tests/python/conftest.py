"""`place` runs a test on NumPy arrays, and on every other library and device that is present."""

import contextlib
import dataclasses
import os
import sys
from collections.abc import Callable

import numpy as np
import pytest
from hypothesis import settings

import ogive

# Before JAX starts: it would take most of a GPU that other libraries share, and sharding needs two devices.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")

settings.register_profile("ogive", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("ogive")

# These fork, and read and limit the process's memory.
collect_ignore = [] if sys.platform == "linux" else ["test_stress_process.py"]

TESTS_THAT_WRITE = {
    "test_an_error_leaves_out_unchanged",
    "test_an_integer_sum_that_does_not_fit_is_raised_by_the_call_and_leaves_out_unchanged",
    "test_out_is_added_to_and_returned",
    "test_partial_overlap_is_refused_and_changes_nothing",
    "test_the_first_or_last_element_is_kept",
    "test_writing_to_the_edges_does_not_change_those_of_a_later_call",
}


def pytest_collection_modifyitems(items):
    """SciPy gives this mark to tests of its own that take minutes."""
    items[:] = [item for item in items if not item.get_closest_marker("xslow")]


@dataclasses.dataclass
class Place:
    put: Callable = np.array
    get: Callable = np.asarray
    device: str | None = None
    mutable: bool = True

    def call(self, function, *arguments, **options):
        """`function` on copies here of the NumPy arrays among its arguments, with its results on the host."""

        def placed(value):
            if isinstance(value, list | tuple):
                return type(value)(map(placed, value))
            return self.put(value) if isinstance(value, np.ndarray) else value

        def fetched(value):
            if isinstance(value, list | tuple):
                return type(value)(map(fetched, value))
            probe = self.put([0])
            assert type(value) is type(probe)
            assert value.device == probe.device
            return self.get(value)

        options = {name: placed(value) for name, value in options.items()}
        return fetched(function(*placed(arguments), **options, device=self.device))


def require_device(kind):
    if f"{kind}:0" not in ogive.devices():
        pytest.skip(f"no {kind} device")


def jax_device(kind):
    """The CPU device is not the default one, so a result that goes to the default is noticed."""
    try:
        return pytest.importorskip("jax").devices(kind)[-1 if kind == "cpu" else 0]
    except RuntimeError:
        pytest.skip(f"JAX has no {kind} back end")


def open_place(name):
    library, _, kind = name.partition("-")
    if kind != "cpu":
        require_device(kind)
    if library == "numpy":
        return Place(device=kind)
    module = pytest.importorskip(library)
    if library == "jax":
        device = jax_device(kind)
        return Place(lambda x: module.device_put(np.array(x), device), mutable=False)
    if library == "torch":
        return Place(lambda x: module.tensor(np.asarray(x), device=kind), lambda x: x.cpu().numpy())
    return Place(lambda x: module.asarray(np.array(x)), module.asnumpy)


@pytest.fixture(
    params=[
        *(f"numpy-{kind}" for kind in ("cpu", "cuda", "sycl", "hip")),
        *("torch-cpu", "torch-cuda", "cupy-cuda", "dpctl.tensor-sycl", "dpnp-sycl"),
        *("jax-cpu", "jax-cuda"),
    ]
)
def place(request):
    """JAX has its 64-bit types here. test_jax.py tries it without them."""
    opened = open_place(request.param)
    if not opened.mutable and request.node.originalname in TESTS_THAT_WRITE:
        pytest.skip("JAX arrays cannot be written")
    with contextlib.nullcontext() if opened.mutable else sys.modules["jax"].enable_x64(True):
        yield opened


@pytest.fixture(params=["cpu", "cuda", "sycl", "hip"])
def device(request):
    """For NumPy arrays of the types and layouts that only NumPy has."""
    return open_place(f"numpy-{request.param}").device


@pytest.fixture
def torch_on_gpu():
    require_device("cuda")
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    require_device("cuda")
    return pytest.importorskip("cupy")


@pytest.fixture(params=["cpu", "cuda"])
def on_jax(request):
    """Puts an array on one of JAX's devices."""
    return open_place(f"jax-{request.param}").put


@pytest.fixture(params=["dpctl.tensor", "dpnp"])
def usm(request):
    require_device("sycl")
    return pytest.importorskip(request.param)
