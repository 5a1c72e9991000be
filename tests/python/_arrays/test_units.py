"""Quantities of astropy, unyt and pint. The oracle is the same call on numbers converted by hand."""

import collections
import copy
import functools
import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive

astropy = pytest.importorskip("astropy.units")
table = pytest.importorskip("astropy.table")
unyt = pytest.importorskip("unyt")
pint = pytest.importorskip("pint")
xr = pytest.importorskip("xarray")

X = np.array([100.0, 600, 700, 1500, 2500, 1000])
T = np.array([30.0, 90, 100, 10, 170, 60])
W = np.array([1.0, 2, 4, 8, 16, 32])
XT = np.column_stack([X, T])
EDGES = np.array([0.0, 1000, 2000, 3000])


@functools.cache
def registry():
    return pint.UnitRegistry()


QUANTITIES = {
    "astropy": lambda values, unit: astropy.Quantity(values, unit.replace("degC", "deg_C")),
    "unyt": lambda values, unit: np.asarray(values, float) * unyt.Unit(unit),
    "pint": lambda values, unit: registry().Quantity(np.asarray(values, float)[()], unit),
}


@pytest.fixture(params=QUANTITIES)
def q(request):
    return QUANTITIES[request.param]


def filled(axes, *samples, **options):
    return ogive.Histogram(*axes).fill(*samples, **options).values("all")


#: By the name of an argument, calls that make the samples with `m` and that argument with `o`, from metres.
CALLS = [
    ("bins", lambda m, o: ogive.histogram(m(X), o(EDGES), density=True)),
    ("bins", lambda m, o: ogive.histogram(m(X), [o(edge) for edge in EDGES])),
    ("bins", lambda m, o: ogive.histogram(m(X), ogive.Even(3, o(0), o(3000)))),
    ("bins", lambda m, o: ogive.histogram(m(X), ogive.Log(2, o(10), o(1000)))),
    ("range", lambda m, o: ogive.histogram(m(X), 3, (o(0), 3000))),
    ("range", lambda m, o: ogive.histogram_bin_edges(m(X), "sqrt", o([0, 3000]))),
    ("a", lambda m, o: ogive.histogram([m(X), o(X)], EDGES, axis=1)),
    ("a", lambda m, o: ogive.histogram((m(500), o(1500)), EDGES)),
    ("a", lambda m, o: ogive.histogram(collections.deque([m(500), o(1500)]), EDGES)),
    ("weights", lambda m, o: ogive.histogram([0, 1], 2, weights=[m(500), o(1500)])),
    (r"bins\[0\]", lambda m, o: ogive.histogram2d(m(X), m(X), o(EDGES))),
    (r"bins\[1\]", lambda m, o: ogive.histogram2d(T, m(X), [2, o(EDGES)])),
    (r"bins\[0\]", lambda m, o: ogive.histogramdd([m(X), m(X)], ogive.Edges(o(EDGES)))),
    ("bins", lambda m, o: ogive.histogramdd(m(XT), ogive.Edges(o(EDGES)))),
    (r"range\[0\]", lambda m, o: ogive.histogramdd(m(XT), 2, o([[0, 3000], [0, 250]]))),
    (r"range\[1\]", lambda m, o: ogive.histogramdd([T, m(X)], 2, [None, (o(0), o(3000))])),
    ("bins", lambda m, o: ogive.digitize(m(X), o(EDGES))),
    ("prepend", lambda m, o: ogive.diff(m(X), prepend=o(500))),
    ("append", lambda m, o: ogive.diff(m(X), append=[o(500), 3])),
    ("x", lambda m, o: ogive.adjacent_difference([m(1), o(500)])),
    ("points", lambda m, o: ogive.kde(m(X), o([500]))),
    ("points", lambda m, o: ogive.kde(m(XT), [[m(500), o(125)]])),
    ("bandwidth", lambda m, o: ogive.kde(m(X), bandwidth=o(250))),
    ("bandwidth", lambda m, o: ogive.kde_bandwidth(m(XT), [o(250), 40])),
    ("bandwidth", lambda m, o: ogive.kde_bandwidth(m(XT), o([[500, 0], [0, 250]]) ** 2)),
    ("bounds", lambda m, o: ogive.kde(m(X), bounds=(None, o(3000)))),
    ("bounds", lambda m, o: ogive.kde_grid(m(XT), 3, bounds=[o([0, 3000]), None])),
    ("range", lambda m, o: ogive.kde_grid(m(X), 4, range=o([0, 3000]))),
    ("points", lambda m, o: ogive.gaussian_kde(m(X))(o([500]))),
    ("points", lambda m, o: ogive.gaussian_kde([T, m(X)]).logpdf([50, o(500)])),
    ("points", lambda m, o: ogive.gaussian_kde([T, m(X)]).marginal(-1).pdf(o(500))),
    ("points", lambda m, o: pickle.loads(pickle.dumps(ogive.gaussian_kde(m(X))))(o([500]))),
    ("high", lambda m, o: ogive.gaussian_kde(m(X)).integrate_box_1d(0, o(500))),
    ("low_bounds", lambda m, o: ogive.gaussian_kde(m(X)).integrate_box(o([500]), [900])),
    ("mean", lambda m, o: ogive.gaussian_kde(m(X)).integrate_gaussian(o(500), 1e4)),
    ("cov", lambda m, o: ogive.gaussian_kde(m(X)).integrate_gaussian(500, o(250) ** 2)),
    ("hi", lambda m, o: ogive.Even(3, m(0), o(3000)).edges),
    ("hi", lambda m, o: ogive.Log(2, m(10), o(1000)).edges),
    ("edges", lambda m, o: ogive.Edges([m(0), o(1000)]).edges),
    ("samples", lambda m, o: filled([ogive.Edges(o(EDGES))], m(X))),
    ("samples", lambda m, o: ogive.Histogram(ogive.Edges(EDGES)).fill(m(X)).fill(o(X)).values()),
    (r"samples\[1\]", lambda m, o: filled([ogive.Even(2, 0, 200), ogive.Edges(m(EDGES))], T, o(X))),
]


