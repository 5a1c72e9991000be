"""What `ogive hist --value` and `ogive describe` compute and print."""

import pathlib
import statistics

import numpy as np
import pytest
from cli_runner import cli, save, write  # noqa: F401

# ruff: noqa: F811

KINDS = ["csv", "jsonl", "parquet", "npy"]
RNG = np.random.default_rng(0)
X, V = RNG.uniform(0, 4, 400), 2_460_000 + RNG.normal(0, 0.01, 400)
N = RNG.integers(-(2**40), 2**40, 400)
TABLE = "name,x,v,when\na,0.5,1,2026-01-01\nb,0.5,4,2026-01-03\nc,2.5,NA,\nd,3,7,2026-01-09\n"


@pytest.mark.parametrize("kind", KINDS)
def test_statistics_of_each_bin_cover_all_batches(cli, kind):
    cli.use_small_batches()
    wanted = "count, Mean,std,min,median,0.9"
    arguments = ["-c", "x", "--range", 0, 3, "--bins", 3, "--value", "v", "--statistic", wanted, "--ddof", 1]
    result = cli.json("hist", save(kind, x=X, v=V), *arguments)
    bins = [V[np.floor(X) == i].tolist() for i in range(3)]
    assert result["statistics"] == {
        "count": list(map(len, bins)),
        "mean": pytest.approx(list(map(statistics.mean, bins)), rel=5e-16),
        "std": pytest.approx(list(map(statistics.stdev, bins)), rel=5e-16),
        "min": list(map(min, bins)),
        "median": list(map(statistics.median, bins)),
        "90%": [np.quantile(each, 0.9) for each in bins],
    }
    assert (result["value"], result["outside"], result["edges"]) == ("v", (X > 3).sum(), [0, 1, 2, 3])


def test_an_empty_bin_has_no_statistics_in_any_format(cli):
    arguments = ["hist", write(TABLE), "-c", "x", "--range", 0, 3, "--bins", 3, "--value", "v"]
    assert cli.json(*arguments, "--statistic", "max,sum")["statistics"] == {
        "max": [4, None, 7],
        "sum": [5, 0, 7],
    }
    assert cli.run(*arguments, "--format", "csv")[1].splitlines() == [
        "low,high,mean,std,count",
        "0.0,1.0,2.5,1.5,2",
        "1.0,2.0,,,0",
        "2.0,3.0,7.0,0.0,1",
    ]
    assert cli.run(*arguments)[1].splitlines() == [
        "x       mean of v  std  count",
        "[0, 1)        2.5  1.5      2  ███▋",
        "[1, 2)                      0",
        "[2, 3]          7    0      1  ██████████",
        "Skipped 1 of 4 rows for empty or NA cells: 1 in v",
    ]


def test_two_columns_weights_and_a_picture(cli):
    pytest.importorskip("matplotlib")
    file = write("x,y,v,w\n0,0,1,3\n0,0,5,1\n1,1,2,1\n")
    shared = ["--bins", 2, "--value", "v", "--weights", "w", "--plot", "p.svg"]
    result = cli.json("hist", file, "-c", "x", "-c", "y", *shared, "--statistic", "mean,median")
    assert result["statistics"] == {"mean": [[2, None], [None, 2]], "median": [[1, None], [None, 2]]}
    assert cli.run("hist", file, "-c", "x", *shared)[0] == 0
    assert "mean of v" in pathlib.Path("p.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hist", "-c", "x", "--statistic", "mean"], "--statistic: expected --value"),
        (
            ["hist", "-c", "x", "--value", "v", "--statistic", "mode"],
            "or quantiles from 0 to 1, found 'mode'",
        ),
        (["hist", "-c", "x", "--value", "when"], "--value: expected numbers, found times"),
        (["hist", "-c", "x", "--value", "z"], "--value: no column is named 'z'"),
        (["describe", "--quantiles", "50"], "--quantiles: expected quantiles from 0 to 1"),
        (["describe", "-c", "name"], "column 'name': expected numbers, found 'a' in row 1"),
        (["describe", "-c", "x", "--date-format", "%d.%m.%Y"], "--date-format: has no effect"),
    ],
)
def test_bad_options_are_refused_by_name(cli, arguments, message):
    assert message in cli.error(arguments[0], write(TABLE), *arguments[1:])


@pytest.mark.parametrize("kind", KINDS)
def test_describe_covers_all_batches(cli, kind):
    cli.use_small_batches()
    found = cli.json("describe", save(kind, v=V, n=np.sort(N)), "--quantiles", "0.001,99.9%")
    assert {row.pop("column"): row for row in found} == {
        name: {
            "count": 400,
            "missing": 0,
            "mean": pytest.approx(statistics.mean(column.tolist()), rel=5e-16),
            "std": pytest.approx(statistics.stdev(column.tolist()), rel=5e-16),
            "min": column.min(),
            "0.1%": np.quantile(column, 0.001),
            "99.9%": np.quantile(column, 0.999),
            "max": column.max(),
        }
        for name, column in (("v", V), ("n", N))
    }


def test_describe_counts_each_columns_own_gaps_and_leaves_out_text(cli):
    *table, note = cli.run("describe", write(TABLE), "--quantiles", 0.5)[1].splitlines()
    assert table == [
        "column  count  missing   mean         std         min         50%         max",
        "x           4        0  1.625  1.31497782         0.5         1.5           3",
        "v           3        1      4           3           1           4           7",
        "when        3        1                     2026-01-01  2026-01-03  2026-01-09",
    ]
    assert note.startswith("Left out 'name': expected numbers, found 'a' in row 1")
    assert cli.run("describe", "t.csv", "-c", "V", "--format", "csv")[1].splitlines() == [
        "column,count,missing,mean,std,min,25%,50%,75%,max",
        "v,3,1,4.0,3.0,1,2.5,4.0,5.5,7",
    ]


def test_describe_follows_a_column_that_starts_empty_or_as_integers(cli):
    cli.use_small_batches()
    rows = ["1,,,\n"] * 900 + ["2.5,inf,,\n"]
    a, b, c = cli.json("describe", write("a,b,c,\n" + "".join(rows)))
    assert (a["count"], a["50%"], a["max"]) == (901, 1, 2.5)
    assert (b["count"], b["missing"], b["min"], b["std"]) == (1, 900, "inf", None)
    assert (c["count"], c["missing"], c["mean"]) == (0, 901, None)


def test_describe_says_why_it_found_no_numbers(cli):
    assert "pass --decimal ," in cli.error("describe", write("a;b\n1,5;2,5\n"))
    assert "only empty or NA cells" in cli.error("describe", write("a,b\nNA,NA\n"))
    assert "no rows of data" in cli.error("describe", write("a,b\n"))
