"""UHI's indexing, by its own suite and beside boost-histogram, and arithmetic."""

import types

import astropy.units as u
import boost_histogram as bh
import numpy as np
import pytest
import uhi.testing.indexing as suite
from hypothesis import given
from hypothesis import strategies as st

import ogive
from ogive import Category, Even, Histogram, Integer, Profile, loc, rebin


class FromRecord:
    @classmethod
    def make_histogram(cls):
        return Histogram.from_uhi(cls.get_uhi())


class TestUhi1D(FromRecord, suite.Indexing1D):
    pass


class TestUhi2D(FromRecord, suite.Indexing2D):
    pass


class TestUhi3D(FromRecord, suite.Indexing3D):
    pass


class TestOwnTags(FromRecord, suite.Indexing1D):
    tag = types.SimpleNamespace(loc=loc, rebin=rebin, underflow=ogive.underflow, overflow=ogive.overflow)


CUTS = st.one_of(
    st.integers(-6, 5),
    st.sampled_from([bh.underflow, bh.overflow, bh.loc(2.5), sum]),
    st.builds(
        slice,
        st.sampled_from([None, 1, bh.loc(2.2)]),
        st.sampled_from([None, 4, -1, len]),
        st.sampled_from([None, sum, bh.rebin(2)]),
    ),
)


@given(CUTS, CUTS)
def test_any_two_cuts_give_the_cells_of_boost_histogram(first, second):
    rng = np.random.default_rng(0)
    theirs = bh.Histogram(bh.axis.Regular(6, 0, 6), bh.axis.Variable(range(7)), storage=bh.storage.Weight())
    theirs.fill(*rng.uniform(-1, 7, (2, 300)), weight=rng.integers(1, 9, 300))
    found, expected = Histogram.from_uhi(theirs)[first, second], theirs[first, second]
    assert found == (Histogram.from_uhi(expected) if isinstance(found, Histogram) else expected.value)


@pytest.fixture
def h(device):
    made = Histogram(
        Category(["data", "signal", "top"], name="sample"), Even(4, 0, 4, name="mass"), device=device
    )
    return made.fill(["data"] * 5 + ["signal", "top", "other"], [0, 1, 4, 9, np.nan, 1, 2, 2])


def test_names_labels_and_short_forms(h):
    assert h[{"sample": "data"}].values("all").tolist() == [0, 1, 1, 0, 1, 1, 1]
    assert h["data", 1j:4j:2j].values("all").tolist() == [1, 1, 2, 1]
    assert h[["top", "signal"], sum].values("all").tolist() == [0, 1, 1, 0, 0]
    assert [h["data", cut] for cut in (sum, np.s_[0::sum], np.s_[0:len:sum])] == [5, 4, 3]
    assert h[..., loc(2)].values(True).tolist() == [0, 0, 0, 1, 1]
    assert h.project("mass") == h[sum, :] == h.project(1)
    assert h.axes["mass"] is h.axes[1]
    assert h.overflow("sample") == 1


def test_loc_of_the_last_edge_ends_a_slice_after_the_last_bin():
    for axis in Even(4, 0, 360), Even(4, 0, 360, circular=True):
        assert Histogram(axis)[loc(180) : loc(360)].shape == (2,)


def test_assigning_a_histogram_keeps_its_variances_and_flow_bins(h):
    before = h.copy()
    h[{"sample": "data"}] *= 3
    assert h["data", :] == 3 * before["data", :]
    assert h["signal":, :][0, :] == before["signal", :]
    h["top", 1:3] = [2.5, -4]
    assert h["top", :].variances().tolist() == [0, 2.5, 4, 0]


def test_an_assigned_histogram_is_matched_by_label_and_must_have_the_same_bins():
    h = Histogram(Category(["a", "b"]), Even(2, 0 * u.km, 2 * u.km, name="x"))
    h[...] = Histogram(Category(["b", "a"]), Even(2, 0, 2)).fill(["a", "a", "b"], 0)
    for labels, axis, message in (
        ("ac", Even(2, 0, 2), "the bins that it replaces"),
        ("ab", Even(2, 1, 3), "axis 1 to have edge 0"),
        ("ab", Even(2, 0, 2, name="y"), "axis 1 to be named 'x'"),
        ("ab", Even(2, 0 * u.s, 2 * u.s), "axis 1 in km"),
    ):
        with pytest.raises(ValueError, match=f"^value: expected {message}"):
            h[...] = Histogram(Category(list(labels)), axis)
    assert h.values().tolist() == [[2, 0], [1, 0]]


@pytest.mark.parametrize("ends", [(-10, 10), (-20, -1), (350, 10), (350, 370), (400, 420)])
def test_a_window_across_the_ends_of_a_circular_axis_is_refused(ends):
    h = Histogram(Even(36, 0, 360, circular=True)).fill([355, -5, 5])
    with pytest.raises(ValueError, match=r"^start, stop: expected a window within the limits"):
        h[loc(ends[0]) : loc(ends[1]) : sum]
    assert h[loc(350) : loc(360) : sum] + h[ogive.underflow : loc(10) : sum] == h[0:len:sum] == 3


def test_assigning_counts_keeps_a_histogram_of_counts(h):
    h[...] = np.arange(4)
    assert (h.values().dtype, h.variances().dtype, h.values().tolist()) == (
        np.int64,
        np.int64,
        [[0, 1, 2, 3]] * 3,
    )
    assert h.nan("mass") == 1