def plain(values):
    return np.array(values, float)[()]


def assert_same(found, expected):
    if isinstance(expected, list | tuple):
        for ours, theirs in zip(found, expected, strict=True):
            assert_same(ours, theirs)
    else:
        assert type(found) is type(expected)
        assert_allclose(found, expected, rtol=1e-14)


@pytest.mark.parametrize(("name", "call"), CALLS)
def test_an_argument_is_converted_to_the_samples_unit_or_refused_by_name(q, name, call):
    expected = call(plain, plain)
    metres = functools.partial(q, unit="m")
    assert_same(call(metres, metres), expected)
    assert_same(call(metres, plain), expected)
    assert_same(call(metres, lambda values: q(plain(values) / 1000, "km")), expected)
    with pytest.raises(ValueError, match=f"^{name}: expected a unit that converts to"):
        call(metres, functools.partial(q, unit="s"))


def test_a_whole_ratio_rounds_once(q):
    """700 * 0.001 is above 0.7, which would put that sample in the first bin."""
    counts, edges = ogive.histogram(q([0.7], "km"), q([0, 700, 900], "m"))
    assert (counts.tolist(), edges.tolist()) == ([0, 1], [0, 0.7, 0.9])


def test_a_temperature_has_an_offset_as_a_position_but_not_as_a_width(q):
    kelvin = T + 273.15
    expected = ogive.kde(T, [50], bandwidth=20, bounds=(0, None))
    found = ogive.kde(q(T, "degC"), q([323.15], "K"), bandwidth=q(20, "K"), bounds=(q(273.15, "K"), None))
    assert_allclose(found, expected, rtol=1e-12)
    found = ogive.kde(q(kelvin, "K"), q([50], "degC"), bandwidth=q(20, "degC"), bounds=(q(0, "degC"), None))
    assert_allclose(found, expected, rtol=1e-12)
    assert_allclose(ogive.kde_bandwidth(q(T, "degC"), q([[400]], "K**2")), [[400]])


