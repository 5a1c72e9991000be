"""Columns of pandas, pyarrow, Polars and DuckDB. The oracle is NumPy on the values that are not null."""

import datetime
import decimal
import gc
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive

pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")
pl = pytest.importorskip("polars")
duckdb = pytest.importorskip("duckdb")

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.integers(0, 20, 101), RANDOM.normal(size=101)
W = RANDOM.integers(1, 9, 101) / 4
X_NULL, Y_NULL, W_NULL = RANDOM.random((3, 101)) < 0.2
TICKS = 1_700_000_000_000_000_001 + X * 1001


def arrow(values, nulls=None):
    return pa.array(values, mask=nulls)


def sliced(values, nulls):
    """From the middle of a byte of the bitmap."""
    return arrow(np.concatenate([values[-11:], values]), np.concatenate([np.ones(11, bool), nulls]))[11:]


def chunked(values, nulls):
    whole = sliced(values, nulls)
    return pa.chunked_array([whole[:3], whole[:0], whole[3:]])


def nullable(values, nulls):
    return pd.Series(values if values.dtype.kind in "mM" else pd.array(values)).mask(nulls)


def polars(values, nulls):
    return pl.from_arrow(chunked(values, nulls), rechunk=False)


def categories(values, nulls):
    distinct, codes = np.unique(values, return_inverse=True)
    return pd.Series(pd.Categorical.from_codes(np.where(nulls, -1, codes), distinct))


KINDS = {
    "polars": polars,
    "categorical": categories,
    "dictionary": lambda values, nulls: chunked(values, nulls).dictionary_encode(),
    "dictionary with a null": lambda values, nulls: sliced(values, nulls).dictionary_encode("encode"),
    "array": arrow,
    "sliced": sliced,
    "chunked": chunked,
    "series": nullable,
    "index": lambda values, nulls: pd.Index(nullable(values, nulls)),
    "extension": lambda values, nulls: nullable(values, nulls).array,
    "reversed": lambda values, nulls: nullable(values[::-1], nulls[::-1])[::-1],
    "arrow-backed": lambda values, nulls: pd.Series(pd.arrays.ArrowExtensionArray(chunked(values, nulls))),
}


@pytest.fixture(params=KINDS)
def column(request):
    return KINDS[request.param]


@pytest.fixture(params=["frame", "table", "batch", "polars", "duckdb", "reader"])
def table(request):
    """Of pairs of values and nulls."""
    make, column = {
        "frame": (pd.DataFrame, nullable),
        "table": (pa.table, chunked),
        "batch": (pa.record_batch, sliced),
        "polars": (pl.DataFrame, polars),
        "duckdb": (lambda columns: duckdb.from_arrow(pa.table(columns)), chunked),
        "reader": (lambda columns: pa.table(columns).to_reader(40), sliced),
    }[request.param]
    return lambda **columns: make({name: column(*pair) for name, pair in columns.items()})


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert type(ours) is np.ndarray
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u8", "f4", "f8"])
def test_nulls_are_left_out_before_the_range_and_the_rule(column, dtype):
    values = np.where(X_NULL, 99, X).astype(dtype)
    x, present = column(values, X_NULL), values[~X_NULL]
    assert_same(ogive.histogram(x, 7), np.histogram(present, 7))
    assert_same(ogive.histogram(x, 7, (0, 100)), np.histogram(present, 7, (0, 100)))
    assert_same([ogive.histogram_bin_edges(x, "sqrt")], [np.histogram_bin_edges(present, "sqrt")])


def test_a_null_in_any_argument_leaves_its_row_out(column):
    x, y, w = column(X, X_NULL), column(Y, Y_NULL), column(W, W_NULL)
    kept = ~(X_NULL | W_NULL)
    assert_same(ogive.histogram(x, weights=w), np.histogram(X[kept], weights=W[kept]))
    assert_same([ogive.bincount(x, w)], [np.bincount(X[kept], W[kept])])
    kept &= ~Y_NULL
    assert_same(ogive.histogram2d(x, y, weights=w), np.histogram2d(X[kept], Y[kept], weights=W[kept]))
    kept &= Y > 0
    assert_same([ogive.bincount(x, w, where=column(Y > 0, Y_NULL))], [np.bincount(X[kept], W[kept])])


