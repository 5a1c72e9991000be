import subprocess
import sys
import threading

import numpy as np
import pytest

import ogive
from ogive import checks, core

X = np.zeros((2, 3), np.float32)


def test_devices_start_with_the_cpu_and_each_opens():
    assert ogive.devices()[0] == "cpu"
    assert [core.Queue(name).device for name in ogive.devices()] == ogive.devices()


def test_the_dtype_tables_can_be_queried():
    assert {"bool", "uint64", "bfloat16", "time64"} <= set(ogive.supported_dtypes("histogram"))
    assert "complex64" not in ogive.supported_dtypes("kde")
    with pytest.raises(ValueError, match=r"^operation: expected one of 'histogram'"):
        ogive.supported_dtypes("sort")


def test_queues_views_and_events_can_be_driven_directly(device):
    queue = core.Queue(device)
    x = queue.allocate(core.DType.int64, [4])
    counts = np.empty(2, np.int64)
    done = queue.copy(core.view(np.array([1, 2, 3, 9])), x)
    done = core.adjacent_difference(queue, x, x, after=[done])
    core.histogram(queue, x, core.Axis.even(2, 0, 10), core.view(counts), after=[done]).wait()
    assert counts.tolist() == [3, 1]


def test_the_core_histogram_takes_every_option():
    x, weights = np.array([[-1, 0.5, 0.5], [2, np.nan, 0.5]]), np.array([[1.0, 2, 3], [4, 5, 6]])
    totals = np.ones(core.histogram_shape([2], [1], flow=True))
    core.histogram(
        core.Queue(),
        core.view(x),
        core.Axis.even(1, 0, 1),
        core.view(totals),
        accumulate=True,
        weights=core.view(weights),
        selection=core.Selection(where=core.view(weights != 2), nulls=[core.view(weights == 6)]),
        batch_dimensions=1,
        flow=True,
        squared=True,
    ).wait()
    assert totals.tolist() == [[2, 10, 1, 1], [1, 1, 17, 26]]


def test_the_gil_is_released_during_the_work():
    """With no forced switches, the other thread can only run while this one has let go."""
    go, ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    x = np.zeros(3000)
    queue, samples, density = core.Queue(), core.view(x), core.view(x.copy())
    options = core.KdeOptions(core.Bandwidth(1.0))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(core.kde(queue, samples, samples, density, options) and ran.is_set() for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_the_interpreter_can_exit_while_a_daemon_thread_is_in_a_call():
    program = """
import threading, numpy, ogive
def count():
    while ogive.histogram(numpy.zeros(100_000)):
        started.set()
started = threading.Event()
threading.Thread(target=count, daemon=True).start()
started.wait()
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(
    ("check", "error", "message"),
    [
        (lambda: checks.writable(a=X, b=np.broadcast_to(X, (2, 3))), ValueError, "b: expected a writable"),
        (lambda: checks.writable(a=[1, 2]), TypeError, "a: expected an array, found list"),
        (lambda: checks.dtype("f4", a=X.astype(">f4")), TypeError, "a: expected dtype float32, found >f4"),
        (
            lambda: checks.same_dtype(a=np.ones(1, "M8[D]"), b=np.ones(1, "m8[s]")),
            TypeError,
            "b: expected dtype date",
        ),
        (lambda: checks.c_contiguous(a=X.T), ValueError, "a: expected a C-contiguous"),
        (lambda: checks.ndim(1, a=X), ValueError, r"a: expected a 1-D array, found shape \(2, 3\)"),
        (lambda: checks.max_ndim(1, a=X), ValueError, "a: expected an array that is at most 1-D"),
        (lambda: checks.min_size(7, a=X), ValueError, "a: expected a size of at least 7, found 6"),
        (lambda: checks.dtype(np.int8, a=X), TypeError, "a: expected dtype int8, found float32"),
        (
            lambda: checks.same_dtype(a=X, b=X > 0),
            TypeError,
            "b: expected the dtype of a, float32, found bool",
        ),
        (lambda: checks.same_size(a=X, b=X[0]), ValueError, "b: expected the size of a, 6, found 3"),
        (
            lambda: checks.no_overlap({"a": X[0]}, {"b": X[:, 0]}),
            ValueError,
            "b: expected memory apart from a",
        ),
        (lambda: checks.common("cpu", {"a": X}, {"b": X[1]}), ValueError, "b: expected memory apart from a"),
        (
            lambda: checks.on_device(
                "cpu", a=core.ArrayView.of_pointer(0, core.DType.int8, [0], device="cuda")
            ),
            ValueError,
            "a: expected an array on cpu, found one on cuda:0",
        ),
    ],
)
def test_checks_name_the_argument(check, error, message):
    with pytest.raises(error, match=f"^{message}"):
        check()


def test_checks_pass_absent_and_interleaved_arrays():
    assert checks.same_size(a=None, b=X, c=X.T) is None
    assert checks.no_overlap({"a": X[:, 0], "absent": None}, {"b": X[:, 1]}) is None
