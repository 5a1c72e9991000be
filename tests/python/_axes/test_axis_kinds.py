"""Integer, circular, growing and category axes."""

import bisect
import collections
import itertools
import math
import pickle
from fractions import Fraction

import astropy.units as u
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from astropy.table import QTable
from hypothesis import example, given
from hypothesis import strategies as st

import ogive
from ogive import Category, Edges, Even, Histogram, Integer, Log, Profile, loc


def bin_on_circle(x, edges):
    if not math.isfinite(x):
        return len(edges)
    exact = [Fraction(edge) for edge in edges]
    return bisect.bisect_right(exact, (Fraction(x) - exact[0]) % (exact[-1] - exact[0]) + exact[0]) - 1


def cells(bins, axis):
    return np.bincount(np.add(bins, 1), minlength=len(axis) + 3).tolist()


@pytest.mark.parametrize(
    "limits",
    [
        (0, 360),
        (-math.pi, math.pi),
        (0.1, 360.1),
        (-1e-12, 1e6),
        (0, 3e-320),
        (1e15, 1e15 + 7),
        (-1e40, 3e41),
    ],
)
def test_circular_axes_wrap_as_fractions_do(place, limits):
    axis, rng = Even(7, *limits, circular=True), np.random.default_rng(0)
    near = (axis.edges + np.arange(-40, 40)[:, None] ** 3 * (limits[1] - limits[0])).ravel()
    floats = np.concatenate(
        [near, *(np.nextafter(near, end) for end in (-np.inf, np.inf)), [np.inf, -1e-20, -5e-324]]
    )
    integers = rng.integers(-(2**63), 2**63, 300) >> rng.integers(0, 63, 300)
    for samples in floats, np.frombuffer(rng.bytes(2400)), integers:
        expected = [bin_on_circle(x, axis.edges.tolist()) for x in samples.tolist()]
        h = Histogram(axis, device=place.device).fill(place.put(samples))
        assert place.get(h.values("all")).tolist() == cells(expected, axis)
        assert axis.index(samples).tolist() == expected


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6), st.floats())
@example(0, 360, -1e-20)
def test_any_sample_wraps_into_its_true_bin(lo, width, x):
    axis = Even(5, round(lo, 9), round(lo, 9) + width, circular=True)
    assert axis.index(x) == bin_on_circle(x, axis.edges.tolist())


def test_times_wrap_in_their_own_unit():
    day = Even(4, np.datetime64("2000-01-01T00"), np.datetime64("2000-01-02T00"), circular=True)
    times = np.array(["1969-12-31T23:59:59", "2026-03-04T06:00", "2026-03-04T05:59", "NaT"], "M8[ns]")
    assert Histogram(day).fill(times).values("all").tolist() == [0, 1, 1, 0, 1, 0, 1]
    assert day.index(times).tolist() == [3, 1, 0, 5]


def test_a_circular_axis_follows_the_unit_of_the_samples():
    h = Histogram(Even(4, 0 * u.deg, 360 * u.deg, circular=True)).fill([-0.1, 7] * u.rad)
    assert h.values().tolist() == [1, 0, 0, 1]
    assert h[loc(-0.1 * u.rad)] == 1


def test_every_axis_has_centers_widths_and_index():
    assert Even(2, 0, 4).centers.tolist() == [1, 3]
    assert Log(2, 1, 10_000).centers.tolist() == [10, 1000]
    assert Edges([0, 1, np.inf]).widths.tolist() == [1, np.inf]
    assert Even(2, 0, 4).index([-1, 0, 2, 4, 5, np.nan]).tolist() == [-1, 0, 1, 1, 2, 3]
    assert Integer(2**62, 2**62 + 3).index(2**62 + 1) == 1
    assert (list(Integer(-1, 2)), list(Integer(0, 4, 2))) == ([-1, 0, 1], [(0, 2), (2, 4)])
    days = Even(2, np.datetime64("2026-01-01"), np.datetime64("2026-01-05"))
    assert days.centers.astype(str).tolist() == ["2026-01-02", "2026-01-04"]
    assert [days.index(time) for time in ("2026-01-03", "2026-01-05", "2026-01-05T01")] == [1, 1, 2]
    assert Category(["b", "a"]).index(["a", "b"]).tolist() == [1, 0]
    with pytest.raises(KeyError, match=r"value: expected one of .* found 'c'"):
        Category(["b", "a"]).index("c")


AXES = [
    Even(4, 0, 1, name="x", label="x [m]"),
    Even(4, 0, 1, grow=True),
    Even(4, 0, 1, circular=True),
    Log(4, 1, 100, name="x"),
    Integer(-2, 2, name="n"),
    Edges([0, 1, 2, 4, 9], circular=True),
    Category(["a", "é", "", "$d$"], True, name="c"),
    Category([9, -1, 4, 5], label="id"),
]