def test_bools_are_counted(column):
    assert_same([ogive.bincount(column(Y > 0, X_NULL))], [np.bincount((Y > 0)[~X_NULL])])


def test_large_integers_with_nulls_stay_exact(column):
    x, edges = column(2**62 + X, X_NULL), 2**62 + np.arange(21)
    assert_same(ogive.histogram(x, edges), (np.bincount(X[~X_NULL], minlength=20), edges))
    total = ogive.histogram(Y, 1, weights=column(2**55 + X, X_NULL))[0]
    assert total.tolist() == [sum((2**55 + X)[~X_NULL].tolist())]


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]", "M8[us]"])
def test_times_keep_their_ticks(column, dtype):
    counts, edges = ogive.histogram(column(TICKS.view(dtype), X_NULL), 19)
    assert_same([edges], [(TICKS.min() + np.arange(20) * 1001).view(dtype)])
    assert_same([counts], [np.histogram(X[~X_NULL], np.arange(20))[0]])


def test_zoned_times_are_instants_in_utc():
    times = nullable(TICKS.view("M8[ns]"), X_NULL).dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")
    expected = ogive.histogram(TICKS.view("M8[ns]")[~X_NULL], 19)
    edges = pd.date_range(times.min(), times.max(), freq="1001ns")
    for x in (times, pd.Index(times), pa.array(times)):
        assert_same(ogive.histogram(x, 19), expected)
        assert_same(ogive.histogram(x, 19, (times.min(), times.max())), expected)
        assert_same(ogive.histogram(x, edges), expected)
        assert_array_equal(ogive.histogramdd([x], [list(edges)])[0], expected[0])
    present = times.dropna()
    assert_array_equal(ogive.digitize(present, edges), X[~X_NULL] + 1)
    assert_array_equal(
        ogive.diff(present, prepend=times.min()).view(int), np.diff(X[~X_NULL], prepend=0) * 1001
    )


ZONE = datetime.timezone(datetime.timedelta(hours=2))


