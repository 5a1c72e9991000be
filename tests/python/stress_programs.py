"""Trials that need a process of their own. Each returns quietly if all is well."""

import contextlib
import itertools
import multiprocessing
import os
import pathlib
import resource
import subprocess
import sys
import threading
import time

import numpy as np

import ogive

MIB = 1 << 20
#: So that glibc gives back what is freed, and no call lives off what an earlier one left.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "65536", "MALLOC_ARENA_MAX": "1"}


def run(trial, *arguments):
    """The status and all the output of a process that calls `trial`."""
    # Python itself warns of a fork in a process that has threads.
    program = f"import {trial.__module__} as module; kept = module.{trial.__name__}(*{arguments!r})"
    ended = subprocess.run(
        [sys.executable, "-W", "ignore:This process", "-c", program],
        cwd=pathlib.Path(__file__).parent,
        env=os.environ | ALLOCATOR,
        capture_output=True,
        text=True,
        timeout=100,
    )
    return ended.returncode, ended.stdout + ended.stderr


def address_space():
    return int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


def thread_count():
    return len(os.listdir("/proc/self/task"))


@contextlib.contextmanager
def only(room):
    """The process may grow by this many bytes."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (address_space() + room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def run_out_of_memory(name):
    """Tries with more and more room. Each failure changes nothing and keeps nothing."""
    bins = 1 << 18
    x = (np.arange(2 * bins) % bins + 0.5) / bins
    weights, sums = np.full(x.size, 0.5), np.full(bins, 7.0)
    counts = np.full(2 * bins, 7)[::2]
    h = ogive.Histogram(ogive.Even(bins, 0, 1), threads=2).fill(x)
    other = h.copy().fill(x, weights=weights)
    smooth = {"bandwidth": 0.01, "bounds": (0, 1), "tolerance": 1e-4, "threads": 2}
    call, state, before, after = {
        "counts": (lambda: ogive.histogram(x, bins, (0, 1), out=counts, threads=2), lambda: counts, 7, 9),
        "sums": (lambda: ogive.histogram(x, bins, (0, 1), weights=weights, out=sums), lambda: sums, 7, 8),
        "fill": (
            lambda: h.fill(x, weights=weights),
            lambda: h.values() + 1j * h.variances(),
            2 + 2j,
            3 + 2.5j,
        ),
        "add": (lambda: h.__iadd__(other), lambda: h.values() + 1j * h.variances(), 2 + 2j, 5 + 4.5j),
        "kde": (lambda: sums.fill(ogive.kde(x, [0.5], **smooth)[0].round(3)), lambda: sums, 7, 1),
    }[name]
    ogive.histogram(x, threads=None if name == "sums" else 2)  # starts the threads, whose stacks stay
    levels = []
    for room in itertools.count(MIB // 2, MIB):
        with contextlib.suppress(MemoryError), only(room):
            call()
            break
        assert (state() == before).all()
        levels.append(address_space())
    assert (state() == after).all()
    assert levels
    assert levels[-1] - levels[0] < 32 * bins  # the axis may keep its edges and its plan


def count_without_room_for_threads():
    x = np.arange(1 << 21) % 4
    first = thread_count()
    with only(MIB):
        assert ogive.bincount(x, threads=8).tolist() == [x.size // 4] * 4
    assert thread_count() == first
    assert ogive.bincount(x, threads=8).tolist() == [x.size // 4] * 4
    assert thread_count() == first + 7


def rewrite_weights_during_calls():
    """Weights that jump by 600 orders of magnitude leave the limbs that a first pass chose for them."""
    x, usual = np.random.default_rng(0).random((2, 60_000))
    weights, done = usual.copy(), threading.Event()
    expected = ogive.histogram(x, 100_000, (0, 1), weights=weights)[0]
    empty = expected == 0

    def rewrite():
        for version in itertools.cycle([usual * 1e-300, usual, usual * 1e300, usual]):
            weights[:] = version
            if version is usual and done.is_set():
                return

    other = threading.Thread(target=rewrite, daemon=True)
    other.start()
    for _ in range(150):
        assert not ogive.histogram(x, 100_000, (0, 1), weights=weights, threads=1)[0][empty].any()
    done.set()
    other.join()
    assert (ogive.histogram(x, 100_000, (0, 1), weights=weights)[0] == expected).all()


def count_evenly(axis):
    x = np.arange(1 << 20) % 1000
    counts = ogive.histogram(x, axis, threads=4)[0]
    assert (counts[:1000] == np.bincount(x)).all()


def passes_in_a_forked_child(function, *arguments):
    child = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    child.start()
    child.join(20)
    child.kill()
    return child.exitcode == 0


def fork_after_threaded_calls():
    x = np.arange(1 << 20) % 4
    h = ogive.Histogram(ogive.Even(4, 0, 4), threads=4).fill(x)
    density = ogive.kde(x, [1.0, 2.5], bandwidth=1.0, threads=4)

    def carry_on():
        assert h.fill(x).values().tolist() == [x.size // 2] * 4
        assert thread_count() == 4
        assert (ogive.kde(x, [1.0, 2.5], bandwidth=1.0, threads=4) == density).all()

    assert passes_in_a_forked_child(carry_on)
    assert h.values().tolist() == [x.size // 4] * 4
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert sum(pool.map(h.fill, [x] * 3, 1)).values().tolist() == [6 * x.size // 4] * 4


def fork_during_calls():
    """Each axis is new and long, so that some forks come while the other thread plans it."""
    for delay in (0, 0.003, 0.01, 0.03):
        axis = ogive.Even(1 << 21, 0, 1 << 21)
        other = threading.Thread(target=count_evenly, args=(axis,))
        other.start()
        time.sleep(delay)
        assert passes_in_a_forked_child(count_evenly, axis)
        other.join()


def fork_during_fills():
    """Every fill adds the same to each bin, so a child that got half of one would find uneven counts."""
    x = np.repeat(np.arange(4.0), 1 << 19)
    h = ogive.Histogram(ogive.Even(4, 0, 4), threads=1)
    stop = threading.Event()

    def keep_filling():
        while not stop.is_set():
            h.fill(x)

    def carry_on():
        assert len(set(h.fill(x).values().tolist())) == 1

    others = [threading.Thread(target=keep_filling, daemon=True) for _ in range(2)]
    for other in others:
        other.start()
    for _ in range(5):
        time.sleep(0.01)
        assert passes_in_a_forked_child(carry_on)
    stop.set()
    for other in others:
        other.join()
    carry_on()


def leave_work_pending(device):
    core, x = ogive.core, np.ones(1 << 22, np.float32)
    queue = core.Queue(device)
    there = queue.allocate(core.DType.float32, [x.size])
    counts = queue.allocate(core.DType.int64, [2])
    copied = queue.copy(core.view(x), there)
    counted = core.histogram(queue, there, core.Axis.even(2, 0, 2), counts, after=[copied])
    return counted, ogive.Histogram(ogive.Even(2, 0, 2), device=device).fill(x)


def leave_work_behind_a_slow_producer():
    import torch

    x = torch.ones(1 << 22, device="cuda")
    h = ogive.Histogram(ogive.Even(2, 0, 2))
    view = ogive.core.view(x.clone())
    for cycles in (1, 4_000_000_000):  # the first round loads the kernels, which may wait
        torch.cuda._sleep(cycles)
        h.fill(x, weights=x)
        counts = ogive.histogram(x, 2, (0, 2))
        event = ogive.core.adjacent_difference(ogive.core.Queue("cuda"), view, view)
    assert not event.ready()
    return h, counts, event
