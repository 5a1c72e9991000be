"""Many host threads at once, and objects that are dropped while their work is pending."""

import concurrent.futures
import threading
import weakref

import numpy as np
from _arrays.test_streams import STALL_CYCLES, gpu  # noqa: F401

import ogive
from ogive import core

THREADS = 8
ROUNDS = 4
EDGES = np.arange(33.0) ** 2
POINTS = np.float64([10, 500])


def samples(seed, size=100_000):
    return np.random.default_rng(seed).integers(0, 1024, size).astype(np.float32)


def counts_of(x):
    return np.histogram(x, EDGES)[0]


def at_once(work):
    start = threading.Barrier(THREADS)

    def after_the_others(number):
        start.wait()
        work(number)

    with concurrent.futures.ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(after_the_others, range(THREADS)))


class Shared:
    """One axis that no call has planned yet, and one Histogram."""

    def __init__(self, put, get, device=None):
        self.put, self.get, self.options = put, get, {"device": device, "threads": 3}
        self.axis = ogive.Edges(EDGES)
        self.h = ogive.Histogram(self.axis, **self.options)

    def use(self, seed):
        values = samples(seed)
        x, twos, points = map(self.put, (values, np.full(values.size, 2.0), POINTS))
        counts = counts_of(values)
        density = np.exp(-((POINTS[:, None] - values) ** 2) / 2).mean(axis=1) / np.sqrt(2 * np.pi)
        for _ in range(ROUNDS):
            self.h.fill(x, weights=twos if seed % 2 else None)
            assert (self.get(ogive.histogram(x, self.axis, **self.options)[0]) == counts).all()
            assert (
                self.get(ogive.histogram(x, self.axis, weights=twos, **self.options)[0]) == 2 * counts
            ).all()
            assert (self.get(ogive.diff(x, 2, **self.options)) == np.diff(values, 2)).all()
            found = self.get(ogive.kde(x, points, bandwidth=1, **self.options))
            np.testing.assert_allclose(found, density, rtol=1e-10)

    def check(self):
        counts = ROUNDS * np.array([counts_of(samples(seed)) for seed in range(THREADS)])
        weights = np.arange(THREADS) % 2 + 1
        assert (self.get(self.h.values()) == weights @ counts).all()
        assert (self.get(self.h.variances()) == weights**2 @ counts).all()


def test_threads_share_a_queue_an_axis_and_a_histogram(device):
    shared = Shared(np.asarray, np.asarray, device)
    at_once(shared.use)
    shared.check()


def test_threads_on_streams_of_their_own_share_an_axis_and_a_histogram(torch_on_gpu):
    torch = torch_on_gpu
    shared = Shared(lambda x: torch.tensor(x, device="cuda"), lambda x: x.cpu().numpy())

    def on_a_stream(number):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(number * STALL_CYCLES // 50)
            shared.use(number)

    at_once(on_a_stream)
    shared.check()


def test_a_histogram_orders_fills_on_streams_that_nothing_else_orders(torch_on_gpu):
    torch, values = torch_on_gpu, samples(0)
    x = torch.tensor(values, device="cuda")
    h = ogive.Histogram(ogive.Edges(EDGES)).fill(x, weights=x)
    torch.cuda.synchronize()

    def fill(number):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep((THREADS - number) * STALL_CYCLES // 20)
            h.fill(x, weights=x)

    at_once(fill)
    sums = np.histogram(values, EDGES, weights=values.astype(float))[0]
    assert (h.values().cpu().numpy() == (THREADS + 1) * sums).all()


def spoil_free_memory(device):
    """Overwrites whatever Ogive has given back too early."""
    queue, junk = core.Queue(device), core.view(np.full(64, 255, np.uint8))
    blocks = [queue.allocate(core.DType.uint8, [size // 64, 64]) for size in (256, 1 << 14, 1 << 19) * 8]
    source = queue.allocate(core.DType.uint8, [64])
    queue.copy(junk, source).wait()
    for block in blocks:
        queue.copy(source.restrided(block.shape, [0, 1]), block).wait()


def test_inputs_axes_queues_and_events_may_be_dropped_at_once(device):
    queue, counts = core.Queue(device), np.zeros(32, np.int64)
    there = queue.allocate(core.DType.float32, [100_000])
    copied = queue.copy(core.view(samples(0)), there)
    counted = core.histogram(
        queue, there, core.Axis.from_edges(core.view(EDGES)), core.view(counts), after=[copied]
    )
    del queue, there, copied
    spoil_free_memory(device)
    counted.wait()
    assert (counts == counts_of(samples(0))).all()


def test_everything_but_the_results_may_be_dropped_behind_a_slow_producer(gpu):  # noqa: F811
    values = samples(0)
    source = gpu.put(values)
    for last in (False, True):  # the first round loads the kernels, which may wait
        gpu.synchronize()
        with gpu.own_stream:
            x, axis = source * 0, ogive.Edges(EDGES)
            dropped, kept = (ogive.Histogram(axis).fill(x[:0]) for _ in range(2))
            gpu.stall()
            x += source
            kept.fill(x)
            results = ogive.histogram(x, axis)[0], dropped.fill(x).values()
            del x, axis, dropped
            source * 0  # takes the memory of x
        if last:
            del gpu.own_stream
        spoil_free_memory("cuda")
        assert (gpu.get(kept.values()) == counts_of(values)).all()
        gpu.synchronize()
        assert all((gpu.get(counts) == counts_of(values)).all() for counts in results)


def test_a_view_holds_its_array_until_the_work_has_ended_and_no_longer(torch_on_gpu):
    torch, values = torch_on_gpu, samples(0)
    stream = torch.cuda.Stream()
    counts = torch.zeros(32, dtype=torch.int64, device="cuda")
    for _ in range(2):  # the first round loads the kernels, which may wait
        x = torch.tensor(values, device="cuda")
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(STALL_CYCLES)
        queue, axis = core.Queue("cuda", stream.cuda_stream), core.Axis.from_edges(core.view(EDGES))
        event = core.histogram(queue, core.view(x), axis, core.view(counts))
        alive = weakref.ref(x)
        del x, queue, axis
        held = alive() is not None and not event.ready()
        spoil_free_memory("cuda")
        event.wait()
        assert alive() is None
        assert counts.tolist() == counts_of(values).tolist()
    assert held
