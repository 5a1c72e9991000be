"""Dask arrays for tests: cut in awkward places, masked, of unknown size, or not to be computed."""

import numpy as np
import pytest

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")


def cut(array, pieces=5, seed=0):
    """Up to `pieces` chunks on each dimension, of uneven sizes and with an empty one."""
    rng = np.random.default_rng(seed)
    cuts = (rng.integers(0, length + 1, pieces - 2).tolist() for length in array.shape)
    chunks = [
        np.diff(sorted([0, *each, each[0], n])).tolist() for each, n in zip(cuts, array.shape, strict=True)
    ]
    return da.from_array(array, tuple(map(tuple, chunks)), asarray=False)


def of_unknown_size(array, step=7):
    return da.from_array(array, step)[da.ones(len(array), dtype=bool, chunks=step)]


def _explode(block):
    raise AssertionError("a chunk was computed")


def untouchable(shape=(40,), dtype="f8"):
    return da.zeros(shape, dtype=dtype, chunks=10).map_blocks(
        _explode, meta=np.empty([0] * len(shape), dtype)
    )


def computed(result):
    """Through lists and tuples. Each must be a Dask array that told the truth about its shape and dtype."""
    values = dask.compute(result, scheduler="synchronous")[0]
    _check(result, values)
    return values


def _check(lazy, value):
    if isinstance(lazy, list | tuple):
        for pair in zip(lazy, value, strict=True):
            _check(*pair)
        return
    assert isinstance(lazy, da.Array)
    assert lazy.dtype == value.dtype
    assert all(np.isnan(told) or told == found for told, found in zip(lazy.shape, value.shape, strict=True))


def most_inputs_of_a_task(lazy):
    return max(map(len, dask.core.get_deps(dict(lazy.__dask_graph__()))[0].values()))
