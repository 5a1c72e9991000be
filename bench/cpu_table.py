"""What the rows of the CPU table share."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from timing import median_seconds, rate, ratio, row

N = 1 << 25
RANDOM = np.random.default_rng(0)
FILTER = sys.argv[1] if len(sys.argv) > 1 else ""
Rivals = dict[str, Callable[[], object] | None]
CORES = len(os.sched_getaffinity(0))
POOL = ThreadPoolExecutor(CORES)


def read(arrays: Sequence[np.ndarray], threads: int) -> None:
    """The memory ceiling: one pass over the arrays' bytes, in a SIMD loop that does not hold the GIL."""
    pieces = [piece for a in arrays for piece in np.array_split(a.ravel().view(np.uint32), threads)]
    list((map if threads == 1 else POOL.map)(np.max, pieces))


def speeds(items: int, calls: list) -> str:
    return " / ".join(rate(items / 1e6, seconds) for seconds in median_seconds(calls, 3))


def compare(
    name: str,
    arrays: Sequence[np.ndarray],
    ours: Callable[[int | None], object],
    rivals: Rivals,
    target: str,
    note: str = "",
) -> None:
    """`arrays` are those that a call passes over, each with one element for an item."""
    items = arrays[0].size
    one, every, read_by_one, read_by_all, *theirs = median_seconds(
        [
            lambda: ours(1),
            lambda: ours(None),
            lambda: read(arrays, 1),
            lambda: read(arrays, CORES),
            *rivals.values(),
        ]
    )
    fastest = min((seconds for seconds in theirs if seconds), default=None)
    peers = "; ".join(
        f"{peer} {rate(items / 1e6, seconds)}" for peer, seconds in zip(rivals, theirs, strict=True)
    )
    row(
        name,
        rate(items / 1e6, one),
        rate(items / 1e6, every),
        f"{rate(items / 1e6, read_by_one)} / {rate(items / 1e6, read_by_all)}",
        peers,
        ratio(fastest, one) if rivals else "",
        target,
        note,
    )
