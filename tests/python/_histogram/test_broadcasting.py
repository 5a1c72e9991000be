"""Fills by name, arrays that broadcast, and jagged arrays."""

import concurrent.futures
import tracemalloc

import astropy.units as u
import awkward as ak
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ogive
from ogive import Category, Even, Histogram, Integer, Profile

RNG = np.random.default_rng(0)


def new(device=None):
    return Histogram(Even(3, 0, 3, name="pt"), Category(grow=True, name="sample"), device=device)


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table, ak.Array])
def test_names_choose_the_columns(table):
    columns = {"run": [7, 7, 8], "sample": ["a", "b", "a"], "pt": [0.5, 1.5, 2.5]}
    expected = new().fill(columns["pt"], columns["sample"])
    assert expected.values().tolist() == [[1, 0], [0, 1], [1, 0]]
    assert new().fill(table(columns)) == expected
    assert new().fill(sample=columns["sample"], pt=columns["pt"]) == expected
    assert new().fill(columns["pt"], sample=columns["sample"]) == expected


def test_scalars_broadcast(place):
    h = new(place.device).fill(pt=place.put([0.5, 0.5]), sample="a").fill(2, "b", weights=place.put([1.5, 2]))
    assert place.get(h.values()).tolist() == [[2, 0], [0, 0], [0, 3.5]]


@pytest.mark.parametrize("order", "CF")
def test_variations_of_a_weight_are_one_fill(place, order):
    x, weights = RNG.normal(size=3000), np.asarray(RNG.integers(-9, 99, (3000, 100)) / 8, order=order)
    h = Histogram(Even(6, -2, 2), Integer(0, 100), device=place.device)
    h.fill(place.put(x[:, None]), np.arange(100), weights=place.put(weights))
    for power, found in (1, h.values()), (2, h.variances()):
        expected = [np.histogram(x, 6, (-2, 2), weights=each**power)[0] for each in weights.T]
        assert place.get(found).T.tolist() == np.array(expected).tolist()


JETS = ak.Array([[0.5, 1.5], [], [2.5, None], None, [0.5]])


@pytest.mark.parametrize("column", [list, np.array, ak.Array, pd.Series, pl.Series, pa.array])
def test_jagged_samples_take_what_each_event_has(column):
    h = new().fill(
        pt=JETS,
        sample=column(list("aabbc")),
        weights=column([1.0, 2, 4, 8, 16]),
        where=column([True] * 4 + [False]),
    )
    assert (list(h.axes[1]), h.values().T.tolist(), h.sum("all")) == (["a", "b"], [[1, 1, 0], [0, 0, 4]], 6)


def test_jagged_weights_masks_and_values():
    assert new().fill(JETS, "a", weights=2 * JETS, where=JETS > 1).values().ravel().tolist() == [0, 3, 5]
    assert Profile(Integer(0, 5)).fill(np.arange(5), values=JETS).statistic("sum").tolist() == [
        2,
        0,
        2.5,
        0,
        0.5,
    ]
    assert "weights in s" in repr(Histogram(Even(1, 0, 3)).fill(JETS, weights=np.ones(5) * u.s))
    assert Histogram(Even(1, 0, 3)).fill(ak.Array([[1, 1], [2, 2]]), weights=[1, 10]).sum() == 22


FIELD, AREA = RNG.integers(0, 9, (4, 6, 5)).astype(float), RNG.integers(1, 9, (6, 1)) / 4
WHOLE_AREA = np.broadcast_to(AREA, FIELD.shape)


def test_area_weights_broadcast(place):
    found, _ = place.call(ogive.histogram, FIELD, 3, (0, 9), weights=AREA, axis=(1, 2))
    assert found.tolist() == [
        np.histogram(x, 3, (0, 9), weights=w)[0].tolist() for x, w in zip(FIELD, WHOLE_AREA, strict=True)
    ]


@pytest.mark.parametrize("lazy", [False, True])
def test_joint_histograms_take_an_axis(lazy):
    x, y = da.from_array(FIELD, 3) if lazy else FIELD, np.arange(6.0)[:, None]
    found = ogive.histogram2d(x, y, (3, 2), weights=AREA, axis=(1, 2))[0]
    flat_y = np.broadcast_to(y, (6, 5)).ravel()
    expected = [
        np.histogram2d(each.ravel(), flat_y, (3, 2), [(0, 8), (0, 5)], weights=WHOLE_AREA[0].ravel())[0]
        for each in FIELD
    ]
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(
        ogive.histogramdd([y, x], (2, 3), weights=AREA, axis=(1, 2))[0], np.swapaxes(expected, 1, 2)
    )


@pytest.mark.parametrize("lazy", [False, True])
def test_zonal_means_broadcast_the_coordinate_too(lazy):
    field = da.from_array(FIELD, 3) if lazy else FIELD
    found, _ = ogive.summarize(
        [np.arange(6)[:, None]], field, ["mean"], [Integer(0, 6, 3)], weights=AREA, axis=(1, 2)
    )
    halves = [np.average(FIELD[:, part], (1, 2), WHOLE_AREA[:, part]) for part in (slice(3), slice(3, 6))]
    np.testing.assert_allclose(found["mean"], np.transpose(halves), rtol=1e-15)


def test_statistics_by_category():
    table = pd.DataFrame({"kind": ["a", "b", "a", None], "x": [0, 0, 1, 0], "v": [1.0, 2, 5, 9]})
    assert ogive.summarize(table.kind, table.v, ["median"], Category(["b", "a"]))[0]["median"].tolist() == [
        2,
        3,
    ]
    assert ogive.histogramdd(table[["kind", "x"]], [Category(["b", "a"]), 2])[0].tolist() == [[1, 0], [1, 1]]


def test_broadcast_weights_are_not_copied():
    field = np.zeros((1000, 2000), np.float32)
    tracemalloc.start()
    ogive.histogram(field, 3, (0, 1), weights=np.ones((1000, 1)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < field.nbytes / 10


def test_threads_may_grow_and_read_one_histogram():
    h = Histogram(Integer(0, 1, grow=True), Category(grow=True))

    def work(n):
        h.fill([n, -n], str(n % 7))
        return Histogram.from_uhi(h).sum() % 2, h[sum, :].sum() % 2

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(60))) == {(0, 0)}
    assert (h.shape, h.sum()) == ((119, 7), 120)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"pt": [1]}, TypeError, "sample: expected samples for every axis"),
        (
            {"pt": 1, "sample": "a", "eta": 1},
            TypeError,
            r"eta: expected the name of an axis \('pt', 'sample'\)",
        ),
        ({"pt": 1, "sample": "a", "weight": 1}, TypeError, "weight: .* the argument is weights="),
        ({"pt": [1, 2], "sample": list("abc")}, ValueError, r"sample: expected the shape of pt, \(2,\)"),
        ({"pt": [1, 2], "sample": "a", "weights": [[1], [2]]}, ValueError, "weights: expected the shape"),
        (
            {"pt": JETS, "sample": "a", "weights": [1, 2]},
            ValueError,
            "pt: expected arrays that broadcast .* in weights",
        ),
        ({"pt": [1], "sample": "a", "weights": [1j]}, TypeError, "weights: "),
    ],
)
def test_a_bad_fill_is_named_and_adds_no_bins(arguments, kind, message):
    h = new()
    with pytest.raises(kind, match=f"^{message}"):
        h.fill(**arguments)
    assert h == new()
