import numpy as np
import pytest
import scipy.stats

import ogive

RNG = np.random.default_rng(0)
POINTS, V = RNG.normal(size=(400, 3)), RNG.normal(size=(2, 400))
STATISTICS = ["mean", "std", "median", "count", "sum", "min", "max", np.mean, np.ptp, len]


def assert_as_scipy(name, *arguments, **options):
    found, expected = (
        getattr(ogive, name)(*arguments, **options),
        getattr(scipy.stats, name)(*arguments, **options),
    )
    assert found._fields == expected._fields
    np.testing.assert_allclose(found.statistic, expected.statistic, 1e-12, 1e-15, strict=True)
    np.testing.assert_equal(found[1:], expected[1:])


@pytest.mark.parametrize("statistic", STATISTICS)
def test_results_are_scipys(statistic):
    x, y, _ = POINTS.T
    assert_as_scipy("binned_statistic", x, V[0], statistic, 30)
    assert_as_scipy(
        "binned_statistic", x.astype("f4").tolist(), V.round().astype(int), statistic, [-1, 0, 0.5]
    )
    assert_as_scipy("binned_statistic_2d", x, y, V, statistic, (3, 4), [(-1, 1), (0, 2)], True)
    assert_as_scipy("binned_statistic_2d", x, y, V[0], statistic, [-1, 0, 1, 2])
    assert_as_scipy("binned_statistic_dd", POINTS, list(V), statistic, 3)
    assert_as_scipy("binned_statistic_dd", POINTS.astype("f4"), V[0], statistic, 3, [(-1, 1.1)] * 3)


@pytest.mark.parametrize("statistic", ["sum", "mean", "std"])
def test_complex_values(statistic):
    assert_as_scipy("binned_statistic", POINTS[:, 0], V[0] + 1j * V[1], statistic, 4)


@pytest.mark.parametrize("expand", [False, True])
def test_an_earlier_result_gives_the_bins(expand):
    earlier = ogive.binned_statistic_dd(POINTS, None, "count", 3, expand_binnumbers=expand)
    found = ogive.binned_statistic_dd(POINTS, V, "max", 99, binned_statistic_result=earlier)
    np.testing.assert_equal(tuple(found), tuple(ogive.binned_statistic_dd(POINTS, V, "max", 3)))


def test_the_last_edge_is_sharp_and_nan_is_beyond_it():
    found = ogive.binned_statistic([1 - 1e-9, 1, 1 + 1e-9, np.nan], [1, 10, 100, 1000], "sum", 2, (0, 1))
    assert (found.statistic.tolist(), found.binnumber.tolist()) == ([0, 11], [2, 2, 3, 3])


@pytest.mark.parametrize("statistic", ["max", "std", np.ptp])
def test_results_are_in_the_library_of_the_samples(place, statistic):
    x, y, v = (place.put(array) for array in (*POINTS.T[:2], V[0]))
    found = ogive.binned_statistic_2d(x, y, v, statistic, 5, expand_binnumbers=True, device=place.device)
    assert {type(array) for array in found} == {type(x)}
    expected = ogive.binned_statistic_2d(*POINTS.T[:2], V[0], statistic, 5, expand_binnumbers=True)
    np.testing.assert_equal([place.get(array) for array in found], list(expected))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"statistic": "mode"}, "statistic: expected a function or one of"),
        ({"values": V[0, 1:]}, "values: expected one for each of 400 samples"),
        ({"bins": [2, 1, 3]}, "bins: "),
        ({"range": (2, 1)}, "range: "),
        ({"x": np.ma.masked_less(POINTS[:, 0], 0)}, "x: expected no masked or null samples"),
    ],
)
def test_bad_input_is_refused_by_name(options, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        ogive.binned_statistic(**{"x": POINTS[:, 0], "values": V[0], **options})