@pytest.mark.parametrize(
    ("time", "first", "unit"),
    [
        (lambda i: pd.Timestamp(2**60 + i, tz="Asia/Kolkata"), 2**60, "M8[ns]"),
        (lambda i: pd.Timedelta(i), 0, "m8[ns]"),
        (lambda i: pa.scalar(2**60 + i, pa.timestamp("ns", "Asia/Kolkata")), 2**60, "M8[ns]"),
        (lambda i: datetime.datetime(1970, 1, 1, 2, 0, 0, i, ZONE), 0, "M8[us]"),
        (lambda i: datetime.date(1970, 1, 1 + i), 0, "M8[D]"),
        (lambda i: datetime.timedelta(microseconds=i), 0, "m8[us]"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_limits_and_edges_may_be_times_of_any_library(time, first, unit):
    x = (first + np.arange(9)).astype(unit)
    for axis in (ogive.Even(2, time(1), time(5)), ogive.Edges([time(1), time(3), time(5)])):
        assert_array_equal(axis.edges, x[1:6:2], strict=True)
    assert ogive.histogram(x, 2, (time(1), time(5)))[0].tolist() == [2, 3]
    assert_array_equal(ogive.kde_grid(x, 3, range=(time(1), time(5)))[1][0], x[1:6:2])


def test_an_arrow_scalar_is_a_number_unless_it_is_null():
    x = pa.array([1.0, None, 2.0, 5.0])
    assert ogive.histogram(x, 2, (x[0], x[3]))[0].tolist() == [2, 1]
    with pytest.raises(ValueError, match=r"^range: expected no nulls"):
        ogive.histogram(x, 2, (x[0], x[1]))


def test_arrow_dates_and_half_floats_are_read():
    for values in (X.astype("M8[D]"), X.astype("f2")):
        assert_same(ogive.histogram(sliced(values, X_NULL), 5), ogive.histogram(values[~X_NULL], 5))
    days = sliced(X.astype("M8[D]"), X_NULL).cast(pa.date64())
    assert_same(ogive.histogram(days), ogive.histogram(X.astype("M8[D]").astype("M8[ms]")[~X_NULL]))


def test_nan_is_not_a_null():
    for x in (pd.Series([1, np.nan]), pa.array([1, np.nan, None])):
        assert ogive.Histogram(ogive.Even(1, 0, 2)).fill(x).values("all").tolist() == [0, 1, 0, 1]
        with pytest.raises(ValueError, match=r"^a: an automatic range needs finite samples"):
            ogive.histogram(x)


def test_empty_and_wholly_null_columns_count_nothing():
    empty = [pa.chunked_array([], pa.int8()), pd.Series([], dtype="Int64"), pd.Series([], dtype=float)]
    for x in (*empty, pa.nulls(3), pa.nulls(3, pa.float32()), pd.array([None], "Float64")):
        assert ogive.histogram(x, 2)[0].tolist() == [0, 0]


def test_a_tables_columns_keep_their_own_dtypes(table):
    points, again = (table(t=(TICKS, X_NULL), y=(Y, Y_NULL)) for _ in range(2))  # a reader is read once
    edges, kept = [TICKS.min() + np.arange(21) * 1001, [-9, 0, 9]], ~(X_NULL | Y_NULL)
    expected = np.histogram2d(X[kept], Y[kept], [np.arange(21), edges[1]])[0]
    assert_array_equal(ogive.histogramdd(points, edges)[0], expected)
    filled = ogive.Histogram(*map(ogive.Edges, edges)).fill(again)
    assert_array_equal(filled.values(), expected)
    assert filled.sum("all") == kept.sum()


def gaussian(data, points, weights):
    squares = ((points[:, None] - data) ** 2).sum(axis=-1)
    return np.exp(-squares / 2) @ weights / weights.sum() / (2 * np.pi) ** (data.shape[1] / 2)


def test_a_kde_leaves_out_rows_with_a_null(column):
    y, options, kept = column(Y, Y_NULL), {"weights": column(W, W_NULL), "bandwidth": 1}, ~(Y_NULL | W_NULL)
    data = Y[kept, None]
    at_rows = ogive.kde(y, **options)
    assert_array_equal(at_rows.mask, ~kept)
    assert_allclose(at_rows.compressed(), gaussian(data, data, W[kept]), rtol=1e-11)
    density, (grid,) = ogive.kde_grid(y, 9, **options)
    assert_allclose(density, gaussian(data, grid[:, None], W[kept]), atol=1e-4)


def test_a_kde_takes_tables_of_mixed_numbers(table):
    kept, none = ~(X_NULL | Y_NULL), np.zeros(101, bool)
    data, rows = table(x=(X, X_NULL), y=(Y, Y_NULL)), np.column_stack([X, Y])
    found = ogive.kde(data, table(x=(X, none), y=(Y, none)), bandwidth=1)
    assert_allclose(found, gaussian(rows[kept], rows, np.ones(kept.sum())), rtol=1e-10)
    with pytest.raises(ValueError, match=r"^data\['t'\]: expected integers within 2\*\*53"):
        ogive.kde(table(t=(TICKS, X_NULL), y=(Y, none)))
    with pytest.raises(TypeError, match=r"^data\['y'\]: expected the dtype of data\['t'\]"):
        ogive.kde(table(t=(TICKS.view("M8[ns]"), none), y=(Y, none)))


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("a", ogive.diff),
        ("append", lambda x: ogive.diff(X, append=x)),
        ("x", ogive.adjacent_difference),
        ("x", lambda x: ogive.digitize(x, [1, 2])),
        ("bins", lambda x: ogive.histogram(X, x)),
        ("points", lambda x: ogive.kde(Y, x)),
        ("dataset", lambda x: ogive.gaussian_kde(x).covariance),
    ],
)
def test_nulls_are_refused_where_none_can_be_left_out(column, name, call):
    rising = np.sort(X)
    with pytest.raises(ValueError, match=f"^{name}: expected no nulls, .* found {X_NULL.sum()};"):
        call(column(rising, X_NULL))
    np.testing.assert_equal(call(column(rising, np.zeros(101, bool))), call(rising))


@pytest.mark.parametrize(
    "x",
    [
        pd.Series(["1", "2"]),
        pd.Series(["1", "2"], dtype="category"),
        pd.Series([decimal.Decimal(1)]),
        pd.Series(["1"], dtype=pd.ArrowDtype(pa.string())),
        pd.period_range("2026", periods=2, freq="D"),
        pd.MultiIndex.from_tuples([(1, 2)]),
        pa.array(["1", None]),
        pa.array([decimal.Decimal(1)]),
        pa.array(["1"]).dictionary_encode(),
        pa.array(pd.period_range("2026", periods=2, freq="D")),  # an extension type, stored as integers
        pl.Series(["1"], dtype=pl.Categorical),
        pl.Series([datetime.time(1)]),
        pl.Series([1], dtype=pl.Int128),
        pa.chunked_array([[[1], [2]]]),
    ],
)
def test_other_columns_are_a_type_error(x):
    with pytest.raises(TypeError, match=r"^a: expected a column of bools, numbers, times or durations"):
        ogive.histogram(x)


def test_a_tables_bad_column_is_named():
    for table in (pd.DataFrame, pa.table):
        with pytest.raises(TypeError, match=r"^sample\['name'\]: expected a column of bools"):
            ogive.histogramdd(table({"x": [1], "name": ["a"]}))
        with pytest.raises(ValueError, match=r"^sample: expected at least one column"):
            ogive.histogramdd(table({}))


def test_values_are_not_copied():
    n = 1 << 18
    values, nulls = np.arange(n), np.arange(n) % 3 == 0
    zoned = pd.Series(values.view("M8[ns]")).dt.tz_localize("UTC")
    plain = [pd.Series(values), pd.DataFrame(values.reshape(-1, 2)), zoned, nullable(values, nulls)]
    with_bitmap = [
        sliced(values, nulls),
        pl.Series(arrow(values, nulls)),
        pa.chunked_array([arrow(values, nulls)]),
    ]
    for columns, bytes_per_row in ((plain, 0), (with_bitmap, 1)):
        for x in columns:
            tracemalloc.start()
            ogive.histogram(x)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < (bytes_per_row + 0.5) * n
    whole = arrow(values)
    assert ogive.core.view(pa.chunked_array([whole[5:]])).address == whole.buffers()[1].address + 40


def test_a_table_of_any_width_fills_one_axis(table):
    h = ogive.Histogram(ogive.Even(20, 0, 20)).fill(table(x=(X, X_NULL)), weights=W)
    assert_array_equal(h.values(), np.bincount(X[~X_NULL], W[~X_NULL], 20))
    h = ogive.Histogram(ogive.Even(20, 0, 20)).fill(table(x=(X, X_NULL), z=(X, Y_NULL)))
    assert_array_equal(h.values(), np.bincount([*X[~X_NULL], *X[~Y_NULL]]))
    with pytest.raises(ValueError, match=r"^samples: expected 2 columns .* found shape \(101, 1\)"):
        ogive.Histogram(ogive.Even(1, 0, 1), ogive.Even(1, 0, 1)).fill(table(x=(X, X_NULL)))


def test_a_null_struct_or_list_hides_its_whole_row():
    rows, kept = np.column_stack([X, X[::-1]]), ~(X_NULL | Y_NULL)[5:]
    inner = np.column_stack([Y_NULL, np.zeros(101, bool)])
    struct = pa.StructArray.from_arrays([sliced(X, Y_NULL), arrow(X[::-1])], ["a", "b"], mask=arrow(X_NULL))
    lists = pa.FixedSizeListArray.from_arrays(arrow(rows.ravel(), inner.ravel()), 2, mask=arrow(X_NULL))
    for points in (struct[5:], lists[5:], pl.Series(struct)[5:], pl.Series(lists)[5:]):
        assert_array_equal(ogive.histogramdd(points, 4)[0], np.histogramdd(rows[5:][kept], 4)[0])


def test_a_stream_that_fails_gives_its_message():
    def batches():
        yield pa.record_batch({"x": X})
        raise OSError("the disk is gone")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches())
    with pytest.raises(ValueError, match=r"^a: its Arrow stream failed: .*the disk is gone"):
        ogive.histogram(reader)


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: pa.chunked_array([x]), lambda x: pa.table({"x": x})])
def test_arrow_memory_lives_as_long_as_a_view_of_it_and_no_longer(wrap):
    gc.collect()
    before = pa.total_allocated_bytes()
    view = ogive.core.view(wrap(pa.array(range(10_000))))
    assert pa.total_allocated_bytes() >= before + 80_000
    del view
    assert pa.total_allocated_bytes() == before


def test_polars_and_duckdb_need_no_pyarrow():
    program = """
import sys
sys.modules["pyarrow"] = None
import duckdb, ogive, polars
print(ogive.bincount(polars.Series([1, None, 1])), ogive.histogram(duckdb.sql("FROM range(5)"), 2)[0])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[0 2] [2 3]\n", "")
