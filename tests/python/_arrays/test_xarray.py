"""Names of dimensions in `axis=`, lazy DataArrays, and labelled results."""

import dask
import numpy as np
import pytest
import xarray as xr

import ogive

RNG = np.random.default_rng(0)
COORDINATES = {"time": [10, 20, 30], "lat": [-60.0, -20, 20, 60], "lon": np.arange(5)}
T = xr.DataArray(RNG.integers(0, 8, (3, 4, 5)) + 0.5, COORDINATES, name="t", attrs={"units": "K"})
AREA = xr.DataArray([0.5, 1, 1, 0.5], {"lat": T.lat})
WHOLE_AREA = np.broadcast_to(AREA.values[:, None], (4, 5))
EXPECTED = [np.histogram(field, 4, (0, 8), weights=WHOLE_AREA)[0].tolist() for field in T.values]


def no_computing():
    return dask.config.set(scheduler=lambda *_, **__: pytest.fail("a Dask array was computed"))


@pytest.fixture(params=["in memory", "lazy"])
def t(request):
    return T.chunk(time=2, lat=3) if request.param == "lazy" else T


def test_axis_takes_names_and_dask_stays_lazy(t):
    with no_computing():
        counts, _ = ogive.histogram(t, 4, (0, 8), weights=AREA, axis=("lon", "lat"))
        joint = ogive.histogram2d(t.lat, t, [1, 4], [(-90, 90), (0, 8)], weights=AREA, axis=["lat", "lon"])[0]
        medians = ogive.median(t, axis="time")
        means = ogive.summarize(t.lat, t, ["mean"], ogive.Even(2, -90, 90), axis=("lat", "lon"))[0]["mean"]
    assert {type(each) for each in (counts, joint, medians, means)} == {type(t.data)}
    assert np.asarray(counts).tolist() == np.asarray(joint)[:, 0].tolist() == EXPECTED
    np.testing.assert_array_equal(medians, T.median("time"))
    np.testing.assert_allclose(means, T.coarsen(lat=2, lon=5).mean()[..., 0], rtol=1e-15)


def test_a_labelled_histogram(t):
    with no_computing():
        found = ogive.xarray.histogram(t, bins=4, range=(0, 8), weights=AREA, axis=["lat", "lon"])
        automatic = ogive.xarray.histogram(t, t.lat, bins=[2, ogive.Even(2, -90, 90, name="half")])
    assert (found.dims, found.values.tolist()) == (("time", "t_bin"), EXPECTED)
    assert found.sel(time=20, t_bin=3) == EXPECTED[1][1]
    assert (found.t_bin_high.values.tolist(), found.t_bin.units) == ([2, 4, 6, 8], "K")
    assert (automatic.dims, automatic.t_bin_low.values.tolist(), automatic.sum()) == (
        ("t_bin", "half"),
        [0.5, 4],
        T.size,
    )


def test_labelled_statistics(t):
    found = ogive.xarray.summarize(t.lat, t, ["max", 0.5], [-90, 0, 90], axis=("lat", "lon"))
    north = T.sel(lat=slice(0, 90))
    np.testing.assert_array_equal(found["max"].sel(lat_bin=45), north.max(("lat", "lon")))
    np.testing.assert_array_equal(found["50%"].sel(lat_bin=45), north.median(("lat", "lon")))
    assert (found["max"].units, found.time.values.tolist()) == ("K", [10, 20, 30])


def test_a_fill_matches_dimensions_and_gives_a_data_array(t):
    h = ogive.Histogram(
        ogive.Category([10, 20, 30], name="time"), ogive.Even(4, 0, 8, name="t", label="air"), name="area"
    )
    found = h.fill(time=t.time, t=t.T, weights=AREA).to_xarray()
    assert (found.name, found.dims, found.values.tolist()) == ("area", ("time", "t"), EXPECTED)
    assert found.variances.values.tolist() == h.variances().tolist()
    assert found.t.attrs == {"long_name": "air", "units": "K"}


def test_bad_input_is_named():
    with pytest.raises(
        ValueError, match=r"^axis: expected dimensions among \('time', 'lat', 'lon'\), found 'x'"
    ):
        ogive.histogram(T, axis="x")
    with pytest.raises(TypeError, match=r"^samples: expected a DataArray"):
        ogive.xarray.histogram(T.values)
    with pytest.raises(ValueError, match=r"^bins: expected a number or edges"):
        ogive.xarray.histogram(T.chunk(), bins="auto")


@pytest.mark.parametrize("axis", ["time", 0])
def test_the_first_dimension_alone_can_be_reduced(axis):
    t = xr.DataArray([[0, 1], [0, 0], [1, 1]], dims=("time", "lat"), name="t")
    counts = ogive.xarray.histogram(t, bins=[0, 1, 2], axis=axis)
    assert (counts.dims, counts.values.tolist()) == (("lat", "t_bin"), [[2, 1], [1, 2]])
    assert ogive.xarray.summarize(t, t, "sum", [0, 2], axis=axis)["sum"].values.tolist() == [[1], [2]]


def test_factors_and_totals_are_matched_with_the_axes_by_name():
    axes = ogive.Category(["a", "b"], name="x"), ogive.Even(2, 0, 2, name="y")
    turned = xr.DataArray([[1, 2], [3, 4]], dims=("y", "x"))
    h = ogive.Histogram.from_values(axes, turned)
    assert h.values().tolist() == [[1, 3], [2, 4]]
    assert (h * xr.DataArray([1, 10], dims="x")).values().tolist() == [[1, 3], [20, 40]]
    h[...] = 2 * turned
    h["a", :] = xr.DataArray([7, 8], dims="y")
    assert h.values().tolist() == [[7, 8], [4, 8]]
    with pytest.raises(ValueError, match=r"^factor: expected dimensions among \('x', 'y'\)"):
        h * xr.DataArray([1, 10], dims="z")
    with pytest.raises(ValueError, match=r"^divisor: expected the labels of 'x'"):
        h / xr.DataArray([1, 10], {"x": ["b", "a"]})


def test_a_dataset_fills_axes_from_its_coordinates_too():
    table = xr.Dataset({"t": (("lat", "lon"), [[0, 1], [1, 1]])}, {"lat": [0, 1]})
    h = ogive.Histogram(ogive.Integer(0, 2, name="lat"), ogive.Integer(0, 2, name="t")).fill(table)
    assert h.values().tolist() == [[1, 1], [0, 2]]


def test_with_out_a_dask_backed_array_is_computed():
    x = xr.DataArray([0.0, 1, 1], dims="time").chunk(2)
    assert ogive.histogram(x, 2, out=np.ones(2, np.int64))[0].tolist() == [2, 3]
    assert ogive.histogram2d(x, x, 2, out=np.zeros((2, 2)))[0].tolist() == [[1, 0], [0, 2]]
    assert ogive.median(x, out=np.zeros(())) == 1
