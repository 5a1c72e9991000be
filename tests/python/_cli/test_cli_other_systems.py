"""The package and the command, without what Windows and macOS lack."""

import gzip
import os
import pathlib
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from cli_runner import assert_histogram, cli, save, write  # noqa: F401
from platforms import posix_only

import ogive
from ogive._cli import paths

# ruff: noqa: F811

X = np.arange(9)


@pytest.fixture
def folder(monkeypatch, tmp_path):
    """Holds temporary files. Its name would confuse SQL, a glob, or a search for Hive partitions."""
    folder = tmp_path / "it's [a]" / "x=1"
    folder.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(paths, "_LISTS_OPEN_FILES", False)
    for name in ("pread", "sched_getaffinity"):
        monkeypatch.delattr(os, name, raising=False)
    return folder


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "npy"])
def test_every_format_is_read_by_name_and_leaves_no_file(cli, folder, kind, compressed):
    content = pathlib.Path(save(kind, x=X)).read_bytes()
    file = write(gzip.compress(content) if compressed else content, folder / f"[t].{kind}")
    assert_histogram(cli.json("hist", file, "-c", "x"), *np.histogram(X))
    assert list(folder.iterdir()) == [file]


def test_a_json_array_is_split_in_named_files(cli, folder):
    assert_histogram(cli.json("hist", write(str(X.tolist()), "t.json")), *np.histogram(X))
    assert list(folder.iterdir()) == []


def test_a_file_is_replaced_on_windows_with_no_owner_or_mode(monkeypatch, tmp_path):
    path = write("old", tmp_path / "h.json")
    monkeypatch.setattr(sys, "platform", "win32")
    for name in ("fchown", "fchmod"):
        monkeypatch.delattr(os, name, raising=False)
    histogram = ogive.Histogram(ogive.Even(3, 0, 9))
    histogram.fill(X)
    histogram.save(path)
    assert ogive.Histogram.load(path).values().tolist() == [3, 3, 3]


@posix_only
def test_the_package_imports_with_no_fork():
    program = "import os, numpy, logging, concurrent.futures.thread; del os.register_at_fork; import ogive"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
