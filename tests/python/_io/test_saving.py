"""Ogive's own files and pickles. test_uhi.py has other readers and writers."""

import copy
import json
import os
import pathlib
import pickle
import re
import stat
import subprocess
import sys

import numpy as np
import pytest
from histogram_cases import bits, cases, doubled, kept
from platforms import posix_only

from ogive import Edges, Even, Histogram

FIXTURES = pathlib.Path(__file__).parent / "fixtures"
CASES = cases()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "h.json"


def small():
    return Histogram(Even(2, 0, 2)).fill([0, 1, 2, 7, np.nan, np.nan])


@pytest.mark.parametrize("name", CASES)
@pytest.mark.filterwarnings("error")
def test_files_pickles_and_copies_keep_every_bit(name, file):
    h = CASES[name]
    h.save(file)
    for again in (Histogram.load(file), pickle.loads(pickle.dumps(h)), copy.copy(h), copy.deepcopy(h)):
        assert bits(again) == bits(h)


def test_bfloat16_edges_load_as_the_same_numbers(file):
    h = Histogram(Edges(np.array([0.1, 3], pytest.importorskip("ml_dtypes").bfloat16))).fill([1])
    h.save(file)
    assert Histogram.load(file) == h


def test_cells_on_a_device_load_on_the_cpu_and_go_on_filling(place, file):
    h = Histogram(Even(2, 0, 2), device=place.device).fill(place.put([0.5, np.nan]), weights=2)
    h.save(str(file))
    for again in (Histogram.load(str(file)), pickle.loads(pickle.dumps(h))):
        assert (again.device, again) == ("cpu", h)
        assert again.fill([0.5, 2]).variances("all").tolist() == [0, 5, 1, 0, 4]


def test_a_loaded_count_still_cannot_overflow(file):
    doubled(Histogram(Even(1, 0, 1)).fill([0]), 62).save(file)
    h = Histogram.load(file)
    with pytest.raises(ValueError, match="fit a 64-bit integer"):
        h += h


def test_the_files_and_pickles_of_format_1_open_whole():
    pickled = pickle.loads((FIXTURES / "format_1.pickle").read_bytes())
    for name, expected in kept().items():
        for h in (Histogram.load(FIXTURES / f"format_1_{name}.json"), pickled[name]):
            assert h == expected
            assert (h.values().dtype, bits(h)[1]) == (expected.values().dtype, bits(expected)[1])
    assert pickled["counts"].values().tolist() == [[2**60 + 1, 0], [0, 2**60]]


def test_a_pickle_names_no_private_module():
    assert b"ogive._" not in pickle.dumps(CASES)


@pytest.mark.parametrize("thing", [small(), Even(2, 0, 2)], ids=["histogram", "axis"])
def test_a_pickle_of_a_newer_format_is_refused(thing):
    with pytest.raises(ValueError, match=r"^pickle: expected format 1( or 2)?, found 3; a newer Ogive"):
        copy.copy(thing).__setstate__((3, "anything"))


def test_counts_that_the_overflow_bin_cannot_hold_are_refused_and_still_pickle(file):
    h = doubled(Histogram(Even(1, 0, 1), Even(1, 0, 1)).fill([0, 0], [5, np.nan]), 62)
    with pytest.raises(ValueError, match=r"^axes\[1\]: cannot save overflow and NaN counts"):
        h.save(file)
    assert not file.exists()
    assert pickle.loads(pickle.dumps(h)) == h


@posix_only
def test_a_save_that_runs_out_of_room_leaves_the_old_file_alone_with_only_numpy_installed(file):
    small().save(file)
    script = """if True:
        import resource, sys
        sys.modules.update(uhi=None, boost_histogram=None)
        import ogive
        ogive.Histogram.load(sys.argv[1])
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        ogive.Histogram(ogive.Even(1000, 0, 1)).save(sys.argv[1])
    """
    result = subprocess.run([sys.executable, "-c", script, file], capture_output=True, text=True, check=False)
    assert result.stderr.endswith(f"File too large: '{file}'\n")
    assert Histogram.load(file) == small()
    assert list(file.parent.iterdir()) == [file]


@posix_only
def test_a_reader_of_the_old_file_is_not_disturbed(file):
    file.write_text("old")
    with file.open() as reader:
        small().save(file)
        assert reader.read() == "old"
    assert Histogram.load(file) == small()


@posix_only
def test_a_new_file_has_the_usual_permissions_and_an_old_one_keeps_its_own(file):
    usual = file.with_name("usual")
    usual.touch()
    small().save(file)
    assert file.stat().st_mode == usual.stat().st_mode
    file.chmod(0o640)
    small().save(file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o640


@posix_only
def test_a_symbolic_link_stays_one(tmp_path):
    link, target = tmp_path / "link", tmp_path / ("x" * 255)
    link.symlink_to(target.name)
    for h in (small(), small() + small()):
        h.save(link)
        assert link.is_symlink()
        assert Histogram.load(target) == h


@posix_only
def test_paths_that_are_no_place_for_a_file_are_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match=r"^path: expected a regular file, found a pipe"):
        small().save(tmp_path / "pipe")
    with pytest.raises(IsADirectoryError):
        small().save(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"missing/h\.json"):
        small().save(tmp_path / "missing/h.json")
    with pytest.raises(TypeError, match=r"^path: expected a file name, found int"):
        Histogram.load(3)
    assert [path.name for path in tmp_path.iterdir()] == ["pipe"]


