"""`place` runs a test on NumPy arrays, and on every other library and device that is present."""

import dataclasses
from collections.abc import Callable

import numpy as np
import pytest
from hypothesis import settings

import ogive

settings.register_profile("ogive", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("ogive")


def pytest_collection_modifyitems(items):
    """SciPy gives this mark to tests of its own that take minutes."""
    items[:] = [item for item in items if not item.get_closest_marker("xslow")]


@dataclasses.dataclass
class Place:
    put: Callable = np.array
    get: Callable = np.asarray
    device: str | None = None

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


def open_place(name):
    library, _, kind = name.partition("-")
    if kind != "cpu":
        require_device(kind)
    if library == "numpy":
        return Place(device=kind)
    module = pytest.importorskip(library)
    if library == "torch":
        return Place(lambda x: module.tensor(np.asarray(x), device=kind), lambda x: x.cpu().numpy())
    return Place(lambda x: module.asarray(np.array(x)), module.asnumpy)


@pytest.fixture(
    params=[
        *(f"numpy-{kind}" for kind in ("cpu", "cuda", "sycl", "hip")),
        *("torch-cpu", "torch-cuda", "cupy-cuda", "dpctl.tensor-sycl", "dpnp-sycl"),
    ]
)
def place(request):
    return open_place(request.param)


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


@pytest.fixture(params=["dpctl.tensor", "dpnp"])
def usm(request):
    require_device("sycl")
    return pytest.importorskip(request.param)
