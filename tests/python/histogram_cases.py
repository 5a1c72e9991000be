"""Histograms that are hard to save. The files in fixtures/ hold `kept()`, so that one never changes."""

import numpy as np

from ogive import Edges, Even, Histogram, Log

NAN, INF = np.nan, np.inf
NOON = np.datetime64("2026-01-01T12:00", "ns")
TICK = np.timedelta64(1, "ns")


def doubled(h, times):
    for _ in range(times):
        h = h + h
    return h


def kept():
    counts = Histogram(Even(2, 0, 1), Edges([2**62, 2**62 + 1, 2**62 + 3], closed=False))
    counts.fill([0, 1, 5, NAN], [2**62, 2**62 + 1, 0, 2**62 + 3])
    sums = Histogram(Log(2, 1, 100), Edges([-INF, 0, 0, INF]))
    sums.fill([1, 1, 50, 50, NAN, 200], [-1, 1, -1, 1, NAN, NAN], weights=[0.1, INF, NAN, -2, 3, 1e-3])
    times = Histogram(Even(2, NOON, NOON + 2 * TICK))
    times.fill(np.array([NOON, NOON + TICK, "NaT"], "M8[ns]"), weights=np.array([2**64 - 1, 3, 4], np.uint64))
    return {"counts": doubled(counts, 60).fill([0], [2**62]), "sums": sums, "times": times}


def on_every_edge(edges):
    return Histogram(Edges(edges)).fill(edges)


def cases():
    rng = np.random.default_rng(7)
    points = rng.choice([-1, 0, 0.5, 1, 2, NAN], (500, 3))
    cube = Even(2, 0, 1), Edges([0, 0.1, 1], closed=False), Log(3, 0.1, 1)
    largest = np.finfo(np.float64).max
    return {
        **kept(),
        "empty": Histogram(Even(3, -1, 1)),
        "3-D counts": Histogram(*cube).fill(points),
        "3-D sums": Histogram(*cube).fill(points, weights=rng.normal(size=500) * 1e100),
        "large integer sums": Histogram(Even(2, 0, 2)).fill(
            [0, 1, 5, NAN], weights=[-(2**63), 2**53 + 1, 2**63 - 1, 2**63 - 1]
        ),
        "extreme sums": Histogram(Even(3, 0, 3)).fill(
            [0, 0, 1, 2, 5, NAN], weights=[INF, -INF, -INF, 5e-324, largest, largest]
        ),
        "uint64 edges": on_every_edge(np.array([0, 2**64 - 2, 2**64 - 1], np.uint64)),
        "float32 edges": on_every_edge(np.array([-0.0, 0.1, 0.7], np.float32)),
        "float16 edges": on_every_edge(np.array([-INF, 0.1, 0.7], np.float16)),
        "bool edges": on_every_edge(np.array([False, True])),
        "repeated edges": on_every_edge([-INF, -INF, -largest, -0.0, 0.0, 5e-324, largest, INF, INF]),
        "month edges": on_every_edge(np.array(["1900-01", "2026-02"], "M8[M]")),
        "timedelta edges": on_every_edge(np.array([-5, 0, 2**63 - 1], "m8[25us]")),
        "widest range": Histogram(Even(2, -largest, largest)).fill([1]),
    }


def bits(h):
    """All that a histogram holds. `==` overlooks dtypes, the sign of zero and the classes of axes."""
    arrays = [h.values("all"), h.variances("all"), *(axis.edges for axis in h.axes)]
    return [(a.dtype, a.shape, a.tobytes()) for a in arrays], [(type(a), a.closed) for a in h.axes]
