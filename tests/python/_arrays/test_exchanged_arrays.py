"""Arrays that offer only `__dlpack__` or `__cuda_array_interface__`."""

import numpy as np
import pytest

import ogive

X = np.random.default_rng(0).normal(size=(60, 50))


class OnlyDLPack:
    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


class OnlyCudaInterface:
    def __init__(self, array, **changes):
        self._array = array
        self.__cuda_array_interface__ = {**array.__cuda_array_interface__, **changes}

    def __array__(self, dtype=None, copy=None):
        raise AssertionError("copied to the host")


class ClaimsCudaMemory:
    """With the address of memory on the host."""

    def __init__(self, array):
        self.__cuda_array_interface__ = {**array.__array_interface__, "version": 3}


@pytest.fixture(params=["dlpack", "cuda_array_interface", "numba"])
def export(request, cupy):
    """Turns a CuPy array into one of which Ogive knows only the protocol."""
    if request.param == "numba":
        return pytest.importorskip("numba.cuda").as_cuda_array
    return OnlyDLPack if request.param == "dlpack" else OnlyCudaInterface


def test_host_memory_is_read_through_dlpack():
    assert ogive.histogram(OnlyDLPack(X[:, ::2]), 7)[0].tolist() == np.histogram(X[:, ::2], 7)[0].tolist()


def test_small_arguments_need_no_length_either():
    x, edges, limits = X[0], np.array([-1.0, 0.0, 2.0]), np.array([-1.0, 1.0])
    assert ogive.histogram(x, OnlyDLPack(edges))[0].tolist() == np.histogram(x, edges)[0].tolist()
    assert ogive.histogram(x, 2, OnlyDLPack(limits))[0].tolist() == np.histogram(x, 2, limits)[0].tolist()
    assert (
        ogive.histogramdd([OnlyDLPack(x)], [OnlyDLPack(edges)])[0].tolist()
        == np.histogram(x, edges)[0].tolist()
    )
    assert ogive.kde(x, [0], bandwidth=OnlyDLPack(edges[2:])) == ogive.kde(x, [0], bandwidth=2)


def test_an_address_that_no_gpu_has_is_refused():
    with pytest.raises((ValueError, ogive.DeviceError), match=r"^a: (no|expected memory of a) cuda device"):
        ogive.histogram(OnlyCudaInterface(ClaimsCudaMemory(X)))


def test_a_mask_on_the_device_is_refused_by_name():
    masked = OnlyCudaInterface(ClaimsCudaMemory(X), mask=ClaimsCudaMemory(X > 0))
    with pytest.raises(TypeError, match=r"^weights: expected a device array with no mask"):
        ogive.histogram(X, weights=masked)


def test_an_empty_device_array_needs_no_address():
    empty = OnlyCudaInterface(ClaimsCudaMemory(X[:0]), data=(0, False))
    assert ogive.histogram(empty, 2, (0, 1))[0].tolist() == [0, 0]


def test_a_view_is_of_the_array_s_own_memory(cupy, export):
    x = cupy.asarray(X)[1:, ::2]
    view = ogive.core.view(export(x))
    assert (view.device, view.address, view.shape, view.strides) == ("cuda:0", x.data.ptr, x.shape, x.strides)


def test_every_function_gives_numpy_s_result(cupy, export):
    def same(found, expected):
        assert type(found) is np.ndarray
        np.testing.assert_allclose(found, expected, rtol=1e-10)

    def on_gpu(array):
        return export(cupy.asarray(array))

    x, y, edges = X[0], X[1], np.linspace(-2, 2, 6)
    same(ogive.histogram(export(cupy.asarray(X).T[::3]))[0], np.histogram(X.T[::3])[0])
    same(ogive.histogram(on_gpu(x), density=True, device="cpu")[0], np.histogram(x, density=True)[0])
    weighted = np.histogram(x, edges, weights=y * (y > 0))[0]
    same(ogive.histogram(on_gpu(x), on_gpu(edges), weights=on_gpu(y), where=on_gpu(y > 0))[0], weighted)
    same(ogive.histogram2d(on_gpu(x), y)[0], np.histogram2d(x, y)[0])
    same(ogive.histogramdd(on_gpu(X[:, :3]), 3)[0], np.histogramdd(X[:, :3], 3)[0])
    same(ogive.bincount(on_gpu(np.array([1, 3, 3]))), [0, 1, 0, 2])
    same(ogive.digitize(on_gpu(X), edges), np.digitize(X, edges))
    same(ogive.diff(on_gpu(X), 2, 0, prepend=1.0), np.diff(X, 2, 0, prepend=1.0))
    same(
        ogive.diff(on_gpu(np.arange(9, dtype="i2") ** 2), append=0.5), np.diff(np.arange(9) ** 2, append=0.5)
    )
    same(ogive.adjacent_difference(on_gpu(x)), np.diff(x, prepend=0))
    same(ogive.kde(on_gpu(x), on_gpu(y)), ogive.kde(x, y))
    same(ogive.kde_grid(on_gpu(x), 16)[0], ogive.kde_grid(x, 16)[0])
    same(ogive.gaussian_kde(on_gpu(x))(on_gpu(y)), ogive.gaussian_kde(x)(y))


def test_out_keeps_a_result_on_the_device(cupy, export):
    x, counts = cupy.arange(5.0), cupy.ones(2, "i8")
    out = export(counts)
    assert ogive.histogram(export(x), 2, out=out)[0] is out
    ogive.adjacent_difference(export(x), out=export(x))
    assert (counts.tolist(), x.tolist()) == ([3, 4], [0, 1, 1, 1, 1])


def test_a_read_only_array_is_not_written(cupy):
    x = cupy.arange(5.0)
    with pytest.raises(ValueError, match=r"^out: expected a writable"):
        ogive.adjacent_difference(x, out=OnlyCudaInterface(x, data=(x.data.ptr, True)))


def test_a_histogram_keeps_its_cells_on_the_device(cupy, export):
    h = ogive.Histogram(ogive.Even(4, -2, 2)).fill(export(cupy.asarray(X)))
    assert h.values().tolist() == np.histogram(X, 4, (-2, 2))[0].tolist()
    assert h.device == "cuda:0"


def test_work_pending_on_the_producer_s_stream_comes_first(torch_on_gpu, cupy, export):
    torch, stream = torch_on_gpu, cupy.cuda.Stream(non_blocking=True)
    x, weights = cupy.zeros(1000), torch.ones(1000, device="cuda")
    for cycles in (1, 200_000_000):  # the first round loads the kernels, which may wait
        cupy.cuda.Device().synchronize()
        with stream, torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(cycles)
            x.fill(cycles)
            with torch.cuda.stream(torch.cuda.Stream()):
                totals, _ = ogive.histogram(export(x), [cycles, cycles + 1], weights=weights)
                assert totals.tolist() == [1000]
        assert isinstance(totals, torch.Tensor)


def test_bfloat16_comes_through_dlpack(torch_on_gpu):
    x = OnlyDLPack(torch_on_gpu.tensor([0.5, 1.5, 1.5], dtype=torch_on_gpu.bfloat16, device="cuda"))
    assert ogive.histogram(x, 2, (0, 2))[0].tolist() == [1, 2]
    assert ogive.digitize([1.0], x).tolist() == [1]