def test_a_width_in_fahrenheit_or_magnitudes():
    for name in ("unyt", "pint"):
        q = QUANTITIES[name]
        for unit in ("degF", "delta_degF"):
            assert_allclose(ogive.kde_bandwidth(q(T, "degC"), q(9, unit)), [[25]])
    with pytest.raises(ValueError, match=r"^bandwidth: expected a unit that converts to decibel"):
        ogive.kde(q(T, "dB"), bandwidth=q(1, "octave"))
    assert_allclose(ogive.kde_bandwidth(T * astropy.ABmag, 500 * astropy.mmag), [[0.25]])


def test_a_logarithmic_unit_converts_unless_it_reverses_the_order():
    assert ogive.histogram(X * astropy.m, [2.5, 3.1, 4] * astropy.dex(astropy.m))[0].tolist() == [3, 2]
    with pytest.raises(ValueError, match=r"^bounds: expected a unit that converts to Jy, found mag\(AB\)"):
        ogive.kde(X * astropy.Jy, bounds=(20 * astropy.ABmag, None))


def test_plain_samples_take_the_unit_of_the_other_arguments_if_those_agree(q):
    assert_same(ogive.histogram(X, q(EDGES, "km")), np.histogram(X, EDGES))
    assert_same(ogive.kde(X, q([9], "km"), bandwidth=q(200, "km")), ogive.kde(X, [9], bandwidth=200))
    with pytest.raises(ValueError, match=r"^bandwidth: expected k\w+, as points has, since the samples"):
        ogive.kde(X, q([9], "km"), bandwidth=q(200, "m"))


def test_a_quantity_is_not_taken_for_ticks(q):
    with pytest.raises(TypeError, match=r"^bandwidth: expected NumPy's times or durations"):
        ogive.kde(X.astype("M8[s]"), bandwidth=q(2, "min"))
    with pytest.raises(TypeError, match=r"^prepend: expected NumPy's times or durations"):
        ogive.diff(X.astype("m8[s]"), prepend=q(2, "min"))


def test_each_coordinate_has_its_own_unit(q):
    ours, oracle = ogive.gaussian_kde([q(X, "m"), q(T, "s")]), ogive.gaussian_kde([X, T])
    assert_same(ours([q([0.5], "km"), q([1], "min")]), oracle([500, 60]))
    assert_same(ours([500, 60]), oracle([500, 60]))
    assert_same(ours.integrate_kde(ours), oracle.integrate_kde(oracle))
    with pytest.raises(ValueError, match=r"^points: expected a list with an entry for each coordinate"):
        ours(q([500, 60], "m"))
    with pytest.raises(ValueError, match=r"^other: expected a dataset in s\w*, found one in min"):
        ours.integrate_kde(ogive.gaussian_kde([q(X, "m"), q(T, "min")]))


def test_pure_numbers_may_be_percentages_and_have_no_other_unit(q):
    h = ogive.Histogram(ogive.Edges(EDGES)).fill(X)
    assert h.quantile(q(50, "%")) == h.quantile(0.5)
    assert ogive.gaussian_kde(X, q(50, "%")).factor == 0.5
    for name, call in {
        "q": h.quantile,
        "bins": lambda value: ogive.histogram(q(X, "m"), value),
        "bw_method": lambda value: ogive.gaussian_kde(q(X, "m"), value),
        "tolerance": lambda value: ogive.kde(X, tolerance=value),
        "minlength": lambda value: ogive.bincount([1], minlength=value),
    }.items():
        with pytest.raises(ValueError, match=f"^{name}: expected numbers with no unit, found m"):
            call(q(1, "m"))


