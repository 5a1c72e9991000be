"""Every kind of axis, with names and labels, through files, pickles, hist, uproot and mplhep."""

import json
import pickle

import hist
import matplotlib.figure
import mplhep
import numpy as np
import pytest
import uhi.schema
import uproot

from ogive import Category, Edges, Even, Histogram, Integer, Log, Profile

SAMPLES = {
    "even": (Even(3, 0, 3, name="x", label="$x$ [GeV]"), [-1, 0.5, 3, 7]),
    "log": (Log(2, 1, 100, name="x"), [0, 5, 50, 50]),
    "nearly even": (Edges([0, 1e-9, 3e-9], name="x"), [-1, 0, 2e-9, 1]),
    "integer": (Integer(-1, 2, name="x"), [-1, 1, 1, 5]),
    "growing integer": (Integer(0, 2, grow=True, name="x"), [-1, 1, 1, 5]),
    "circular": (Even(4, 0, 360, circular=True, name="x"), [-10, 370, 0, 200]),
    "circular integer": (Integer(0, 3, circular=True, name="x"), [-10, 370, 0, 200]),
    "growing": (Even(2, 0, 1, grow=True, name="x"), [-1, 0.5, 3, np.inf]),
    "strings": (Category(["μ", "10"], name="x", label="kind"), ["μ", "10", "10", "other"]),
    "digits": (Category(["2", "1"], True, name="x"), ["1", "1", "2", "3"]),
    "integers": (Category([13, -11], name="x"), [13, -11, 13, 0]),
}


@pytest.fixture(params=SAMPLES.values(), ids=SAMPLES)
def axis_and_samples(request):
    return request.param


@pytest.fixture(params=[None, [0.5, 2, -1, 4]], ids=["counts", "weights"])
def h(request, axis_and_samples):
    axis, samples = axis_and_samples
    made = Histogram(axis, Even(2, 0, 2, name="y"), name="h", label="A title")
    return made.fill(samples, [0, 1, 1, 5], weights=request.param)


def test_files_and_pickles_keep_everything(h, tmp_path):
    h.fill(x=h.axes[0][0] if h.axes[0].traits.discrete else np.nan, y=np.nan)
    h.save(tmp_path / "h.json")
    uhi.schema.validate({"h": json.loads((tmp_path / "h.json").read_text())})
    for again in Histogram.load(tmp_path / "h.json"), pickle.loads(pickle.dumps(h)):
        assert (again, repr(again)) == (h, repr(h))


def test_profiles_keep_their_axes_too(axis_and_samples, tmp_path):
    p = Profile(axis_and_samples[0], label="means").fill(axis_and_samples[1], values=[1, 2, 4, 8])
    p.save(tmp_path / "p.json")
    for again in Profile.load(tmp_path / "p.json"), pickle.loads(pickle.dumps(p)):
        assert (again, repr(again)) == (p, repr(p))
    np.testing.assert_array_equal(Profile.from_uhi(hist.Hist(p)).values(True), p.values(True))


def test_a_category_with_no_labels_is_saved(tmp_path):
    h = Histogram(Category(grow=True), Even(1, 0, 1))
    h.save(tmp_path / "h.json")
    assert Histogram.load(tmp_path / "h.json").fill(7, 0).values().tolist() == [[1]]
    theirs = hist.Hist(hist.axis.StrCategory([], growth=True), hist.axis.Regular(1, 0, 1))
    assert Histogram.from_uhi(theirs).fill("a", 0).values().tolist() == [[1]]


def described(h):
    axes = [(axis.name, axis.label, axis.traits.circular, list(axis)) for axis in h.axes]
    return axes, h.name, h.label, h.values().tolist(), h.variances().tolist()


def test_hist_sees_the_same_and_gives_it_back(h):
    theirs = hist.Hist(h)
    assert (theirs.axes.name, theirs.axes[0].label, theirs.name, theirs.label) == (
        ("x", "y"),
        h.axes[0].label,
        "h",
        "A title",
    )
    assert theirs.values().tolist() == h.values().tolist()
    back = Histogram.from_uhi(theirs)
    assert (back.values(True).tolist(), back.variances(True).tolist()) == (
        h.values(True).tolist(),
        h.variances(True).tolist(),
    )
    if repr(h.axes[0]) != repr(SAMPLES["circular integer"][0]):  # which hist has as a regular axis
        assert described(back) == described(h)


