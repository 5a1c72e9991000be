"""Masks and dimension names of other libraries, and lists. The oracle is NumPy on what is not masked."""

import datetime
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive

units = pytest.importorskip("astropy.units")
table = pytest.importorskip("astropy.table")
nddata = pytest.importorskip("astropy.nddata")
Masked = pytest.importorskip("astropy.utils.masked").Masked
ak = pytest.importorskip("awkward")
netcdf = pytest.importorskip("netCDF4")
pd = pytest.importorskip("pandas")
pint = pytest.importorskip("pint")
xr = pytest.importorskip("xarray")

X, HIDDEN = np.array([1, 99, 2, 2, 5, 99, 7]), np.array([0, 1, 0, 0, 0, 1, 0], bool)
W = np.arange(1, 8)


class ConvertsToMasked:
    def __init__(self, values, mask):
        self.array = np.ma.array(values, mask=mask)

    def __array__(self, dtype=None, copy=None):
        return self.array

    def __len__(self):
        return len(self.array)


@pytest.fixture
def new_variable(tmp_path):
    with netcdf.Dataset(tmp_path / "x.nc", "w", diskless=True) as file:

        def variable(values, dims):
            for dim, length in zip(dims, values.shape, strict=True):
                if dim not in file.dimensions:
                    file.createDimension(dim, length)
            made = file.createVariable(f"v{len(file.variables)}", values.dtype, dims, fill_value=-9999)
            made[:] = values
            return made

        yield variable


KINDS = {
    "column": lambda values, mask: table.MaskedColumn(values, mask=mask, unit="m"),
    "astropy": lambda values, mask: Masked(values, mask),
    "quantity": lambda values, mask: Masked(units.Quantity(values, "m", dtype=values.dtype), mask),
    "image": lambda values, mask: nddata.CCDData(values, unit="adu", mask=mask),
    "pint": lambda values, mask: pint.Quantity(np.ma.array(values, mask=mask), "m"),
    "awkward": lambda values, mask: ak.mask(values, ~mask),
    "xarray": lambda values, mask: xr.DataArray(pd.arrays.IntegerArray(values, mask)),
    "list": lambda values, mask: list(np.ma.array(values, mask=mask)),
    "unknown": ConvertsToMasked,
}


@pytest.fixture(params=[*KINDS, "netcdf"])
def masked(request):
    if request.param in KINDS:
        return KINDS[request.param]
    variable = request.getfixturevalue("new_variable")
    return lambda values, mask: variable(np.ma.array(values, mask=mask), ["n"])


def test_masked_samples_and_weights_are_left_out(masked):
    x, w, kept = masked(X, HIDDEN), masked(W, HIDDEN), ~HIDDEN
    for ours, theirs in zip(ogive.histogram(x, 3), np.histogram(X[kept], 3), strict=True):
        assert_array_equal(ours, theirs, strict=True)
    assert_array_equal(ogive.bincount(X, w), np.bincount(X[kept], W[kept]))
    assert_array_equal(ogive.histogram2d(x, W, 2)[0], np.histogram2d(X[kept], W[kept], 2)[0])
    assert ogive.Histogram(ogive.Even(1, 0, 9)).fill(x, weights=W).sum("all") == W[kept].sum()
    assert_allclose(ogive.kde(x, [3], weights=w), ogive.kde(X[kept], [3], weights=W[kept]))
    assert_array_equal(ogive.histogram([x, x], 3)[0], 2 * np.histogram(X[kept], 3)[0])


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("x", ogive.adjacent_difference),
        ("x", lambda x: ogive.digitize(x, [1, 2])),
        ("bins", lambda x: ogive.digitize(W, x)),
        ("edges", lambda x: ogive.Edges(x).edges),
        ("points", lambda x: ogive.kde(W, x)),
        ("dataset", lambda x: ogive.gaussian_kde(x).covariance),
        ("weights", lambda x: ogive.gaussian_kde(W, weights=x).covariance),
        ("array", lambda x: ogive.core.view(x).shape),
    ],
)
def test_masked_values_are_refused_where_none_can_be_left_out(masked, name, call):
    with pytest.raises(TypeError, match=f"^{name}: expected no masked values"):
        call(masked(W, HIDDEN))
    assert_array_equal(call(masked(W, np.zeros(7, bool))), call(W))


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"list", "unknown"}))
def test_differences_beside_a_masked_value_are_masked(kind):
    found, expected = ogive.diff(KINDS[kind](X, HIDDEN)), np.diff(np.ma.array(X, mask=HIDDEN))
    assert found.tolist() == expected.tolist()


