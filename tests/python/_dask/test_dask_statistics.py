import threading
import weakref

import numpy as np
import pytest
from dask_support import computed, cut, da, dask, of_unknown_size, untouchable
from statistics_oracle import ALL, assert_same_results

import ogive

RNG = np.random.default_rng(0)
X, V, W = RNG.uniform(0, 4, 600), 1e6 + RNG.normal(size=600), RNG.integers(0, 4, 600)
Q = [0, 0.3, 0.5, 1]


@pytest.mark.parametrize("dtype", ["i1", "u4", "f2", ">f4", "f8", "M8[ns]"])
def test_quantiles_have_the_bits_of_one_process(dtype):
    a = (50 + 9 * (V - 1e6)).astype("i8" if dtype[0] == "M" else "f8").astype(dtype)
    np.testing.assert_array_equal(computed(ogive.quantile(cut(a), Q)), ogive.quantile(a, Q), strict=True)
    assert computed(ogive.median(of_unknown_size(a))) == ogive.median(a)


@pytest.mark.parametrize("axis", [None, 0, 1, (0, 1)])
@pytest.mark.parametrize("shape", [(20, 30), (300, 2)])
def test_axes_masks_and_weights(axis, shape):
    a = np.where(W == 3, np.nan, V).reshape(shape)
    lazy, mask = da.from_array(a, (290, 1) if shape[0] == 300 else 9), (X > 0.5).reshape(shape)
    weights = (
        W.reshape(shape)
        if axis is None
        else np.arange(1, 1 + np.prod(np.take(shape, axis))).reshape(np.take(shape, np.ravel(axis)))
    )
    for options in ({"where": mask, "keepdims": True}, {"weights": weights, "method": "inverted_cdf"}):
        found, expected = (ogive.nanquantile(each, [Q], axis, **options) for each in (lazy, a))
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_array_equal(computed(found), expected)


@pytest.mark.parametrize("weights", [None, W / 3])
def test_summaries_have_the_bits_of_one_process(weights):
    found, edges = ogive.summarize([cut(X), V], [cut(V), W], ALL, 3, weights=weights, ddof=1)
    expected, own_edges = ogive.summarize([X, V], [V, W], ALL, 3, weights=weights, ddof=1)
    assert_same_results(*dask.compute(found), expected)
    np.testing.assert_equal(dask.compute(*edges), tuple(own_edges))


def test_summaries_of_rows():
    x, v = X.reshape(6, -1), V.reshape(6, -1)
    found, _ = ogive.summarize(da.from_array(x, (4, 30)), v, ALL, 3, (0, 4), axis=1)
    assert_same_results(*dask.compute(found), ogive.summarize(x, v, ALL, 3, (0, 4), axis=1)[0])


@pytest.mark.parametrize("statistic", ["median", "max", "count"])
def test_binned_statistic(statistic):
    found = ogive.binned_statistic_2d(cut(X), cut(V), cut(W), statistic, (3, 9), expand_binnumbers=True)
    expected = ogive.binned_statistic_2d(X, V, W, statistic, (3, 9), expand_binnumbers=True)
    np.testing.assert_equal(dask.compute(*found), tuple(expected))


@pytest.mark.parametrize("rule", ["auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt"])
@pytest.mark.filterwarnings("ignore:.*suboptimal")
def test_bin_rules_choose_as_in_one_process(rule):
    for a, limits in ((V, None), (X.astype("f4"), (1, 3)), (W**3, None), (X, (8, 9)), (X[:0], None)):
        found = dask.compute(*ogive.histogram(cut(a) if a.size else da.from_array(a), rule, limits))
        np.testing.assert_equal(found, ogive.histogram(a, rule, limits))


def test_nothing_is_computed_by_the_call():
    x = untouchable()
    for result in (
        ogive.median(x),
        ogive.summarize(x, x, ALL)[0][0.9],
        ogive.histogram(x, "fd")[0],
        ogive.binned_statistic(x, x)[0],
    ):
        with pytest.raises(AssertionError, match="a chunk was computed"):
            computed(result)


def test_chunks_are_not_kept_between_the_passes():
    alive, most, lock = weakref.WeakValueDictionary(), [0], threading.Lock()

    def read(block):
        chunk = np.sin(block)
        with lock:
            alive[id(chunk)] = chunk
            most[0] = max(most[0], len(alive))
        return chunk

    lazy = da.arange(6400.0, chunks=100).map_blocks(read, meta=np.empty(0))
    assert ogive.median(lazy).compute(scheduler="synchronous") == np.median(np.sin(np.arange(6400.0)))
    assert most[0] <= 16


def test_bad_input_is_refused_at_the_call():
    for call, name in [
        (lambda: ogive.quantile(cut(X), 2), "q"),
        (lambda: ogive.median(cut(X), 3), "axis"),
        (lambda: ogive.summarize(cut(X), V[1:]), "values"),
        (lambda: ogive.histogram(cut(X), "best"), "bins"),
        (lambda: ogive.binned_statistic(cut(X), V, np.ptp), "statistic"),
    ]:
        with pytest.raises(ValueError, match=f"^{name}: "):
            call()


def test_later_passes_can_remake_sliced_and_rechunked_arrays():
    x, v = (da.from_array(each.reshape(20, 30), 7)[1:, ::2].rechunk(5) for each in (X, V))
    found, _ = ogive.summarize([x], v, ["median"], [2], [(0, 4)])
    expected, _ = ogive.summarize([x.compute()], v.compute(), ["median"], [2], [(0, 4)])
    np.testing.assert_array_equal(computed(found["median"]), expected["median"])
