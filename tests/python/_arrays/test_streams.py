"""Work on device arrays follows a slow producer on the caller's own stream or queue."""

import contextlib
import types

import numpy as np
import pytest
from calls_on_a_device import CALLS, VALUES, flattened

import ogive

N = 1 << 22
POINTS = np.float32([0, 2.5, 7])
STALL_CYCLES = 500_000_000
#: The first loads and compiles kernels, which waits for the device and so would hide a race.
ROUNDS = range(3)
TOLERANCE = {"i": 0, "f": 1e-4}


def test_pytorch_work_runs_on_the_current_stream_without_waiting(torch_on_gpu):
    torch = torch_on_gpu
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(N, device="cuda")
        for value in (2, 1):  # the first round loads the kernels, which may wait
            torch.cuda._sleep(STALL_CYCLES)
            x.fill_(value)
            ogive.adjacent_difference(x, out=x)
            counts, edges = ogive.histogram(x, 2, (0, 2))
            running = not torch.cuda.current_stream().query()
            assert counts.tolist() == [N - 1, 1]
    assert running
    assert counts.device == edges.device == x.device


def samples(seed):
    return np.random.default_rng(seed).integers(0, 8 * (seed + 1), N).astype(np.float32)


def density_by_value(x, points):
    values, counts = np.unique(x, return_counts=True)
    return np.exp(-((points[:, None] - values.astype(float)) ** 2) / 2) @ counts / (N * np.sqrt(2 * np.pi))


@pytest.fixture(params=["histogram", "range", "diff", "kde"])
def operation(request):
    """A call of device samples and points, and its result from those on the host."""
    return {
        "histogram": (
            lambda x, points: ogive.histogram(x, 32, (0, 32))[0],
            lambda x, points: np.bincount(x.astype(int), minlength=32),
        ),
        # This one reads the samples before it allocates anything, which may itself wait.
        "range": (lambda x, points: ogive.histogram_bin_edges(x, 1), lambda x, points: [0, x.max()]),
        "diff": (lambda x, points: ogive.diff(x), lambda x, points: np.diff(x)),
        "kde": (lambda x, points: ogive.kde(x, points, bandwidth=1), density_by_value),
    }[request.param]


@pytest.fixture(params=["torch_on_gpu", "cupy"])
def gpu(request):
    """One library. `own_stream` does not wait for the default one, and `stall` delays the current one."""
    library = request.getfixturevalue(request.param)
    if request.param == "cupy":
        code = f"long long start = clock64(); while (clock64() - start < {STALL_CYCLES}LL) {{}}"
        spin = library.RawKernel(f'extern "C" __global__ void spin() {{ {code} }}', "spin")
        return types.SimpleNamespace(
            put=library.asarray,
            get=library.asnumpy,
            own_stream=library.cuda.Stream(non_blocking=True),
            stall=lambda: spin((1,), (1,), ()),
            synchronize=library.cuda.runtime.deviceSynchronize,
        )
    return types.SimpleNamespace(
        put=lambda x: library.tensor(x, device="cuda"),
        get=lambda x: x.cpu().numpy(),
        own_stream=library.cuda.stream(library.cuda.Stream()),
        stall=lambda: library.cuda._sleep(STALL_CYCLES),
        synchronize=library.cuda.synchronize,
    )


def test_work_follows_a_slow_producer_on_the_callers_stream(gpu, operation):
    call, expected = operation
    for seed in ROUNDS:
        values = samples(seed)
        source, x, points = map(gpu.put, (values, np.zeros_like(values), POINTS))
        gpu.synchronize()
        with gpu.own_stream:
            gpu.stall()
            x += source
            found = gpu.get(call(x, points))
        np.testing.assert_allclose(found, expected(values, POINTS), rtol=TOLERANCE[found.dtype.kind])


