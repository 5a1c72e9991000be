import numpy as np
import pytest
from dask_support import computed, cut, da, most_inputs_of_a_task, of_unknown_size
from oracle import assert_same, count_by_search

import ogive


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def whole(*shape):
    """Weights whose sums do not round."""
    return np.random.default_rng(1).integers(-50, 99, shape)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "u8", "f2", "f4", ">f8", "M8[ns]", ">m8[s]"])
def test_an_automatic_range_gives_the_edges_and_counts_of_one_process(dtype):
    a = (whole(300) + 50).astype(dtype)
    assert_same(computed(ogive.histogram(cut(a, 12), 7)), ogive.histogram(a, 7))


@pytest.mark.parametrize("dtype", ["i8", "u8", "M8[ns]"])
def test_timestamps_that_float64_rounds_are_all_counted(dtype):
    a = (whole(300) * 1001 + 1_700_000_000_000_000_001).astype(dtype)
    counts, edges = computed(ogive.histogram(cut(a), 7))
    assert_same((counts, edges), ogive.histogram(a, 7))
    assert counts.sum() == 300


def test_edges_that_would_collapse_are_widened_as_in_one_process():
    a = np.array([1, 1 + 2**-22] * 5, np.float32)
    assert_same(ogive.histogram(cut(a), 9)[1].compute(), ogive.histogram(a, 9)[1])


@pytest.mark.parametrize("bins", [6, [-np.inf, -1, 0, 0, 2], ogive.Even(4, -1, 1), ogive.Log(3, 0.1, 2)])
def test_given_edges_count_as_a_search_does(bins):
    a = normal(20, 15)
    a[3, 4] = np.nan
    counts, edges = computed(ogive.histogram(cut(a), bins, (-2, 2)))
    assert counts.tolist() == count_by_search(a, edges)
    assert_same(edges, ogive.histogram(a, bins, (-2, 2))[1])


def test_an_open_last_edge_stays_open():
    axis = ogive.Even(2, 0, 2, closed=False)
    assert computed(ogive.histogram(da.arange(3, chunks=1), axis))[0].tolist() == [1, 1]


@pytest.mark.parametrize("density", [False, True])
@pytest.mark.parametrize("dtype", ["?", "i2", "u8", "f4", "f8", "c16"])
def test_weights_may_be_chunked_otherwise(dtype, density):
    a, weights = normal(200), abs(whole(200)).astype(dtype)
    expected = ogive.histogram(a, 5, None, density, weights)
    for samples, lazy in [(cut(a), cut(weights, 9, 1)), (cut(a), weights), (a, cut(weights))]:
        assert_same(computed(ogive.histogram(samples, 5, None, density, lazy)), expected)


@pytest.mark.parametrize("shape", [(), (9,), (8, 1), (6, 8, 9)])
@pytest.mark.parametrize("axis", [None, 0, -1, (2, 0), ()])
def test_where_broadcasts_and_axis_keeps_dimensions(axis, shape):
    a, where = normal(6, 8, 9), np.asarray(normal(*shape, seed=3) > -0.5)
    expected = ogive.histogram(a, 4, density=True, axis=axis, where=where)
    for samples, lazy in [(cut(a, 3), cut(where, 4, 1)), (cut(a, 3), where), (a, cut(where, 3))]:
        assert_same(computed(ogive.histogram(samples, 4, density=True, axis=axis, where=lazy)), expected)


def test_masked_places_are_left_out_before_the_range_is_found():
    a = np.ma.masked_invalid(np.where(normal(100) > 0.5, np.nan, normal(100, seed=2)))
    a[:30] = np.ma.masked
    weights = np.ma.masked_less(whole(100), 0)
    expected = ogive.histogram(a, weights=weights)
    assert_same(computed(ogive.histogram(cut(a, 9), weights=cut(weights, 4, 1))), expected)
    assert_same(computed(ogive.histogram(cut(a, 9), weights=weights)), expected)


@pytest.mark.parametrize("a", [np.empty(0), np.empty((0, 4), "i4"), np.array(2.5), np.full(9, 3)], ids=repr)
def test_no_samples_or_equal_ones_get_the_usual_range(a):
    assert_same(computed(ogive.histogram(cut(a), 3, weights=a)), ogive.histogram(a, 3, weights=a))


