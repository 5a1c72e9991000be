"""Measures one row of the CPU table: Ogive, its rivals and a plain read of the same arrays."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from timing import median_seconds, rate, ratio, rival, row

N = 1 << 25
RANDOM = np.random.default_rng(0)
FILTER = sys.argv[1] if len(sys.argv) > 1 else ""
Rivals = dict[str, Callable[[], object] | None]
CORES = len(os.sched_getaffinity(0))
POOL = ThreadPoolExecutor(CORES)
cv2 = rival("cv2")
ihist = rival("ihist")


def read(arrays: Sequence[np.ndarray], threads: int) -> None:
    """The memory ceiling: one pass over the arrays' bytes, in a SIMD loop that does not hold the GIL."""
    pieces = [piece for a in arrays for piece in np.array_split(a.ravel().view(np.uint32), threads)]
    list((map if threads == 1 else POOL.map)(np.max, pieces))


def speeds(items: int, calls: list) -> str:
    return " / ".join(rate(items / 1e6, seconds) for seconds in median_seconds(calls, 3))


def image_rivals(image: np.ndarray, bits: int, expected: np.ndarray) -> Rivals:
    """The rivals for an image shaped (height, width, channels), on one thread. Each must give `expected`.

    `expected` has a row of 2^bits counts for each channel. OpenCV's counts are float32, exact up to 2^24.
    """
    bins, channels = 1 << bits, range(image.shape[2])
    if cv2:
        cv2.setNumThreads(1)
    rivals: Rivals = {
        "numpy.bincount": lambda: [np.bincount(image[..., c].ravel(), minlength=bins) for c in channels],
        "ihist": ihist and (lambda: ihist.histogram(image, bits=bits, parallel=False)),
        "OpenCV": cv2 and (lambda: [cv2.calcHist([image], [c], None, [bins], [0, bins]) for c in channels]),
    }
    if len(channels) > 1:  # calcHist can be faster on contiguous channels, even with the copy included
        rivals["OpenCV after split"] = cv2 and (
            lambda: [cv2.calcHist([plane], [0], None, [bins], [0, bins]) for plane in cv2.split(image)]
        )
    for name, call in rivals.items():
        assert not call or np.array_equal(np.ravel(call()), expected.ravel()), f"{name} disagrees"
    return rivals


def compare(
    name: str,
    arrays: Sequence[np.ndarray],
    ours: Callable[[int | None], object],
    rivals: Rivals,
    note: str = "",
) -> None:
    """Prints a row. `arrays` are those that a call reads or writes, each with one element per sample."""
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
        note,
    )