@pytest.mark.parametrize("axis", AXES, ids=repr)
def test_an_axis_survives_repr_pickles_and_slices(axis):
    for again in eval(repr(axis), vars(ogive)), pickle.loads(pickle.dumps(axis)):
        assert (again, repr(again)) == (axis, repr(axis))
    part = Histogram(axis)[1:3].axes[0]
    assert (type(part), part.name, part.label, list(part)) == (
        type(axis),
        axis.name,
        axis.label,
        list(axis)[1:3],
    )
    assert not part.circular
    assert not part.grow
    if not isinstance(axis, Category):
        merged = Histogram(axis).rebin(2).axes[0]
        assert (type(merged), merged.circular, merged.edges.tolist()) == (
            type(axis),
            axis.circular,
            axis.edges[::2].tolist(),
        )


WORDS = ["b", "a long label, past twelve bytes", None, "é", "b", "", "é", "b"]
COLUMNS = {
    "list": list,
    "objects": lambda words: np.array(words, object),
    "unicode": lambda words: np.ma.masked_array(
        [word or "" for word in words], [word is None for word in words], ">U40"
    ),
    "bytes": lambda words: np.ma.masked_array(
        [(word or "").encode() for word in words], [word is None for word in words]
    ),
    "StringDType": lambda words: np.array(words, np.dtypes.StringDType(na_object=None)),
    "pandas": pd.Series,
    "pandas python": lambda words: pd.Series(words, dtype="string[python]"),
    "pandas category": lambda words: pd.Series(words, dtype="category").cat.add_categories("unused"),
    "polars": pl.Series,
    "polars categorical": lambda words: pl.Series(words, dtype=pl.Categorical),
    "polars enum": lambda words: pl.Series(words, dtype=pl.Enum(["unused", *sorted(set(words) - {None})])),
    "arrow": lambda words: pa.array(["cut", *words])[1:],
    "arrow views": lambda words: pa.array(["cut", *words], pa.string_view())[1:],
    "arrow dictionaries": lambda words: pa.chunked_array(
        [
            pa.array(part, pa.large_string()).dictionary_encode(null_encoding="encode")
            for part in (words[:3], [], words[3:])
        ]
    ),
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_a_category_takes_the_strings_of_every_library(device, column):
    grown = Histogram(Category(grow=True), device=device).fill(column(WORDS))
    assert dict(zip(grown.axes[0], grown.values(), strict=True)) == collections.Counter(
        filter(lambda word: word is not None, WORDS)
    )
    assert Histogram(Category(["é", "b"]), device=device).fill(column(WORDS)).values("all").tolist() == [
        0,
        2,
        3,
        2,
        0,
    ]
    assert ogive.histogram(column(WORDS), Category(["é", "b"]), device=device)[0].tolist() == [2, 3]


def test_integer_categories_grow_on_the_device(place):
    ids = np.array([211, -211, 11, 211, 2**40])
    h = Histogram(Category([11], grow=True), device=place.device).fill(place.put(ids))
    assert (h.axes[0].labels, place.get(h.values()).tolist()) == ((11, -211, 211, 2**40), [1, 1, 2, 1])


def test_categories_are_added_by_label_in_any_order(device):
    pieces = [(["a", "b"], [1.0, 2]), (["c", "b"], [4.0, 8]), ([], [])]
    for order in itertools.permutations(pieces):
        total = sum(
            Histogram(Category(labels), device=device).fill(labels, weights=w)
            if labels
            else Histogram(Category())
            for labels, w in order
        )
        assert [total[label] for label in "abc"] == [1, 10, 4]
        means = sum(
            Profile(Category(grow=True), device=device).fill(labels, values=v)
            for labels, v in order
            if labels
        )
        assert [means[label] for label in "abc"] == [1, 5, 4]


def test_an_empty_list_adds_nothing_to_a_category():
    for axis in Category(["a"]), Category([1]), Category(grow=True):
        assert Histogram(axis).fill([]) == Histogram(axis)


def test_growth_never_moves_an_edge_and_survives_saving(tmp_path):
    axis = Even(3, 0.1, 0.4, grow=True)
    first = Histogram(axis).fill([-0.77], weights=0.5)
    first.save(tmp_path / "h.json")
    whole = Histogram(axis).fill([-0.77, 5.55, -9], weights=0.5)
    assert set(axis.edges) < set(first.axes[0].edges) < set(whole.axes[0].edges)
    for again in first, Histogram.load(tmp_path / "h.json"), pickle.loads(pickle.dumps(first)):
        assert again + Histogram(axis).fill([5.55], weights=0.5).fill([-9], weights=0.5) == whole
    assert len(axis) == 3


def test_a_growing_axis_of_times_takes_any_unit():
    h = Histogram(Even(1, np.datetime64("2026-01-01"), np.datetime64("2026-01-02"), grow=True))
    h.fill(pd.Series(pd.to_datetime(["2025-12-31 23:00", "2026-01-02 01:00", None])))
    assert (str(h.axes[0].edges[0]), h.values("all").tolist()) == ("2025-12-31", [0, 1, 0, 1, 0, 0])
    assert (h + Histogram(h.axes[0]).fill(np.array(["2026-01-03"], "M8[D]"))).values().tolist() == [
        1,
        0,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: Even(2, 0, 1, circular=True, grow=True), ValueError, "grow: expected an axis with two ends"),
        (lambda: Even(2, 0, 1, grow=True, closed=True), ValueError, "closed: expected False"),
        (lambda: Even(2, 1e-40, 1, circular=True), ValueError, "range: expected limits"),
        (lambda: Edges([0, np.inf], circular=True), ValueError, "range: expected finite limits"),
        (lambda: Even(2, 0, 1, name=3), TypeError, "name: expected a string"),
        (lambda: Integer(0, 2.5), TypeError, "hi: expected an integer"),
        (lambda: Integer(0, 5, 2), ValueError, "step: expected a positive divisor"),
        (lambda: Integer(0, 2**40), ValueError, "bins: expected 1 to"),
        (lambda: Category("abc"), TypeError, "labels: expected a list"),
        (lambda: Category([1, "a"]), TypeError, "labels: expected only strings"),
        (lambda: Category([1, 1]), ValueError, "labels: expected each at most once"),
        (lambda: Histogram(Category([1], name="id")).fill(["a"]), TypeError, "id: expected integers"),
        (lambda: Histogram(Category(["a"])).fill([1]), TypeError, "samples: expected strings"),
        (
            lambda: Histogram(Category(["a"])).fill(["a", 1]),
            TypeError,
            "samples: expected strings or None, found 1",
        ),
        (lambda: Histogram(Category([1])).fill([1.0]), TypeError, "samples: expected integers or strings"),
        (
            lambda: Histogram(Category([1])) + Histogram(Category(["a"])),
            TypeError,
            "other: expected labels that are integers",
        ),
        (
            lambda: Histogram(Category([0])) + Histogram(Integer(0, 1)),
            ValueError,
            "other: expected axis 0 to be a category",
        ),
        (
            lambda: Histogram(Integer(0, 1, name="a")) + Histogram(Integer(0, 1, name="b")),
            ValueError,
            "other: .* named 'a'",
        ),
        (
            lambda: Histogram(Even(1, 0, 1, grow=True)) + Histogram(Even(1, 0, 2, grow=True)),
            ValueError,
            "other: .* same edges",
        ),
        (
            lambda: Histogram(Integer(0, 1, name="a"), Integer(0, 1, name="a")),
            ValueError,
            "axes: expected names that differ",
        ),
        (
            lambda: Histogram(Even(1, 0 * u.m, 1 * u.m, grow=True)).fill([1] * u.km),
            ValueError,
            "samples: .* since it grows",
        ),
        (
            lambda: ogive.histogram([1], Even(1, 0, 1, grow=True)),
            ValueError,
            "bins: expected an axis that does not grow",
        ),
    ],
)
def test_bad_input_is_named(call, kind, message):
    with pytest.raises(kind, match=f"^{message}"):
        call()