@pytest.mark.parametrize("q", [QUANTITIES["astropy"], QUANTITIES["unyt"]])
def test_out_must_have_the_unit_of_the_result(q):
    for call, expected in [
        (lambda out: ogive.histogram(X, EDGES, weights=q(W, "kg"), out=out)[0], [7, 40, 16]),
        (lambda out: ogive.bincount([0, 2], q([1, 2], "kg"), out=out), [1, 0, 2]),
        (lambda out: ogive.adjacent_difference(q([1, 2, 4], "kg"), out=out), [1, 1, 2]),
    ]:
        out = q(np.zeros(3), "kg")
        assert call(out) is out
        assert np.asarray(out).tolist() == expected
        with pytest.raises(ValueError, match=r"^out: expected the unit of \w+, kg, found g"):
            call(q(np.zeros(3), "g"))
    ogive.checks.writable(out=out)
    assert ogive.core.view(out).address == out.ctypes.data


def test_between_libraries_only_equal_units_are_taken():
    for ours in QUANTITIES.values():
        for theirs in set(QUANTITIES.values()) - {ours}:
            assert_same(ogive.histogram(ours(X, "m"), theirs(EDGES, "m")), np.histogram(X, EDGES))
            with pytest.raises(ValueError, match=r"^bins: expected a unit that converts to m"):
                ogive.histogram(ours(X, "m"), theirs(EDGES, "km"))


def test_a_unit_is_found_inside_other_wrappers(q):
    expected, edges = np.histogram(X, EDGES), q(EDGES / 1000, "km")
    for x in (xr.DataArray(q(X, "m")), xr.DataArray(X, attrs={"units": "m"})):
        assert_same(ogive.histogram(x, edges), expected)
    edges = EDGES / 1000 * astropy.km
    for x in (table.Column(X, unit="m"), np.ma.array(X * astropy.m)):
        assert_same(ogive.histogram(x, edges), expected)
    limits = table.Column([[0, 3.0], [0, 0.25]], unit="km")
    assert_same(ogive.histogramdd(XT * astropy.m, 2, limits), np.histogramdd(XT, 2, [[0, 3000], [0, 250]]))


def test_the_units_attributes_of_files_must_match(tmp_path):
    netcdf, h5py = pytest.importorskip("netCDF4"), pytest.importorskip("h5py")
    with netcdf.Dataset(tmp_path / "x.nc", "w") as file:
        file.createDimension("n", len(X))
        file.createVariable("x", "f8", ("n",))[:] = X
        file["x"].units = "m"
    for opened in (netcdf.Dataset, h5py.File):
        with opened(tmp_path / "x.nc") as file:
            edges = xr.DataArray(EDGES, attrs={"units": "m"})
            assert_same(ogive.histogram(file["x"], edges), np.histogram(X, EDGES))
            with pytest.raises(ValueError, match=r"^bins: expected a unit that converts to m, found km"):
                ogive.histogram(file["x"], edges.assign_attrs(units="km"))


def test_a_unit_from_a_file_is_not_run_as_python(monkeypatch):
    parsed = []
    monkeypatch.setattr(unyt.unit_object, "parse_unyt_expr", parsed.append)
    with pytest.raises(ValueError, match=r"^bins: expected a unit that converts to m\.__class__"):
        ogive.histogram(xr.DataArray(X, attrs={"units": "m.__class__"}), EDGES * unyt.km)
    assert parsed == []


def through_json(h):
    return ogive.Histogram._from_uhi_(json.loads(json.dumps(h._to_uhi_(), default=np.ndarray.tolist)))


