import json
import pickle

import numpy as np
import pytest
from statistics_oracle import KINDS, hard_values

import ogive
from ogive import Edges, Even, Profile

RNG = np.random.default_rng(0)
X, Y = RNG.uniform(-0.5, 4.5, (2, 2000))
V, W = 2_460_000 + 0.01 * RNG.normal(size=2000), RNG.uniform(size=2000)
NAMES = ["count", "sum", "mean", "var", "std"]


def assert_summarizes(profile, columns, values, weights=None, get=np.asarray):
    expected, _ = ogive.summarize(
        columns, values, NAMES[:1] + NAMES[2:], list(profile.axes), weights=weights, ddof=1
    )
    for name, array in expected.items():
        np.testing.assert_array_equal(get(profile.statistic(name, ddof=1)), array, strict=True)


@pytest.mark.parametrize("kind", KINDS)
def test_fills_sums_and_pickles_in_any_order_give_one_calls_bits(device, kind):
    v = hard_values(kind, 2000, np.random.default_rng(2))
    parts = [Profile(Even(4, 0, 4), device=device) for _ in range(3)]
    for i, rows in enumerate(np.array_split(np.arange(2000), 7)):
        parts[i % 3].fill(X[rows], values=v[rows], weights=W[rows])
    assert_summarizes(sum(pickle.loads(pickle.dumps(part)) for part in parts[::-1]), [X], v, W)


def test_a_sample_with_no_weight_has_weight_1(place):
    x, v, w = map(place.put, (X, V, W))
    plain = Profile(Even(4, 0, 4), device=place.device).fill(x, values=v)
    assert_summarizes(plain, [X], V, get=place.get)
    weighted = Profile(Even(4, 0, 4), device=place.device).fill(x, values=v, weights=w)
    merged = [plain + weighted, weighted + plain]
    for total in (*merged, plain.fill(x, values=v, weights=w), weighted.fill(x, values=v)):
        assert_summarizes(total, [np.tile(X, 2)], np.tile(V, 2), np.append(W, np.ones(2000)), place.get)


def test_merged_cells_keep_the_spread_between_them(device):
    p = Profile(Even(4, 0, 4), Edges([0, 1, 4]), device=device).fill(X, Y, values=V + X, weights=W)
    assert_summarizes(p.project(1), [Y], V + X, W)
    assert_summarizes(p.project(0).rebin(2), [X], V + X, W)
    assert_summarizes(p[1:3].project(1, 0), [Y, X], V + X, W)


def test_flow_bins_masks_and_nan():
    p = Profile(Even(1, 0, 1)).fill([-1, 0.5, 0.5, 2, np.nan], values=[1, 2, np.nan, 3, 4], skip_nan=True)
    assert p.values("all").tolist() == [1, 2, 3, 4]
    p.fill([0.5, 0.5, 2], values=np.ma.array([4, 100, np.nan], mask=[0, 1, 0]))
    np.testing.assert_array_equal(p.values(True), [1, 3, np.nan])
    assert repr(p) == "Profile(Even(1, 0.0, 1.0, closed=True))  # samples: 6"


@pytest.mark.parametrize("weights", [None, W])
@pytest.mark.parametrize("values", [V, np.where(X > 3, np.inf, V), np.zeros(2000)])
def test_a_saved_profile_loads_exactly_and_is_plain_uhi(tmp_path, weights, values):
    p = Profile(Even(5, 0, 5), Edges([0, 1, 4])).fill(
        X, np.where(Y > 4.4, np.nan, Y), values=values, weights=weights
    )
    p.save(tmp_path / "p.json")
    assert Profile.load(tmp_path / "p.json") == p != p + p
    pytest.importorskip("uhi.schema").validate(json.loads((tmp_path / "p.json").read_text()))
    with pytest.raises(ValueError, match="load it as a Profile"):
        ogive.Histogram.load(tmp_path / "p.json")


def test_notes_that_another_program_outdated_are_ignored():
    record = Profile(Even(1, 0, 1)).fill([0.5], values=[3])._to_uhi_()
    record["storage"]["values"] *= 2
    with pytest.warns(UserWarning, match="writer_info no longer agrees"):
        assert Profile._from_uhi_(record).values().tolist() == [6]


@pytest.mark.parametrize("weights", [None, W])
def test_exchange_with_boost_histogram(weights):
    bh = pytest.importorskip("boost_histogram")
    theirs = bh.Histogram(
        bh.axis.Regular(4, 0, 4), storage=bh.storage.Mean() if weights is None else bh.storage.WeightedMean()
    )
    theirs.fill(X, sample=Y, weight=weights)
    ours = Profile(Even(4, 0, 4, closed=False)).fill(X, values=Y, weights=weights)
    loaded = Profile._from_uhi_(theirs._to_uhi_())
    for found, expected in ((ours, theirs), (bh.Histogram(ours), theirs), (loaded + ours, theirs + theirs)):
        # boost-histogram divides the spread by the sum of weights, and Ogive by the effective count.
        for method in ("values", "counts", "variances")[: 3 if weights is None else 2]:
            np.testing.assert_allclose(getattr(found, method)(True), getattr(expected, method)(True), 1e-12)
    if weights is not None:
        with pytest.raises(ValueError, match="a file had only sums of weights"):
            pickle.loads(pickle.dumps(ours + loaded)).statistic("count")


def test_a_plot_has_the_means_and_their_errors():
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    p = Profile(Even(2, 0, 2)).fill([0.5] * 4, values=[1, 1, 3, 3])
    points, _, (bars,) = p.plot(ax).containers[0]
    np.testing.assert_array_equal(points.get_ydata().astype(float), [2, np.nan])
    np.testing.assert_allclose(bars.get_segments()[0][:, 1], [2 - 3**-0.5, 2 + 3**-0.5])
    assert Profile(Even(2, 0, 2), Even(2, 0, 2)).fill(X, Y, values=V).plot(ax).collections[
        -1
    ].get_array().shape == (2, 2)


def test_units_of_the_values_are_kept_and_never_converted():
    u = pytest.importorskip("astropy.units")
    p = Profile(Even(1, 0, 1)).fill([0.5], values=[2] * u.kg)
    with pytest.raises(ValueError, match=r"^values: expected the unit of earlier values, kg"):
        pickle.loads(pickle.dumps(p)).fill([0.5], values=[2] * u.g)


def test_a_refused_call_changes_nothing():
    p = Profile(Even(4, 0, 4)).fill(X, values=V)
    before = p.copy()
    for options in ({"values": V[1:]}, {"values": V, "weights": W * 1j}, {"values": V.astype("m8[s]")}):
        with pytest.raises((TypeError, ValueError), match=r"^(values|weights): "):
            p.fill(X, **options)
    with pytest.raises(ValueError, match=r"^other: expected axis 0 to have 4 bins"):
        p += Profile(Even(3, 0, 4))
    with pytest.raises(TypeError):
        p += ogive.Histogram(Even(4, 0, 4))
    with pytest.raises(ValueError, match=r"^name: expected one of 'count'"):
        p.statistic("median")
    assert p == before
