"""What the rows of the CPU table share."""

import sys
from collections.abc import Callable

import numpy as np
from timing import median_seconds, rate, ratio, row

N = 1 << 25
RANDOM = np.random.default_rng(0)
FILTER = sys.argv[1] if len(sys.argv) > 1 else ""
Rivals = dict[str, Callable[[], object] | None]


def compare(
    name: str, items: int, ours: Callable[[int | None], object], rivals: Rivals, target: str, note: str = ""
) -> None:
    one, every, *theirs = median_seconds([lambda: ours(1), lambda: ours(None), *rivals.values()])
    fastest = min((seconds for seconds in theirs if seconds), default=None)
    peers = "; ".join(
        f"{peer} {rate(items / 1e6, seconds)}" for peer, seconds in zip(rivals, theirs, strict=True)
    )
    row(
        name,
        rate(items / 1e6, one),
        rate(items / 1e6, every),
        peers,
        ratio(fastest, one) if rivals else "",
        target,
        note,
    )