def test_later_work_on_the_callers_stream_follows_the_call(gpu, operation):
    """Anything sent to the default stream would read overwritten samples, and write the result too late."""
    call, expected = operation
    for seed in ROUNDS:
        values = samples(seed)
        x, points = gpu.put(values), gpu.put(POINTS)
        gpu.synchronize()
        gpu.stall()
        with gpu.own_stream:
            consumed = call(x, points) * 1
            x *= 0
            found = gpu.get(consumed)
        gpu.synchronize()
        np.testing.assert_allclose(found, expected(values, POINTS), rtol=TOLERANCE[found.dtype.kind])


@pytest.fixture(params=["torch", "cupy-relaxed", "cupy-global"])
def graphs(request):
    """One library. `capture` records `x += 1` on each side of its block, and replays the graph twice."""
    if request.param == "torch":
        library = request.getfixturevalue("torch_on_gpu")
        put, get = lambda x: library.tensor(x, device="cuda"), lambda x: x.cpu().numpy()
        synchronize = library.cuda.synchronize

        @contextlib.contextmanager
        def replayed_twice():
            graph = library.cuda.CUDAGraph()
            with library.cuda.graph(graph):
                yield
            graph.replay()
            graph.replay()
            synchronize()
    else:
        library = request.getfixturevalue("cupy")
        put, get, runtime = library.asarray, library.asnumpy, library.cuda.runtime
        synchronize = runtime.deviceSynchronize
        mode = getattr(runtime, "streamCaptureMode" + request.param.partition("-")[2].title())

        @contextlib.contextmanager
        def replayed_twice():
            with library.cuda.Stream(non_blocking=True) as stream:
                stream.begin_capture(mode)
                try:
                    yield
                finally:
                    graph = stream.end_capture()
                graph.launch()
                graph.launch()
                synchronize()

    @contextlib.contextmanager
    def capture():
        x = put(np.zeros(3, np.float32))
        x += 1  # compiles and loads the kernel
        synchronize()
        with replayed_twice():
            x += 1
            yield
            x += 1
        assert get(x).tolist() == [5, 5, 5]

    return types.SimpleNamespace(put=put, get=get, capture=capture)


@pytest.mark.parametrize("prepare", CALLS.values(), ids=CALLS)
def test_a_call_during_capture_is_refused_and_the_graph_still_replays(graphs, prepare):
    call = prepare(graphs.put)
    before = flattened(call())
    with (
        graphs.capture(),
        pytest.raises(ogive.DeviceError, match="expected a stream that is not being captured"),
    ):
        call()
    for found, expected in zip(flattened(call()), before, strict=True):
        np.testing.assert_array_equal(graphs.get(found), graphs.get(expected))


def test_host_arrays_run_at_once_while_another_stream_is_captured(graphs):
    dropped = ogive.Histogram(ogive.Even(4, 0, 4), device="cuda")
    dropped.fill(VALUES)
    with graphs.capture():
        counts, _ = ogive.histogram(VALUES, [0, 1, 2.5, 4], device="cuda")
        del dropped  # frees device memory
    assert counts.tolist() == [2, 3, 1]


def test_work_follows_jaxs_pending_computation_and_precedes_its_next(on_jax, operation):
    """JAX computes on a stream or thread of its own, and a program may reuse the memory of its argument."""
    jax = pytest.importorskip("jax")
    call, expected = operation
    points = on_jax(POINTS)
    side = 512 if points.device.platform == "cpu" else 8192
    matrix = on_jax(np.full((side, side), 1 / side, np.float32))

    @jax.jit
    def slowly(x, matrix):
        for _ in range(10):
            matrix = jax.numpy.matmul(matrix, matrix, precision="highest")
        return jax.numpy.where(matrix.sum() > 0, x, 0)

    overwrite = jax.jit(lambda x: x * 0, donate_argnums=0)
    for seed in ROUNDS:
        values = samples(seed)
        x = slowly(on_jax(values), matrix)
        consumed = call(x, points) * 1
        overwrite(x)
        found = np.asarray(consumed)
        np.testing.assert_allclose(found, expected(values, POINTS), rtol=TOLERANCE[found.dtype.kind])


