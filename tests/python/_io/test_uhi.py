"""Other readers and writers, with boost-histogram and uhi as the oracles."""

import itertools
import json
import pickle

import numpy as np
import pytest
from histogram_cases import bits, cases

from ogive import Edges, Even, Histogram, Log

bh = pytest.importorskip("boost_histogram")
uhi_io = pytest.importorskip("uhi.io")
uhi_json = pytest.importorskip("uhi.io.json")
plottable = pytest.importorskip("uhi.typing.plottable")

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
CASES = cases()
LARGEST = np.finfo(np.float64).max


@pytest.fixture
def file(tmp_path):
    return tmp_path / "h.json"


def dumped(file, content):
    file.write_text(json.dumps(content, default=uhi_json.default))
    return file


def read_by_boost(file):
    return bh.Histogram(json.loads(file.read_text(), object_hook=uhi_json.object_hook))


def samples(columns):
    """Eighths, so that sums are exact in any order. None lies on a last edge."""
    rng = np.random.default_rng(3)
    data = rng.choice([-3, 0, 0.5, 1, 1.25, 3.5, 9, np.nan], (columns, 400))
    return data, rng.integers(-8, 24, 400) / 8


def test_histograms_and_axes_follow_the_plotting_protocol():
    h = Histogram(Even(2, 0, 1), Log(2, 1, 100), Edges(np.array([0, 5], "m8[ns]")))
    assert isinstance(h, plottable.PlottableHistogram)
    assert pytest.importorskip("uhi.numpy_plottable").ensure_plottable_histogram(h) is h
    for axis in h.axes:
        assert isinstance(axis, plottable.PlottableAxisGeneric)
        assert isinstance(axis.traits, plottable.PlottableTraits)
        assert (axis.traits.circular, axis.traits.discrete) == (False, False)
        assert list(axis) == [axis[i] for i in range(len(axis))] == list(itertools.pairwise(axis.edges))
    assert list(h.axes[0]) == list(bh.axis.Regular(2, 0, 1))
    assert h.axes[1][-1] == (10, 100)
    with pytest.raises(IndexError, match=r"^index: expected -2 to 1, found 2"):
        h.axes[0][2]
    with pytest.raises(TypeError, match=r"^index: expected a bin number"):
        h.axes[0][:1]


@pytest.mark.parametrize("name", CASES)
def test_files_are_strict_json_in_the_schema_and_boost_histogram_opens_them(name, file):
    h = CASES[name]
    h.save(file)
    record = json.loads(file.read_text(), parse_constant=pytest.fail)
    schema = json.loads(pytest.importorskip("uhi.schema").histogram_file.read_text())
    pytest.importorskip("fastjsonschema").validate(schema, record)
    notes = [part["writer_info"]["ogive"] for part in (record, *record["axes"])]
    assert {type(value) for note in notes for value in note.values()} == {str}

    theirs = read_by_boost(file)
    assert theirs == bh.Histogram(h)
    finite = np.isfinite(h.values())
    assert (theirs.values() == h.values().astype(theirs.values().dtype))[finite].all()


@pytest.mark.parametrize("name", CASES)
def test_a_trip_through_the_tools_of_uhi_keeps_every_bit(name, file):
    h = CASES[name]
    record = json.loads(dumped(file, h).read_text(), object_hook=uhi_json.object_hook)
    assert bits(Histogram._from_uhi_(record)) == bits(h)
    assert bits(Histogram.load(dumped(file, uhi_io.to_sparse(record)))) == bits(h)


@pytest.mark.parametrize("weighted", [False, True])
def test_boost_histogram_reads_what_it_would_have_counted_with_nan_in_overflow(weighted, file):
    data, weights = samples(2)
    weights = weights if weighted else None
    Histogram(Even(4, 0, 4), Edges([0, 1, 4])).fill(*data, weights=weights).save(file)
    storage = bh.storage.Weight() if weighted else bh.storage.Int64()
    expected = bh.Histogram(bh.axis.Regular(4, 0, 4), bh.axis.Variable([0, 1, 4]), storage=storage)
    assert read_by_boost(file) == expected.fill(*data, weight=weights)


def test_others_see_the_nearest_numbers_that_json_has():
    h = Histogram(Edges([-np.inf, 0, 1, 1, np.inf])).fill([-1, 0, 2], weights=[-np.inf, np.nan, 3])
    theirs = bh.Histogram(h)
    assert theirs.axes[0].edges.tolist() == [-LARGEST, 0, 1, np.nextafter(1, 2), LARGEST]
    assert theirs.values().tolist() == [-LARGEST, 0, 0, 3]
    assert theirs.variances().tolist() == [LARGEST, LARGEST, 0, 9]