@pytest.mark.parametrize("labels", [["a"], [1]])
def test_a_pandas_categorical_of_nulls_adds_nothing(labels):
    h = Histogram(Category(labels, grow=True)).fill(pd.Categorical([None, None]))
    assert (h.sum("all"), h.axes[0].labels) == (0, tuple(labels))


def test_a_category_has_no_quantiles():
    with pytest.raises(ValueError, match=r"^axis: expected one whose bins have an order"):
        Histogram(Category(["a"])).fill(["a"]).quantile(0.5)


def test_the_axes_give_their_names_and_broadcast_against_the_values():
    axes = Histogram(Edges([0, 1, 4], name="x"), Even(3, 0, 6)).axes
    assert axes.name == ("x", "")
    assert [each.tolist() for each in axes.centers] == [[[0.5], [2.5]], [[1, 3, 5]]]
    assert math.prod(axes.widths).tolist() == [[2, 2, 2], [6, 6, 6]]


def test_the_intervals_of_pandas_cut_are_labels():
    h = Histogram(Category(grow=True)).fill(pd.cut([1, 3, 3], [0, 2, 4]))
    assert (h.axes[0].labels, h.values().tolist()) == (("(0, 2]", "(2, 4]"), [1, 2])


def test_an_astropy_table_fills_by_name_with_its_units():
    table = QTable({"unused": [0, 0], "x": [500, 1500] * u.m})
    assert Histogram(Even(2, 0 * u.km, 2 * u.km, name="x")).fill(table).values().tolist() == [1, 1]
