"""`place` makes arrays where they are used, and skips a test for which that place has too little memory."""

import pathlib
import re

import numpy as np
import pytest

import ogive


def require_device(kind):
    if kind != "cpu" and f"{kind}:0" not in ogive.devices():
        pytest.skip(f"no {kind} device")


def require_room(size, dtype, free, where):
    needed = size * np.dtype(dtype).itemsize + 2**30
    if needed > free:
        pytest.skip(f"needs {needed / 2**30:.0f} GiB of {where} memory")


class OnHost:
    put = get = staticmethod(np.asarray)

    def __init__(self, device):
        self.device = device

    def empty(self, size, dtype):
        available = re.search(r"MemAvailable: *(\d+)", pathlib.Path("/proc/meminfo").read_text())
        require_room(size, dtype, int(available[1]) * 1024 // 2, "host")  # half is left for others
        return np.empty(size, dtype)

    def zeros(self, size, dtype):
        """Pages that are never written take no memory."""
        try:
            return np.zeros(size, dtype)
        except MemoryError as error:
            pytest.skip(str(error))


class OnGpu:
    device = None

    def __init__(self, torch):
        self._torch = torch

    def put(self, array):
        return self._torch.tensor(array, device="cuda")

    def get(self, array):
        return array.cpu().numpy()

    def empty(self, size, dtype):
        self._torch.cuda.empty_cache()
        require_room(size, dtype, self._torch.cuda.mem_get_info()[0], "GPU")
        return self._torch.empty(size, dtype=getattr(self._torch, dtype), device="cuda")

    def zeros(self, size, dtype):
        return self.empty(size, dtype).zero_()


@pytest.fixture
def torch():
    require_device("cuda")
    return pytest.importorskip("torch")


@pytest.fixture(params=["numpy-cpu", "numpy-cuda", "numpy-sycl", "numpy-hip", "torch-cuda"])
def place(request):
    library, kind = request.param.split("-")
    require_device(kind)
    return OnHost(kind) if library == "numpy" else OnGpu(request.getfixturevalue("torch"))
