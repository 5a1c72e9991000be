"""What all the lazy functions share."""

import numpy as np
import pytest
from dask_support import computed, da, dask, untouchable

import ogive
from ogive._arrays.libraries.base import queue_on

CALLS = {
    "histogram": lambda x, **more: ogive.histogram(x, weights=x, where=x > 0, density=True, **more)[0],
    "histogram2d": lambda x, **more: ogive.histogram2d(x, x, 3, [(0, 9)] * 2, **more)[0],
    "histogramdd": lambda x, **more: ogive.histogramdd(x[:, None], **more)[0],
    "kde": lambda x, **more: ogive.kde(x, weights=x, leave_one_out=True, **more),
    "kde_grid": lambda x, **more: ogive.kde_grid(x, 5, bandwidth=1, **more)[0],
    "diff": lambda x, **more: ogive.diff(x, 2, prepend=x[0], append=x, **more),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@each_call
def test_nothing_is_computed_until_the_result_is(call):
    result = call(untouchable())
    with pytest.raises(AssertionError, match="a chunk was computed"):
        computed(result)


@each_call
def test_the_device_is_opened_by_the_tasks_alone(call):
    result = call(da.arange(9.0, chunks=4), device="cuda:99")
    with pytest.raises((ogive.DeviceError, ValueError), match="cuda"):
        computed(result)


@each_call
def test_the_device_and_threads_reach_the_chunks(call, device):
    x = da.arange(9.0, chunks=4)
    expected, result = computed(call(x)), call(x, device=device, threads=3)
    queue_on.cache_clear()
    np.testing.assert_allclose(computed(result), expected, 1e-3)
    opened = queue_on.cache_info().currsize
    queue_on(device, 0, 3)
    assert queue_on.cache_info().currsize == opened


def test_calls_that_differ_in_one_option_do_not_share_tasks():
    x = da.arange(3, chunks=2)
    axes = [ogive.Even(2, 0, 2), ogive.Even(2, 0, 2, closed=False), ogive.Even(2, 0, 8)]
    results = [ogive.histogram(x, axis)[0] for axis in axes]
    assert [each.tolist() for each in computed(results)] == [[1, 2], [1, 1], [3, 0]]


def test_nulls_in_a_dataframe_column_are_left_out_as_in_pandas():
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    column = pd.Series([1, 2, 4, 8, None, 9, 11], dtype="Int64") + 2**60
    lazy = dd.from_pandas(column, npartitions=3)
    assert computed(ogive.histogram(lazy, 1))[0].tolist() == [6]
    assert computed(ogive.diff(lazy)).tolist() == [1, 2, 4, None, None, 2]
    np.testing.assert_allclose(computed(ogive.kde(lazy)).compressed(), ogive.kde(column.dropna()), 1e-11)


@pytest.mark.filterwarnings("error")
def test_the_times_of_pandas_keep_their_zone_and_nanoseconds_beside_a_dataframe_column():
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    times = pd.Series(pd.date_range("2026-01-01", periods=9, freq="1ns", tz="Asia/Kolkata"))
    lazy = dd.from_pandas(times, npartitions=2)
    for bins, limits in [(2, (times[1], times[5])), (times[1:6:2], None), (list(times[1:6:2]), None)]:
        assert computed(ogive.histogram(lazy, bins, limits))[0].tolist() == [2, 3]
    assert computed(ogive.diff(lazy, prepend=times[3])).view(int).tolist() == [-3] + [1] * 8


def test_histograms_that_other_processes_filled_add_up():
    x, h = np.random.default_rng(0).normal(size=100), ogive.Histogram(ogive.Even(4, -2, 2))
    parts = [dask.delayed(h.copy().fill)(piece) for piece in np.split(x, 4)]
    total = dask.delayed(sum)(parts).compute(scheduler="processes", num_workers=1)
    assert total.values().tolist() == np.histogram(x, 4, (-2, 2))[0].tolist()
    assert total.sum("all") == 100


X, ROWS = untouchable(), untouchable((40, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ogive.histogram(X, out=np.zeros(10, int)), "out: .*add the computed totals"),
        (lambda: ogive.histogramdd(ROWS, out=np.zeros((10, 10))), "out: "),
        (lambda: ogive.histogram(X, X), r"bins: .*compute\(\)"),
        (lambda: ogive.histogram(X, range=(0, X.max())), r"range: .*compute\(\)"),
        (lambda: ogive.histogram2d(X, X, [3, X]), r"bins: .*compute\(\)"),
        (lambda: ogive.histogram(X, 0), "bins: "),
        (lambda: ogive.histogram(X, [2, 1]), "bins: "),
        (lambda: ogive.histogram(X, range=(1, 0)), "range: "),
        (lambda: ogive.histogram(X, axis=1), "axis: "),
        (lambda: ogive.histogram(X, threads=0), "threads: "),
        (lambda: ogive.histogram(X, weights=X[1:]), "weights: expected shape"),
        (lambda: ogive.histogram(X, where=X), "where: "),
        (lambda: ogive.histogram(X, where=X[1:] > 0), "where: .*broadcasts"),
        (lambda: ogive.histogram(untouchable(dtype="c8")), "a: "),
        (lambda: ogive.histogram(dask.delayed(X)), "a: expected a Dask array"),
        (lambda: ogive.kde(X, bandwidth="isj"), "bandwidth: .*'isj'.*subsample"),
        (lambda: ogive.kde_grid(X, bandwidth="loo"), "bandwidth: .*'loo'.*subsample"),
        (lambda: ogive.kde(X, bandwidth=X.std()), r"bandwidth: .*compute\(\)"),
        (lambda: ogive.kde(X, bandwidth=-1), "bandwidth: "),
        (lambda: ogive.kde(X, kernel="box"), "kernel: "),
        (lambda: ogive.kde(X, tolerance=2), "tolerance: "),
        (lambda: ogive.kde(X, ROWS), "points: "),
        (lambda: ogive.kde(X, X + 1, leave_one_out=True), "points: "),
        (lambda: ogive.kde(ROWS.T), "data: .*transposed"),
        (lambda: ogive.kde_grid(untouchable((40, 4))), "data: .*1 to 3 columns"),
        (lambda: ogive.kde_grid(X, range=(1, 0)), "range: "),
        (lambda: ogive.diff(X, axis=1), "axis: "),
        (lambda: ogive.diff(ROWS, prepend=X), "prepend: "),
    ],
)
def test_what_cannot_be_done_is_refused_at_once_by_name(call, message):
    with pytest.raises((TypeError, ValueError), match=f"^{message}"):
        call()


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("x", ogive.bincount),
        ("x", ogive.adjacent_difference),
        ("x", lambda x: ogive.digitize(x, [0, 1])),
        ("dataset", ogive.gaussian_kde),
        ("range", lambda x: ogive.histogram([0, 1], 2, (0, x.max()))),
        ("hi", lambda x: ogive.Even(2, 0, x.max())),
        ("samples", lambda x: ogive.Histogram(ogive.Even(2, 0, 1)).fill(x)),
    ],
)
def test_functions_that_are_not_lazy_load_nothing(name, call):
    with pytest.raises(TypeError, match=f"^{name}.*: expected values in memory"):
        call(untouchable())