@pytest.mark.parametrize(
    "derive",
    [
        lambda h: h,
        copy.deepcopy,
        lambda h: pickle.loads(pickle.dumps(h)),
        through_json,
        lambda h: h.project(0),
        lambda h: h[:3],
        lambda h: h.rebin(2),
        lambda h: ogive.Histogram(ogive.Even(4, 0, 4000)) + h,
    ],
)
def test_a_histogram_keeps_the_units_of_its_first_fill(q, derive):
    axis = ogive.Even(4, 0, 4000)
    h = derive(ogive.Histogram(axis).fill(q(X, "m"), weights=q(W, "kg")))
    once = h.values()
    assert_array_equal(h.fill(q(X / 1000, "km"), weights=q(W, "kg")).values(), 2 * once)
    same_bins = functools.partial(ogive.Histogram, ogive.Edges(h.axes[0].edges, closed=h.axes[0].closed))
    for message, call in {
        "samples: expected a unit that converts to the axis's m": lambda: h.fill(q(X, "s")),
        "weights: expected the unit of earlier weights, k": lambda: h.fill(X, weights=q(W, "g")),
        "other: expected axis 0 in m": lambda: h.__iadd__(same_bins().fill(q(X, "km"))),
        "other: expected weights in k": lambda: h + same_bins().fill(X, weights=q(W, "g")),
    }.items():
        with pytest.raises(ValueError, match=f"^{message}"):
            call()
    assert_array_equal(h.values(), 2 * once)
    assert ogive.Histogram(axis).fill(q([5], "s")).sum() == 1  # the caller's axis still has no unit


def test_units_show_in_equality_and_in_the_repr(q):
    def histogram(x, weights):
        return ogive.Histogram(ogive.Edges(EDGES)).fill(x, weights=weights)

    h = histogram(q(X, "m"), q(W, "g"))
    assert h == histogram(X, W)
    assert h != histogram(q(X, "km"), W)
    assert h != histogram(X, q(W, "kg"))
    assert repr(h).replace("meter", "m").replace("in gram", "in g").endswith("; axis 0 in m; weights in g")


def test_a_failed_fill_or_sum_sets_no_unit(q):
    h = ogive.Histogram(ogive.Edges(EDGES))
    with pytest.raises(ValueError, match=r"^weights: expected the shape"):
        h.fill(q(X, "s"), weights=W[1:])
    with pytest.raises(ValueError, match=r"^other"):
        h += ogive.Histogram(ogive.Edges(q([0, 1], "s")))
    assert h.fill(q(X, "m")).sum() == len(X)


def test_a_stored_unit_loses_nothing():
    third = astropy.Unit(astropy.m / 3)
    for unit, metres in ((third, 1 / 3), (astropy.imperial.ft, 0.3048)):
        axis = pickle.loads(pickle.dumps(ogive.Edges([0, 1] * unit)))
        assert_allclose(ogive.histogram(X * astropy.m, axis)[1], [0, metres], rtol=1e-15)


@pytest.mark.parametrize("q", [QUANTITIES["astropy"], QUANTITIES["unyt"]])
def test_dask_chunks_and_arguments_may_be_quantities(q):
    da = pytest.importorskip("dask.array")
    x, edges = da.from_array(q(X, "m"), 4), q(EDGES / 1000, "km")
    assert_same(da.compute(*ogive.histogram(x, edges)), np.histogram(X, EDGES))
    assert_same(ogive.diff(x, prepend=q(0.5, "km")).compute(), np.diff(X, prepend=500))
    found = ogive.kde(x, da.from_array(edges, 2), bandwidth=q(0.25, "km")).compute()
    assert_allclose(found, ogive.kde(X, EDGES, bandwidth=250), rtol=1e-12)
    other = da.from_array(X / 1000, 4).map_blocks(q, "km", meta=q([], "m"))
    assert_same(da.compute(*ogive.histogram(other, edges)), np.histogram(X, EDGES))
    undeclared = da.from_array(X, 4).map_blocks(q, "m", meta=np.empty(0))
    with pytest.raises(ValueError, match=r"^a: expected numbers with no unit, found m"):
        ogive.histogram(undeclared, edges)[0].compute()