@pytest.mark.skipif(os.name == "posix" and os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_not_replaced(file):
    file.touch(0o444)
    with pytest.raises(PermissionError):
        small().save(file)
    assert file.read_bytes() == b""


def test_every_truncation_and_what_is_not_json_name_the_file(file):
    small().save(file)
    whole = file.read_bytes().rstrip()
    for data in (*(whole[:size] for size in range(len(whole))), pickle.dumps(small()), b"[" * 100_000):
        file.write_bytes(data)
        with pytest.raises(ValueError, match=f"^{re.escape(str(file))}: expected JSON"):
            Histogram.load(file)


def edited(file, h, changes):
    """The file of `h`, with other values at paths such as "axes/0/bins"."""
    h.save(file)
    record = json.loads(file.read_text())
    for path, value in changes.items():
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("/"))
        inner = record
        for key in parents:
            inner = inner[key]
        inner[last] = value
    file.write_text(json.dumps(record))
    return file


WIDE = {"type": "regular", "lower": 0, "upper": 1, "bins": 2**20}
WIDE |= {"underflow": True, "overflow": True, "circular": False}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"uhi_schema": 2}, "uhi_schema: expected 1, found 2"),
        (
            {"writer_info/ogive/format": "3", "axes": 0},
            "format: expected '1' or '2', found '3'; a newer Ogive",
        ),
        ({"axes": []}, "axes: expected at least one"),
        ({"axes/0/bins": "2"}, "axes[0].bins: expected an integer, found '2'"),
        ({"axes/0/bins": 10**15}, "axes[0]: expected 1 to 268435456 bins, found 1000000000000000"),
        ({"axes/0/bins": 2**28}, "storage.values: expected shape (268435458,), found (4,)"),
        ({"axes": [WIDE] * 2, "storage": {"type": "int"}}, "axes: expected at most 2**30 cells"),
        ({"axes/0/upper": -1}, "axes[0]: range: expected"),
        ({"storage/values": [[0, 1], [2, 3]]}, "storage.values: expected shape (4,), found (2, 2)"),
        ({"storage/values": [[0, 1], [2]]}, "storage.values: expected rows of equal length"),
        ({"storage/values": "values.npy"}, "storage.values: expected a list of numbers, found 'values.npy'"),
        ({"storage/values/1": None}, "storage.values: expected numbers, found None"),
        ({"storage/values/1": 0.5}, "storage.values: expected integers that fit int64, found 0.5"),
        ({"storage/values/1": 2**63}, "storage.values: expected integers that fit int64"),
        ({"storage/type": "weighted"}, "storage.variances: expected a list of numbers, found nothing"),
        ({"storage/type": "weighted", "storage/variances": [0, -1, 0, 0]}, "expected no negative number"),
        ({"storage/index": [[0, 1, 2, 4]]}, "storage.index: expected places within shape (4,)"),
        ({"storage/index": [[0, 1, 2, 2]]}, "storage.index: expected each place once"),
        ({"writer_info/ogive/values": "1"}, "ogive.values: expected a total for each place: found 1 for 2"),
        ({"writer_info/ogive/values_at": "3 99"}, "ogive.values: expected a total for each place"),
        ({"axes/0/writer_info/ogive/edges": "0 one 2"}, "axes[0].writer_info.ogive: expected edges of"),
        ({"axes/0/writer_info/ogive/dtype": "object"}, "ogive.dtype: expected one that Ogive writes"),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(changes, message, file):
    with pytest.raises(ValueError, match=f"^{re.escape(str(file))}: .*{re.escape(message)}"):
        Histogram.load(edited(file, small(), changes))


def paths_in(value, start=""):
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else list(enumerate(value))[:1]:
            yield f"{start}{key}"
            yield from paths_in(member, f"{start}{key}/")


@pytest.mark.filterwarnings("ignore:writer_info no longer agrees")
@pytest.mark.parametrize("name", kept())
def test_any_field_of_any_wrong_kind_loads_or_is_a_value_error(name, file, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    h, errors = CASES[name], []
    for path in paths_in(json.loads(edited(file, h, {}).read_text())):
        for value in (None, True, -1, 10**400, np.nan, "", "-1 0x" + "f" * 20, "9" * 30, [], [[1]], {}):
            try:
                Histogram.load(edited(file, h, {path: value}))
            except ValueError as error:
                errors.append(str(error))
    assert errors
    assert [error for error in errors if not error.startswith(f"{file}: ") or "expected" not in error] == []


@pytest.mark.parametrize(
    ("changes", "edges", "values"),
    [
        ({"storage/values": [0, 2, 4, 6]}, [0, 1, 2], [0, 2, 4, 6, 0]),
        ({"axes/0/upper": 4}, [0, 2, 4], [0, 1, 2, 3, 0]),
        ({"axes/0/bins": 1, "storage/values": [0, 3, 3]}, [0, 2], [0, 3, 3, 0]),
        ({"axes/0/overflow": False, "storage/values": [0, 1, 2]}, [0, 1, 2], [0, 1, 2, 0, 0]),
        ({"storage": {"type": "double", "values": [0, 0.5, 1, 3]}}, [0, 1, 2], [0, 0.5, 1, 3, 0]),
    ],
)
def test_notes_that_another_program_left_stale_give_way_to_its_changes(changes, edges, values, file):
    with pytest.warns(UserWarning, match="^writer_info no longer agrees"):
        h = Histogram.load(edited(file, small(), changes))
    assert (h.axes, h.values("all").tolist()) == ((Edges(edges, closed=False),), values)


def test_a_change_that_the_notes_do_not_contradict_keeps_them(file):
    assert Histogram.load(edited(file, small(), {"storage/values/1": 2})) == small().fill([0])