def test_a_list_keeps_the_masks_and_integers_of_what_it_holds():
    large = 2**60 + X
    rows = [[pd.Series(large, dtype="Int64").mask(HIDDEN), large], (np.ma.array(large, mask=HIDDEN), large)]
    expected = 2 * np.bincount([*X[~HIDDEN], *X])
    assert_array_equal(ogive.histogram(rows, 2**60 + np.arange(101))[0], expected)


def test_uneven_awkward_lists_are_refused_with_the_remedy():
    with pytest.raises(ValueError, match=r"^a: expected lists of one length, .* awkward.ravel"):
        ogive.histogram(ak.Array([[1], [2, None]]))
    assert ogive.histogram(ak.ravel(ak.Array([[1], [2, None]])), 2)[0].tolist() == [1, 1]


def test_a_list_of_pythons_times_is_an_array_of_them():
    zone = datetime.timezone(datetime.timedelta(hours=2))
    times = [datetime.date(2026, 1, 5), datetime.datetime(2026, 1, 6, 2, tzinfo=zone), pd.Timestamp(2**61)]
    expected = np.array(["2026-01-05", "2026-01-06", np.datetime64(2**61, "ns")], "M8[ns]")
    assert_array_equal(ogive.diff(times), np.diff(expected), strict=True)
    assert_array_equal(ogive.histogram([times, times], 2)[1], ogive.histogram(expected, 2)[1])
    assert ogive.digitize([datetime.timedelta(hours=25)], np.array([1, 2], "m8[D]")).tolist() == [1]
    with pytest.raises(ValueError, match=r"^a: expected times that datetime64\[ns\] can hold"):
        ogive.histogram([datetime.date(3000, 1, 1), times[2]])
    for other in (1, datetime.timedelta(1)):
        with pytest.raises(TypeError, match=r"^a: expected only times, only durations or only numbers"):
            ogive.histogram([times[0], other])


RANDOM = np.random.default_rng(0)
DIMS = ("time", "lat", "lon")
A, B, C = (xr.DataArray(RANDOM.integers(0, 9, (3, 3, 3)), dims=DIMS) for _ in range(3))


@pytest.mark.parametrize("order", list(itertools.permutations(DIMS)))
def test_dimensions_are_paired_by_name(order):
    b, c, where = B.transpose(*order), C.transpose(*order[::-1]), (C > 2).transpose(*order)
    x, y, w = (each.values[C.values > 2] for each in (A, B, C))
    assert_array_equal(ogive.histogram(A, weights=c, where=where)[0], np.histogram(x, weights=w)[0])
    assert_array_equal(ogive.histogram_bin_edges(A, where=where), np.histogram_bin_edges(x))
    assert_array_equal(ogive.bincount(A, c, axis=(0, 1, 2), where=where), np.bincount(x, w))
    bins = np.arange(10)
    expected = np.histogram2d(x, y, bins, weights=w)[0]
    assert_array_equal(ogive.histogram2d(A, b, bins, weights=c, where=where)[0], expected)
    assert_array_equal(ogive.histogramdd([A, b.variable], [bins] * 2, weights=c, where=where)[0], expected)
    h = ogive.Histogram(ogive.Edges(bins), ogive.Edges(bins)).fill(A, b, weights=c, where=where)
    assert_array_equal(h.values(), expected)
    assert_array_equal(ogive.diff(A, axis=1, prepend=b), np.diff(A.values, axis=1, prepend=B.values))
    assert_array_equal(ogive.diff([A, b], axis=0)[0], (B - A).values)