def test_device_arrays_are_not_copied_or_moved(torch_on_gpu):
    torch = torch_on_gpu
    x = torch.ones((2048, 2048), device="cuda", dtype=torch.bfloat16)[:, ::2]
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    assert ogive.histogram(x, 1)[0].tolist() == [x.numel()]
    assert torch.cuda.max_memory_allocated() - before < 10_000
    with pytest.raises(ValueError, match=r"^device: expected cuda:0, where a lies, found cpu"):
        ogive.histogram(x, device="cpu")


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("weights", lambda g, x: ogive.histogram(x, weights=g)),
        ("out", lambda g, x: ogive.histogram(x, 3, out=g)),
        ("weights", lambda g, x: ogive.bincount(x.long(), g)),
        ("x", lambda g, x: ogive.adjacent_difference(g)),
        ("a", lambda g, x: ogive.diff(g)),
        ("append", lambda g, x: ogive.diff(x, append=g)),
        ("data", lambda g, x: ogive.kde(g)),
        ("data", lambda g, x: ogive.kde(g, weights=np.ma.masked_equal([0, 1, 1], 0))),
        ("points", lambda g, x: ogive.kde(x, g)),
        ("weights", lambda g, x: ogive.kde(x, weights=g)),
        ("bandwidth", lambda g, x: ogive.kde(x, bandwidth=g[1])),
        ("data", lambda g, x: ogive.kde_grid(g)),
        ("range", lambda g, x: ogive.kde_grid(x, range=(0, g.max()))),
        ("bounds", lambda g, x: ogive.kde(x, bounds=(g.min(), None))),
        ("tolerance", lambda g, x: ogive.kde(x, tolerance=g[0])),
        ("bw_method", lambda g, x: ogive.gaussian_kde(x, g[1])),
        ("hi", lambda g, x: ogive.Even(2, 0, g.max())),
        ("dataset", lambda g, x: ogive.gaussian_kde(g)),
        ("weights", lambda g, x: ogive.gaussian_kde(x, weights=g)),
        ("points", lambda g, x: ogive.gaussian_kde(x)(g)),
        ("weights", lambda g, x: ogive.Histogram(ogive.Even(2, 0, 2)).fill(x, weights=g)),
    ],
)
def test_a_tensor_that_needs_a_gradient_is_refused(name, call):
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match=f"^{name}: expected a tensor that needs no gradient"):
        call(torch.arange(3.0, requires_grad=True), torch.arange(3.0))


def test_autograd_notices_that_a_saved_tensor_was_overwritten():
    torch = pytest.importorskip("torch")
    x = torch.ones(3)
    loss = (x * torch.ones(3, requires_grad=True)).sum()
    ogive.adjacent_difference(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_host_array_larger_than_a_block_is_streamed_through(device):
    x = np.arange(10_000_000, dtype=np.int32)
    assert ogive.histogram(x, 4, (0, x.size), device=device)[0].tolist() == [x.size // 4] * 4
    ogive.adjacent_difference(x, out=x, device=device)
    assert x[0] == 0
    assert (x[1:] == 1).all()


def test_usm_work_follows_what_is_pending_and_stays_on_its_queue(usm):
    queue = pytest.importorskip("dpctl").SyclQueue()
    x = usm.zeros(N, dtype="f4", sycl_queue=queue)
    for _ in range(50):
        x += 1
    counts, edges = ogive.histogram(x[::-1], [0, 50, 51])
    assert counts.sycl_queue == edges.sycl_queue == queue
    assert usm.asnumpy(counts).tolist() == [0, N]


def test_usm_arrays_on_different_queues_are_refused(usm):
    dpctl = pytest.importorskip("dpctl")
    x, out = (usm.ones(4, sycl_queue=dpctl.SyclQueue()) for _ in range(2))
    with pytest.raises(ValueError, match=r"^out: expected the queue or stream of x, found a different one"):
        ogive.adjacent_difference(x, out=out)