def test_chunk_sizes_may_be_unknown():
    a, weights = normal(100), whole(100)
    lazy, lazy_weights = da.from_array(a, 3), da.from_array(weights, 3)
    found = ogive.histogram(lazy[lazy > 0], weights=lazy_weights[lazy > 0], where=lazy[lazy > 0] < 1)
    assert_same(computed(found), ogive.histogram(a, weights=weights, where=(a > 0) & (a < 1)))
    rows = normal(20, 3)
    assert_same(computed(ogive.histogram(of_unknown_size(rows), axis=1)), ogive.histogram(rows, axis=1))
    assert_same(computed(ogive.histogramdd(of_unknown_size(rows), 2)), ogive.histogramdd(rows, 2))


def test_unknown_chunks_that_do_not_match_are_an_error():
    a = normal(14)
    with pytest.raises(ValueError, match=r"weights: expected the 2 chunks of a.*compute_chunk_sizes"):
        ogive.histogram(of_unknown_size(a), weights=a)
    with pytest.raises(ValueError, match="weights: expected the same shape"):
        computed(ogive.histogram(of_unknown_size(a), weights=of_unknown_size(a, 8)))


def test_columns_of_a_dataframe_are_taken():
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    x, w = normal(50), whole(50)
    frame = dd.from_pandas(pd.DataFrame({"x": x, "w": w}), npartitions=4)
    assert_same(computed(ogive.histogram(frame.x, weights=frame.w)), ogive.histogram(x, weights=w))
    assert_same(computed(ogive.histogram2d(frame.x, frame.w)), ogive.histogram2d(x, w))
    with pytest.raises(TypeError, match=r"sample: expected an array or a column.*pass its columns"):
        ogive.histogramdd(frame)


@pytest.mark.parametrize(
    ("weights", "dtype"), [([2**62, 2**62], "i8"), ([-(2**63), -1], "i8"), ([2**63] * 2, "u8")]
)
def test_an_integer_total_that_overflows_in_a_merge_is_an_error(weights, dtype):
    weights = np.array(weights, dtype)
    with pytest.raises(Exception, match="weights: ") as eager:
        ogive.histogram(np.zeros(2), 1, weights=weights)
    with pytest.raises(eager.type, match="weights: expected totals that fit"):
        computed(ogive.histogram(da.zeros(2, chunks=1), 1, weights=weights))


def test_integer_totals_are_exact_to_the_end_of_their_range():
    weights = np.array([2**63 - 1, 2**62, -(2**62), -1])
    assert computed(ogive.histogram(da.zeros(4, chunks=1), 1, weights=weights))[0].tolist() == [2**63 - 2]


def test_nan_with_an_automatic_range_is_an_error_that_names_the_argument():
    with pytest.raises(ValueError, match=r"^y: .*range"):
        computed(ogive.histogram2d(da.ones(3), cut(np.array([0, np.nan, 1]))))


@pytest.mark.parametrize("density", [False, True])
def test_histogramdd_takes_rows_or_columns(density):
    points, weights = normal(90, 3).astype("f4"), abs(whole(90))
    points[5, 1] = np.nan
    options = {"bins": [3, 2, [-1, 0, 2]], "range": [None, (-1, 1), None], "density": density}
    expected = ogive.histogramdd(points, weights=weights, where=weights > 9, **options)
    columns = [points[:, 0], cut(points[:, 1]), cut(points[:, 2], 7, 1)]
    for sample in (cut(points), columns):
        assert_same(
            computed(ogive.histogramdd(sample, weights=weights, where=weights > 9, **options)), expected
        )


def test_histogram2d_takes_mixed_dtypes_and_shared_edges():
    x, y = normal(60), whole(60)
    assert_same(
        computed(ogive.histogram2d(cut(x), y.astype("M8[D]"), 3)), ogive.histogram2d(x, y.astype("M8[D]"), 3)
    )
    assert_same(computed(ogive.histogram2d(cut(x), cut(y), [-9, 0, 9])), ogive.histogram2d(x, y, [-9, 0, 9]))


def test_bin_edges_alone_are_lazy():
    a = normal(30)
    assert_same(computed(ogive.histogram_bin_edges(cut(a), 4)), np.histogram_bin_edges(a, 4))


def test_many_chunks_are_merged_in_a_tree():
    a = normal(2, 150)
    result = ogive.histogram(da.from_array(a, 1), axis=1)
    assert most_inputs_of_a_task(result[0]) == 8
    assert_same(computed(result), ogive.histogram(a, axis=1))