def test_the_axes_of_hist_become_ogives():
    theirs = (
        hist.Hist.new.Bool(name="b")
        .Int(0, 2, name="i")
        .Log(2, 1, 100, name="e")
        .IntCat([], growth=True, name="c")
        .Weight()
    )
    h = Histogram.from_uhi(theirs.fill([True], [1], [50], [7], weight=[3]))
    assert list(map(type, h.axes)) == [Category, Integer, Log, Category]
    assert h.fill(b=True, i=1, e=50, c=[7, 8])[1, 1, 1, :].variances().tolist() == [10, 1]


def test_a_root_file_gives_it_back(h, tmp_path):
    with uproot.recreate(tmp_path / "h.root") as file:
        file["h"], file["first"] = h.to_uproot(), h.project("x").to_uproot()
    with uproot.open(tmp_path / "h.root") as file:
        assert file["h"].values(flow=True).tolist() == h.values(True).tolist()
        assert file["h"].errors(flow=True).tolist() == np.sqrt(h.variances(True)).tolist()
        assert file["h"].axis(0).member("fTitle") == h.axes[0].label
        back = Histogram.from_uhi(file["h"])
        assert (back, repr(back)) == (h, repr(h))
        assert Histogram.from_uhi(file["first"]) == h.project("x")


def test_a_root_file_from_another_writer(tmp_path):
    theirs = hist.Hist.new.Reg(2, 0, 2, label="m").Var([0, 1, 5]).StrCat(["a", "b"]).Weight()
    theirs.fill([0.5, 9], [3, 3], ["b", "a"], weight=[2, 3])
    with uproot.recreate(tmp_path / "h.root") as file:
        file["h"], file["numpy"] = theirs, np.histogram([1, 1, 2], 2)
    with uproot.open(tmp_path / "h.root") as file:
        h, counts = Histogram.from_uhi(file["h"]), Histogram.from_uhi(file["numpy"])
    assert (list(map(type, h.axes)), h.axes[0].label) == ([Even, Edges, Category], "m")
    assert (h.values().tolist(), h.variances().tolist()) == (
        theirs.values().tolist(),
        theirs.variances().tolist(),
    )
    assert counts.values().tolist() == counts.variances().tolist() == [2, 1]


def test_three_axes_go_to_root_and_four_are_refused(tmp_path):
    h = Histogram(Integer(0, 2), Integer(0, 3), Integer(0, 4)).fill([1], [2], [0], weights=2.0)
    with uproot.recreate(tmp_path / "h.root") as file:
        file["h"] = h.to_uproot()
        assert file["h"].values().tolist() == h.values().tolist()
        assert file["h"].member("fTsumwxy") == 2 * 1.5 * 2.5
    with pytest.raises(ValueError, match=r"^to_uproot: expected 1 to 3 axes"):
        Histogram(*[Integer(0, 1)] * 4).to_uproot()


def test_mplhep_draws_it(h):
    left, right = matplotlib.figure.Figure().subplots(1, 2)
    (drawn,) = mplhep.histplot(h.project("x"), ax=left, flow="none")
    assert drawn.stairs.get_data().values.tolist() == h.project("x").values().tolist()
    assert left.get_xlabel() == h.axes[0].label
    assert (
        mplhep.hist2dplot(h, ax=right, flow="none", cbar=False).pcolormesh.get_array().tolist()
        == h.values().T.tolist()
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"categories": ["a", "a"]}, r"axes\[0\]: labels: expected each at most once"),
        ({"categories": ["a", 1]}, r"axes\[0\]: categories: expected a string"),
        ({"categories": ["a"]}, r"storage.values: expected shape \(2,\)"),
        ({"flow": 1}, r"axes\[0\].flow: expected true or false"),
        ({"type": "polar"}, r"axes\[0\]: expected a regular, variable, category or boolean axis"),
        (
            {"writer_info": {"ogive": {"class": "Category", "origin": "x"}}},
            r"axes\[0\].writer_info.ogive.origin: ",
        ),
    ],
)
def test_a_damaged_axis_is_refused_by_name(damage, message):
    record = Histogram(Category(["a", "b"]))._to_uhi_()
    record["axes"][0] |= damage
    with pytest.raises(ValueError, match=f"^{message}"):
        Histogram.from_uhi(record)
