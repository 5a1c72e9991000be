"""Array creation and timing in NumPy, PyTorch or CuPy, so that a benchmark is written once for all three."""

import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive import core

Call = Callable[[], object]
#: How long a GPU spins before a timed call: about 0.5 ms on an H100, longer than Python takes to enqueue it.
IDLE_CYCLES = 1_000_000
#: A measurement stops repeating once it has taken this long.
ENOUGH_SECONDS = 0.05


class NumPy:
    module, device = "numpy", "cpu"

    def __init__(self) -> None:
        self.xp: Any = importlib.import_module(self.module)
        self.queue = core.Queue(self.device)

    def empty(self, n: int, dtype: str) -> Any:
        return self.xp.empty(n, dtype)

    def upload(self, values: np.ndarray) -> Any:
        return self.xp.asarray(values)

    def download(self, array: Any) -> np.ndarray:
        return array

    def address(self, array: Any) -> int:
        return array.ctypes.data

    def synchronize(self) -> None:
        pass

    def repeated(self, block: Any, n: int) -> Any:
        """`n` elements made by repeating `block`, which is far quicker than drawing `n` random numbers."""
        if n <= len(block):
            return block[:n]
        array = self.empty(n, str(block.dtype).removeprefix("torch."))
        array.reshape(-1, len(block))[:] = block
        return array

    def view(self, array: Any) -> core.ArrayView:
        """A view of a 1-D array, which the caller keeps alive."""
        element = core.DType[str(array.dtype).removeprefix("torch.")]
        return core.ArrayView.of_pointer(
            self.address(array), element, [len(array)], [array.itemsize], self.device, True
        )

    def seconds_once(self, call: Call) -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    def seconds(self, call: Call, repeats: int = 7) -> float:
        """The median time on the device, after a warm-up call that builds the bin plans."""
        call()
        times: list[float] = []
        while len(times) < repeats and sum(times) < ENOUGH_SECONDS:
            times.append(self.seconds_once(call))
        return statistics.median(times)


class PyTorch(NumPy):
    module, device = "torch", "cuda:0"

    def card(self) -> str:
        return self.xp.cuda.get_device_name(0)

    def empty(self, n: int, dtype: str) -> Any:
        return self.xp.empty(n, dtype=getattr(self.xp, dtype), device=self.device)

    def upload(self, values: np.ndarray) -> Any:
        return self.xp.from_numpy(values).to(self.device)

    def download(self, array: Any) -> np.ndarray:
        return array.cpu().numpy()

    def address(self, array: Any) -> int:
        return array.data_ptr()

    def synchronize(self) -> None:
        self.xp.cuda.synchronize()

    def seconds_once(self, call: Call) -> float:
        """Keeps the device busy while the host enqueues, so that the events measure device time only."""
        start, stop = (self.xp.cuda.Event(enable_timing=True) for _ in range(2))
        self.xp.cuda._sleep(IDLE_CYCLES)
        start.record()
        call()
        stop.record()
        stop.synchronize()
        return start.elapsed_time(stop) / 1e3


class CuPy(NumPy):
    module, device = "cupy", "cuda:0"

    def __init__(self) -> None:
        super().__init__()
        self._idle = self.xp.RawKernel(
            'extern "C" __global__ void idle(long long cycles) {'
            "  for (long long start = clock64(); clock64() - start < cycles;) {}"
            "}",
            "idle",
        )

    def card(self) -> str:
        return self.xp.cuda.runtime.getDeviceProperties(0)["name"].decode()

    def download(self, array: Any) -> np.ndarray:
        return array.get()

    def address(self, array: Any) -> int:
        return array.data.ptr

    def synchronize(self) -> None:
        self.xp.cuda.runtime.deviceSynchronize()

    def seconds_once(self, call: Call) -> float:
        start, stop = self.xp.cuda.Event(), self.xp.cuda.Event()
        self._idle((1,), (1,), (np.int64(IDLE_CYCLES),))
        start.record()
        call()
        stop.record()
        stop.synchronize()
        return self.xp.cuda.get_elapsed_time(start, stop) / 1e3