def test_a_profile_is_indexed_likewise():
    p = Profile(Integer(0, 3, name="n")).fill(n=[0, 0, 1, 2], values=[1.0, 3, 8, 0])
    assert (p[0], p[::sum], p[:2:sum], p[{"n": slice(1, None)}].values().tolist()) == (2, 3, 4, [8, 0])
    assert p.reset() == Profile(*p.axes)


def test_differences_are_exact(place):
    def of(*weights):
        return Histogram(Integer(0, 1), device=place.device).fill(
            place.put([0] * len(weights)), weights=place.put(weights)
        )

    assert (of(1e30, 0.25) - of(1e30)).sum() == 0.25
    assert (of(2**60, 1) - of(2**60, 3)).sum() == -2
    assert place.get((-of(3.0)).variances()).tolist() == [9]


def test_counts_may_become_negative():
    a, b = Histogram(Integer(0, 2)).fill([0]), Histogram(Integer(0, 2)).fill([0, 0, 0, 1])
    assert ((a - b).values().tolist(), (a - b).variances().tolist()) == ([-2, -1], [4, 1])
    a -= a
    assert a.sum() == 0


def test_products_and_ratios_propagate_relative_errors(device):
    rng = np.random.default_rng(1)
    a, b = (
        Histogram(Even(5, 0, 1), device=device).fill(rng.random(99), weights=rng.random(99)) for _ in "ab"
    )
    relative = a.variances() / a.values() ** 2 + b.variances() / b.values() ** 2
    for result, values in (a * b, a.values() * b.values()), (a / b, a.values() / b.values()):
        assert result.values().tolist() == values.tolist()
        np.testing.assert_allclose(result.variances(), relative * values**2, rtol=1e-14)
        assert result.sum("all") == result.sum()
    for result, factor in (
        (np.float64(3) * a, 3),
        (a / 4, 0.25),
        (np.arange(5) * a, np.arange(5)),
        (a / a.axes[0].widths, 5),
    ):
        np.testing.assert_allclose(
            [result.values(), result.variances()],
            [a.values() * factor, a.variances() * factor**2],
            rtol=1e-14,
        )


def test_a_ratio_matches_categories_by_label_and_cancels_the_unit():
    a = Histogram(Category(["x", "y", "z"])).fill(["x", "y"], weights=[1, 6] * u.m)
    ratio = a / Histogram(Category(["y", "x"])).fill(["x", "y"], weights=[2, 3] * u.m)
    np.testing.assert_array_equal(ratio.values(), [0.5, 2, np.nan])
    assert "weights in" in repr(a * 2)
    assert "weights in" not in repr(ratio)


def test_from_values_and_to_numpy():
    axis = Even(2, 0, 2)
    assert Histogram.from_values(axis, [1, 2]) == Histogram(axis).fill([0, 1, 1])
    assert Histogram.from_values([axis], [0.5, 2]).variances() is None
    h = Histogram.from_values([axis], [9, 0.5, 2, 7], [1, 2, 3, 4])
    assert [each.tolist() for each in h.to_numpy()] == [[0.5, 2], [0, 1, 2]]
    assert [each.tolist() for each in h.to_numpy(flow=True)] == [[9, 0.5, 2, 7], [-np.inf, 0, 1, 2, np.inf]]
    assert h.variances().tolist() == [2, 3]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda h: h[0, 4], IndexError, "index: expected -4 to 3"),
        (lambda h: h[0, 0, 0], IndexError, "index: expected 1 to 2"),
        (lambda h: h[0, 1.5], TypeError, "index: expected a bin number"),
        (lambda h: h[:, 0.5:2], TypeError, r"start, stop: .* use loc\(value\)"),
        (lambda h: h[:, ::2], TypeError, r"index: .* rebin\(n\)"),
        (lambda h: h[:, [0, 1]], ValueError, "index: expected a list only for a category"),
        (lambda h: h[[0, 0]], ValueError, "labels: expected each at most once"),
        (lambda h: h[:: rebin(2)], ValueError, "factor: expected 1 for a category"),
        (lambda h: h["higgs"], KeyError, ".value: expected one of"),
        (
            lambda h: h[{"pt": 0}],
            ValueError,
            r"axis: expected a number, or a name among \['sample', 'mass'\]",
        ),
        (
            lambda h: h.__setitem__(np.s_[:, ::sum], 1),
            TypeError,
            "index: expected bins and slices with no step",
        ),
        (lambda h: h.__setitem__(0, h), ValueError, r"value: expected a histogram of shape \(4,\)"),
        (lambda h: h.__imul__(np.inf), ValueError, "factor: expected a finite number"),
        (lambda h: h.__imul__(2 * u.m), ValueError, "factor: expected numbers with no unit"),
        (lambda h: h.__itruediv__(0), ValueError, "divisor: expected a finite number other than 0"),
        (lambda h: h.__itruediv__([1, 2]), ValueError, r"divisor: expected shape \(3, 4\)"),
        (lambda h: h.__isub__(h[:, 1:]), ValueError, "other: expected axis 1 to have 4 bins"),
        (lambda h: Histogram.from_values(h.axes, [1]), ValueError, r"values: expected shape \(3, 4\)"),
        (
            lambda h: Histogram.from_values(h.axes[1], [1] * 4, [-1] * 4),
            ValueError,
            "variances: expected no negative",
        ),
    ],
)
def test_bad_input_is_named_and_changes_nothing(h, call, kind, message):
    before = h.copy()
    with pytest.raises(kind, match=f"^{message}"):
        call(h)
    assert h == before