@pytest.mark.parametrize("storage", ["Int64", "Double", "Weight", "AtomicInt64", "Unlimited"])
@pytest.mark.parametrize(("underflow", "overflow"), list(itertools.product([False, True], repeat=2)))
def test_foreign_files_load_with_open_last_edges(storage, underflow, overflow, file):
    flow = {"underflow": underflow, "overflow": overflow}
    axes = bh.axis.Regular(8, 0, 4, **flow), bh.axis.Variable([0, 1, np.inf], **flow), bh.axis.Integer(0, 3)
    (x, y, z), weights = samples(3)
    z, weights = np.nan_to_num(z).astype(int), weights if storage == "Weight" else None
    theirs = bh.Histogram(*axes, storage=getattr(bh.storage, storage)()).fill(x, y, z, weight=weights)

    for content in (theirs, uhi_io.to_sparse(theirs._to_uhi_())):
        h = Histogram.load(dumped(file, content))
        assert h.axes == tuple(Edges(axis.edges, closed=False) for axis in axes)
        absent = [(1 - underflow, 2 - overflow)] * 2 + [(0, 1)]
        assert (h.values("all") == np.pad(theirs.values(flow=True), absent)).all()
        assert (h.variances("all") == np.pad(theirs.variances(flow=True), absent)).all()


def without_variances(weights, storage="Double"):
    theirs = bh.Histogram(bh.axis.Regular(2, 0, 2), storage=getattr(bh.storage, storage)())
    return theirs.fill([0, 1], weight=weights)


@pytest.mark.parametrize(
    ("weights", "storage"), [([-2, 3], "Int64"), ([-2, 3], "Double"), ([0.5, 3], "Double")]
)
def test_sums_of_weights_with_no_variances_have_unknown_ones(weights, storage, file):
    theirs = without_variances(weights, storage)
    h = Histogram._from_uhi_(theirs._to_uhi_())
    h.save(file)
    for same in (h, h.copy(), Histogram.load(file), pickle.loads(pickle.dumps(h)), bh.Histogram(h)):
        assert same.values().tolist() == weights
        assert same.variances() is theirs.variances() is None
    assert Histogram.load(file) == h
    assert Histogram.load(file).values().dtype == h.values().dtype == theirs.values().dtype
    assert h.counts() is None


def test_whole_numbers_are_counts_unless_the_writer_says_that_they_are_sums():
    record = without_variances([2, 3])._to_uhi_()
    assert Histogram._from_uhi_({**record, "metadata": {}}).variances().tolist() == [2, 3]
    assert Histogram._from_uhi_({**record, "metadata": {"_variance_known": False}}).variances() is None


def test_variances_stay_unknown_in_whatever_is_made_from_them():
    unknown = Histogram._from_uhi_(without_variances([0.5, 3])._to_uhi_())
    known = Histogram(*unknown.axes).fill([0, 1], weights=[1.0, 2.0])
    made = [known + unknown, unknown + known, unknown.rebin(2), unknown[1:], unknown.project(0)]
    for h in [*made, unknown.copy().fill([0], weights=[2.0])]:
        assert h.variances() is None
        assert pickle.loads(pickle.dumps(h)).variances() is None
    assert known.variances().tolist() == [1, 4]


def test_unknown_variances_are_drawn_with_no_error_bars():
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    Histogram._from_uhi_(without_variances([0.5, 3])._to_uhi_()).plot(axes)
    assert (len(axes.patches), len(axes.containers)) == (1, 0)


def test_a_storage_with_only_a_type_is_empty():
    record = {**bh.Histogram(bh.axis.Regular(2, 0, 2))._to_uhi_(), "storage": {"type": "weighted"}}
    assert Histogram._from_uhi_(record) == Histogram(Even(2, 0, 2, closed=False))


@pytest.mark.parametrize("keep_notes", [False, True])
def test_what_boost_histogram_adds_to_a_file_is_kept(keep_notes, file, recwarn):
    Histogram(Even(2, 0, 2)).fill([0, np.nan]).save(file)
    record = json.loads(file.read_text())
    changed = read_by_boost(file).fill([1, 2])._to_uhi_()
    h = Histogram.load(dumped(file, {**record, "storage": changed["storage"]} if keep_notes else changed))
    assert h == Histogram(Even(2, 0, 2, closed=False)).fill([0, 1, 2, 2])
    assert len(recwarn) == keep_notes


@pytest.mark.parametrize(
    ("axis", "storage", "named"),
    [
        (bh.axis.Regular(2, 1, 0), "Double", r"axes\[1\]: range: "),
        (bh.axis.Regular(2, 0, 1), "Mean", "storage: .* 'mean'"),
        (bh.axis.Regular(2, 0, 1), "WeightedMean", "storage: .* 'weighted_mean'"),
    ],
)
def test_what_ogive_cannot_hold_is_refused_by_name(axis, storage, named, file):
    theirs = bh.Histogram(bh.axis.Regular(1, 0, 1), axis, storage=getattr(bh.storage, storage)())
    with pytest.raises(ValueError, match=rf"h\.json: {named}"):
        Histogram.load(dumped(file, theirs))


def test_a_name_chooses_among_the_histograms_of_a_file(file):
    a, b = CASES["counts"], CASES["sums"]
    assert Histogram.load(dumped(file, {"a": a})) == a
    assert Histogram.load(dumped(file, {"a": a, "b": b}), "b") == b
    with pytest.raises(ValueError, match=r"name: expected one of \['a', 'b'\], found None"):
        Histogram.load(file)
    with pytest.raises(ValueError, match=r"name: expected None, .* found 'a'"):
        Histogram.load(dumped(file, a), "a")
