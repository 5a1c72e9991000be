"""Runs the command in this process, in a temporary folder."""

import json
import pathlib

import numpy as np
import pytest

from ogive._cli import npy, parquet, text
from ogive._cli.main import main


class Command:
    def __init__(self, capsys, monkeypatch):
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def run(self, *arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *self._capsys.readouterr()

    def json(self, *arguments):
        status, out, err = self.run(*arguments, "--format", "json")
        assert status == 0, err
        return json.loads(out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))

    def error(self, *arguments):
        status, out, err = self.run(*arguments)
        assert status != 0
        assert out == ""
        assert err.startswith("ogive: ")
        assert len(err.splitlines()) <= 2
        return err

    def use_small_batches(self):
        self._monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1500)
        self._monkeypatch.setattr(parquet, "BATCH_ROWS", 70)
        self._monkeypatch.setattr(npy, "BATCH_BYTES", 700)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    pytest.importorskip("duckdb")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "40")
    return Command(capsys, monkeypatch)


def write(content, name="t.csv"):
    pathlib.Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def save(kind, **columns):
    """A file of this kind with these arrays as its columns."""
    name = f"t.{kind}"
    if kind == "npy":
        np.save(name, np.rec.fromarrays(list(columns.values()), names=list(columns)))
    elif kind == "parquet":
        table = pytest.importorskip("pyarrow").table(columns)
        pytest.importorskip("pyarrow.parquet").write_table(table, name, row_group_size=100)
    else:
        plain = [(c.astype(str) if c.dtype.kind == "M" else c).tolist() for c in columns.values()]
        rows = list(zip(*plain, strict=True))
        if kind == "jsonl":
            lines = [json.dumps(dict(zip(columns, row, strict=True))) for row in rows]
        else:
            lines = [{"csv": ",", "tsv": "\t"}[kind].join(map(str, row)) for row in [columns, *rows]]
        write("\n".join(lines) + "\n", name)
    return name


def assert_histogram(result, counts, edges):
    assert result["counts"] == counts.tolist()
    assert result["edges"] == (edges.astype(str) if edges.dtype.kind == "M" else edges).tolist()
