"""`ogive hist --by`."""

import pathlib

import numpy as np
import pytest
from cli_runner import cli, save, write  # noqa: F401

# ruff: noqa: F811

RNG = np.random.default_rng(0)
KIND, X = np.array(["NA", "b", "é"])[np.sort(RNG.integers(0, 3, 900))[::-1]], RNG.integers(0, 50, 900) / 4


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "npy"])
def test_each_category_has_its_histogram_on_the_same_edges(cli, kind):
    cli.use_small_batches()
    file = save(kind, group=KIND, x=X)
    result = cli.json("hist", file, "-c", "x", "--by", "GROUP", "--bins", 4, "--range", 1, 9)
    assert (result["by"], result["categories"]) == ("group", ["NA", "b", "é"])
    groups = [X[label == KIND] for label in result["categories"]]
    assert result["counts"] == [np.histogram(x, 4, (1, 9))[0].tolist() for x in groups]
    assert result["underflow"] == [(x < 1).sum() for x in groups]
    medians = cli.json(
        "hist", file, "-c", "x", "--by", "group", "--bins", 1, "--value", "x", "--statistic", "median"
    )
    assert medians["statistics"]["median"] == [[np.median(x)] for x in groups]


def test_numbers_are_in_order_and_empty_labels_are_skipped(cli):
    file = write("n,x\n10,0\n 9,1\n,1\n?,0\n10,1\n")
    status, out, err = cli.run(
        "hist", file, "-c", "x", "--by", "n", "--bins", 1, "--na", "?", "--format", "csv"
    )
    assert (status, out) == (0, "n,low,high,count\n9,0.0,1.0,1\n10,0.0,1.0,2\n")
    assert "Skipped 2 of 5 rows for empty or NA cells: 2 in n" in err


@pytest.mark.parametrize("more", [[], ["--value", "x"]])
def test_labels_stay_text_in_the_terminal_and_in_pictures(cli, more):
    file = write("k,x\n\x1b[2Jhi,0\n$\\frac{$,1\n")
    status, out, _ = cli.run("hist", file, "-c", "x", "--by", "k", "--bins", 2, "--plot", "h.svg", *more)
    assert status == 0
    assert "\x1b" not in out + pathlib.Path("h.svg").read_text()
    assert r"k = \x1b[2Jhi" in out


def test_bad_input_is_named(cli):
    file = write("k,x\n" + "".join(f"{i},1\n" for i in range(10_001)))
    assert "--by: expected at most 10000 categories" in cli.error("hist", file, "-c", "x", "--by", "k")
    assert "--by: no column is named 'q'" in cli.error("hist", file, "-c", "x", "--by", "q")
    assert "--by: expected no --diff" in cli.error("hist", file, "-c", "x", "--by", "k", "--diff")
