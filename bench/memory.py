"""Time beside peak extra memory, at n and 10 n samples. The argument "cuda" runs it on a GPU."""

import ctypes
import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from libraries import Call, NumPy, PyTorch
from timing import attempt, finish, heading, row

import ogive

GPU = "cuda" in sys.argv[1:]
LIBRARY = PyTorch() if GPU else NumPy()
MIB = 1 << 20
BLOCK = 100_000
HISTOGRAM_SAMPLES, KDE_SAMPLES = (25_000_000, 1_000_000) if GPU else (5_000_000, 200_000)
HISTOGRAMS = ["Histogram", "Histogram, weighted", "Histogram, strided 2-D", "Histogram, masked"]
KDES = ["KDE, one bandwidth", "KDE, Scott in 3-D", "KDE, 2-D at each sample, tolerance 1e-4"]


def histogram_call(name: str, n: int) -> Call:
    x = LIBRARY.repeated(LIBRARY.upload(np.random.default_rng(0).random(BLOCK, np.float32)), 3 * n)
    if "strided" in name:
        return lambda: ogive.histogram2d(x[::3], x[1::3], 128, [(0, 1), (0, 1)])
    weights = x[n : 2 * n] if "weighted" in name else None
    where = x[n : 2 * n] < 0.5 if "masked" in name else None
    return lambda: ogive.histogram(x[:n], 256, (0, 1), weights=weights, where=where)


def kde_call(name: str, n: int) -> Call:
    d = 3 if "3-D" in name else 2 if "2-D" in name else 1
    data = LIBRARY.upload(np.random.default_rng(0).standard_normal((n, d), np.float32))
    if "tolerance" in name:
        return lambda: ogive.kde(data, tolerance=1e-4)
    return lambda: ogive.kde(data, data[:256], bandwidth="scott" if "Scott" in name else 0.1)


def resident_peak(call: Call) -> int:
    def status(field: str) -> int:
        return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    call()
    return status("VmHWM") - before


def device_peak(call: Call) -> int:
    """The driver's high-water mark for Ogive's pool, plus PyTorch's for the results.

    Free memory would not show the peak: the pool keeps what it has freed, and grows in large steps.
    """
    pool_handle, used_now, used_most = 17, 7, 8  # from cuda.h
    cuda, driver = LIBRARY.xp.cuda, ctypes.CDLL("libcuda.so.1")
    pool, before, peak = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_uint64()

    def ask(function: str, *arguments: object) -> None:
        if error := getattr(driver, function)(*arguments):
            raise RuntimeError(f"{function} gave error {error}")

    probe = LIBRARY.queue.allocate(ogive.core.DType.uint8, [1])
    cuda.synchronize()
    ask("cuPointerGetAttribute", ctypes.byref(pool), pool_handle, ctypes.c_uint64(probe.address))
    assert pool.value, "the memory is from no pool"
    ask("cuMemPoolSetAttribute", pool, used_most, ctypes.byref(ctypes.c_uint64(0)))
    ask("cuMemPoolGetAttribute", pool, used_now, ctypes.byref(before))
    cuda.reset_peak_memory_stats()
    tensors = cuda.memory_allocated()
    call()
    cuda.synchronize()
    ask("cuMemPoolGetAttribute", pool, used_most, ctypes.byref(peak))
    return max(peak.value - before.value, 0) + cuda.max_memory_allocated() - tensors


def measure(name: str, n: int) -> tuple[float, int]:
    """The time in seconds, and the first call's peak in bytes, which includes the plans that it caches."""
    call = (histogram_call if name in HISTOGRAMS else kde_call)(name, n)
    peak = (device_peak if GPU else resident_peak)(call)
    return LIBRARY.seconds(call, 3), peak


def measure_apart(name: str, n: int) -> tuple[float, int]:
    """Measures a CPU case in a fresh process, where no earlier case has left memory to reuse."""
    if GPU:
        return measure(name, n)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, name, n).result()


def main() -> None:
    print(LIBRARY.card() if GPU else "CPU, all cores")
    heading("Case", "n", "Milliseconds, n / 10 n", "Peak extra MiB, n / 10 n", "Growth")
    for name in HISTOGRAMS + KDES:
        n = HISTOGRAM_SAMPLES if name in HISTOGRAMS else KDE_SAMPLES
        with attempt(name):
            times, (small, large) = zip(measure_apart(name, n), measure_apart(name, 10 * n), strict=True)
            row(
                name,
                f"{n:,}",
                " / ".join(f"{seconds * 1e3:,.2f}" for seconds in times),
                f"{small / MIB:,.2f} / {large / MIB:,.2f}",
                f"{large / small:.1f}x" if small else "",
            )
    finish()


if __name__ == "__main__":
    main()
