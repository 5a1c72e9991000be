"""CuPy arrays that are not on the current GPU, and CuPy's stream capture, tried with no GPU.

A stand-in for CuPy keeps its arrays in host memory, where Ogive's CPU back end works on them. Like CuPy, it
runs each of its own operations on the current device, and it fails the test if an operand lies elsewhere.
"""

import sys
import types

import numpy as np
import pytest
from calls_on_a_device import CALLS, VALUES, flattened

import ogive
from ogive._arrays import libraries
from ogive._core import ArrayView, Queue

HOME = 1  # where the arrays lie; the current device is 0


class Runtime:
    """Two GPUs, each with a current stream."""

    def __init__(self):
        self.current = 0
        self.capturing = False

    def stream(self, index=-1):
        index = self.current if index == -1 else index
        return types.SimpleNamespace(ptr=100 + index, is_capturing=lambda: self.capturing and index == HOME)

    def enqueue(self):
        assert self.current == HOME, "CuPy was used on a device other than that of the arrays"
        assert not self.capturing, "CuPy was used on a stream that is being captured"


class Device:
    def __init__(self, runtime, index):
        self.runtime, self.id = runtime, index

    def __enter__(self):
        self.previous, self.runtime.current = self.runtime.current, self.id

    def __exit__(self, *error):
        self.runtime.current = self.previous


def fake_cupy(runtime):
    def on_host(value):
        if isinstance(value, list | tuple):
            return type(value)(map(on_host, value))
        return value.host if isinstance(value, ndarray) else value

    def view_by(function):
        return lambda *arguments: ndarray(np.asarray(function(*on_host(arguments))))

    def kernel(function, wrap=lambda result: ndarray(np.asarray(result))):
        def run(*arguments):
            runtime.enqueue()
            return wrap(function(*on_host(arguments)))

        return run

    class ndarray:
        __module__ = "cupy"

        def __init__(self, host):
            self.host = host
            self.dtype, self.shape, self.strides, self.ndim = host.dtype, host.shape, host.strides, host.ndim
            self.data = types.SimpleNamespace(ptr=host.ctypes.data, device_id=HOME)

        def __len__(self):
            return len(self.host)

        def __getitem__(self, index):
            gathers = isinstance(index, tuple) and any(isinstance(each, ndarray) for each in index)
            return (kernel if gathers else view_by)(np.ndarray.__getitem__)(self, index)

        device = property(lambda self: Device(runtime, HOME))
        T = property(view_by(np.transpose))
        transpose = view_by(np.transpose)
        astype, copy = kernel(np.ndarray.astype), kernel(np.copy)
        __add__, __truediv__ = kernel(np.add), kernel(np.divide)
        __setitem__, __itruediv__ = kernel(np.ndarray.__setitem__), kernel(np.ndarray.__itruediv__)
        get, item, __float__ = (
            kernel(np.copy, np.asarray),
            kernel(np.ndarray.item, float),
            kernel(float, float),
        )

    cupy = types.ModuleType("cupy")
    cupy.ndarray, cupy.reshape = ndarray, view_by(np.reshape)
    cupy.empty, cupy.asarray, cupy.stack = kernel(np.empty), kernel(np.array), kernel(np.stack)
    cupy.min, cupy.max, cupy.sum = kernel(np.min), kernel(np.max), kernel(np.sum)
    cupy.cuda = types.SimpleNamespace(
        runtime=types.SimpleNamespace(is_hip=False), get_current_stream=runtime.stream
    )
    return cupy


def forget_libraries():
    libraries.library_of.cache_clear()
    libraries._instance.cache_clear()


@pytest.fixture
def runtime(monkeypatch):
    """Installs the stand-in. Views and queues that Ogive makes for GPU 1 are the CPU's instead."""

    def view_on_cpu(address, dtype, shape, strides, device, writable):
        assert device == f"cuda:{HOME}"
        return ArrayView.of_pointer(address, dtype, shape, strides, "cpu", writable)

    def queue_on_cpu(device, stream, threads):
        assert (device, stream) == (f"cuda:{HOME}", 100 + HOME)
        return Queue()

    runtime = Runtime()
    monkeypatch.setitem(sys.modules, "cupy", fake_cupy(runtime))
    monkeypatch.setattr(libraries.cupy, "ArrayView", types.SimpleNamespace(of_pointer=view_on_cpu))
    monkeypatch.setattr(libraries.cupy, "queue_on", queue_on_cpu)
    forget_libraries()
    yield runtime
    forget_libraries()


def put(values):
    return sys.modules["cupy"].ndarray(np.array(values))


@pytest.mark.parametrize("prepare", CALLS.values(), ids=CALLS)
def test_an_array_on_another_gpu_is_worked_on_there(runtime, prepare):
    found, expected = flattened(prepare(put)()), flattened(prepare(np.array)())
    assert runtime.current == 0
    assert all(type(each) is sys.modules["cupy"].ndarray for each in found)
    for ours, numpys in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours.host, numpys)


def test_the_queue_is_the_current_stream_of_the_arrays_own_gpu(runtime):
    x = put(VALUES)
    assert libraries.library_of(type(x)).queue(x, 0).device == "cpu"  # queue_on_cpu checks what was asked


@pytest.mark.parametrize("prepare", CALLS.values(), ids=CALLS)
def test_a_call_during_capture_is_refused_before_cupy_is_used(runtime, prepare):
    call = prepare(put)
    runtime.capturing = True
    with pytest.raises(ogive.DeviceError, match="expected a stream that is not being captured"):
        call()