def test_netcdf_and_awkward_names_count_too(new_variable):
    expected = np.histogram(A.values, weights=B.values)[0]
    for named in (new_variable, lambda values, dims: ak.with_named_axis(ak.Array(values), dims)):
        assert_array_equal(
            ogive.histogram(named(A.values, DIMS), weights=named(B.values.T, DIMS[::-1]))[0], expected
        )


def test_an_argument_is_repeated_along_the_dimensions_that_it_lacks():
    area, land = B.isel(time=0, lon=0), (C > 2).isel(lon=0).T
    expected = np.histogram(A.values, weights=(area * land).broadcast_like(A).transpose(*DIMS).values)[0]
    assert_array_equal(ogive.histogram(A, range=(0, 8), weights=area, where=land)[0], expected)
    first = B.isel(lat=0).T
    assert_array_equal(
        ogive.diff(A, axis=1, prepend=first), np.diff(A.values, axis=1, prepend=B.values[:, :1])
    )


def test_points_and_their_weights_are_paired_by_name():
    data = xr.DataArray(RANDOM.normal(size=(9, 2)), dims=("row", "xy"), coords={"xy": ["x", "y"]})
    points, weights = data[:2].rename(row="query"), abs(data[:, 0])
    expected = ogive.kde(data.values, points.values, weights=weights.values)
    estimate = ogive.gaussian_kde(data.T, weights=weights)
    for queries in (points, points.T):
        assert_array_equal(ogive.kde(data, queries, weights=weights), expected)
        assert_allclose(estimate(queries), expected)
    assert_allclose(ogive.histogramdd(data, weights=weights)[0].sum(), weights.sum())
    for call in (estimate, lambda queries: ogive.kde(data, queries)):
        with pytest.raises(ValueError, match=r"^points: expected the labels of 'xy' in the order"):
            call(points.sel(xy=["y", "x"]))
    for call in (ogive.kde, ogive.histogramdd):
        with pytest.raises(ValueError, match=r"^weights: expected dimensions among those of \w+, \('row',\)"):
            call(data[:2], weights=abs(data[0]))


def test_other_names_and_reordered_labels_are_refused():
    with pytest.raises(ValueError, match=r"^weights: expected dimensions among those of a, .* found \('t',"):
        ogive.histogram(A, weights=B.rename(time="t"))
    a = A.assign_coords(lat=[-30, 0, 30])
    with pytest.raises(ValueError, match=r"^y: expected the labels of 'lat' in the order that x has"):
        ogive.histogram2d(a, a.sortby("lat", ascending=False))


def test_unnamed_pooled_and_lagged_arrays_are_paired_by_position():
    expected = np.histogram(A.values, weights=B.values)[0]
    for a, b in ((A, B.values), (A.values, B), (A, xr.DataArray(B.values))):
        assert_array_equal(ogive.histogram(a, weights=b)[0], expected)
    assert ogive.histogram([A, B.rename(time="t")])[0].sum() == 54
    series = xr.DataArray(W, coords={"time": W})
    assert_array_equal(ogive.histogram2d(series[1:], series[:-1])[0], np.histogram2d(W[1:], W[:-1])[0])


def test_dask_inside_xarray_is_computed_and_masks_inside_dask_are_kept():
    da = pytest.importorskip("dask.array")
    counts, _ = ogive.histogram(A.chunk(), "auto", where=(B > 2).T.chunk())
    assert_array_equal(counts, np.histogram(A.values[B.values > 2], "auto")[0], strict=True)
    lazy = da.from_array(KINDS["column"](X, HIDDEN), 3)
    assert_array_equal(ogive.histogram(lazy, 3)[0].compute(), np.histogram(X[~HIDDEN], 3)[0])
    found = ogive.histogram(da.from_array(X, 3), 3, weights=Masked(W, HIDDEN))[0]
    assert_array_equal(found.compute(), np.histogram(X[~HIDDEN], 3, weights=W[~HIDDEN])[0])
