"""What `ogive hist` and `ogive kde` compute and print."""

import math
import pathlib
from fractions import Fraction

import numpy as np
import pytest
from cli_runner import assert_histogram, cli, save, write  # noqa: F401

import ogive

# ruff: noqa: F811

KINDS = ["csv", "tsv", "jsonl", "parquet", "npy"]
X, Y = np.random.default_rng(0).normal(size=(2, 300))
GAPS = np.random.default_rng(1).integers(-50, 1000, 299)
TIMES = np.datetime64("2026-01-01", "ns") + np.cumsum([1, *GAPS]).astype("m8[ns]")


def test_devices_are_listed(cli):
    assert cli.run("devices") == (0, "".join(f"{name}\n" for name in ogive.devices()), "")


@pytest.mark.parametrize("kind", KINDS)
def test_batches_give_the_histogram_of_the_whole_column(cli, kind):
    cli.use_small_batches()
    file = save(kind, x=X, y=Y)
    assert_histogram(cli.json("hist", file, "-c", "y"), *np.histogram(Y))
    assert_histogram(cli.json("hist", file, "-c", "x", "--diff", "--bins", 50), *np.histogram(np.diff(X), 50))


@pytest.mark.parametrize("kind", KINDS)
def test_gaps_between_times_keep_nanoseconds_and_file_order(cli, kind):
    cli.use_small_batches()
    result = cli.json("hist", save(kind, t=TIMES), "-c", "t", "--diff", "--unit", "ns")
    assert_histogram(result, *np.histogram(GAPS))
    assert result["unit"] == "ns"


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "npy"])
@pytest.mark.parametrize("start", [np.int64(2**62), np.uint64(2**63 - 500)], ids=["int64", "uint64"])
def test_large_integers_are_exact(cli, kind, start):
    values = start + np.cumsum([100, *GAPS]).astype(start.dtype)
    assert_histogram(cli.json("hist", save(kind, n=values), "-c", "n", "--diff"), *np.histogram(GAPS))


@pytest.mark.parametrize("start", [-(2**62), 2**64 - 9])
def test_integers_that_float64_cannot_tell_apart_get_whole_edges(cli, start):
    file = write("".join(f"{start + i},{i}\n" for i in range(7)))
    result = cli.json("hist", file, "-c", 0, "--no-header", "--bins", 2)
    assert (result["counts"], result["edges"]) == ([3, 4], [start, start + 3, start + 6])
    assert cli.json("hist", file, "-c", 0, "-c", 1, "--no-header", "--bins", 2)["counts"] == [[3, 0], [0, 4]]
    assert f"[{start}, {start + 3})" in cli.run("hist", file, "-c", 0, "--no-header", "--bins", 2)[1]


def test_a_fraction_after_many_integers_is_not_rounded(cli):
    cli.use_small_batches()
    file = write("x\n" + "1\n" * 2000 + "2.5\n")
    result = cli.json("hist", file, "-c", "x", "--bins", 2, "--range", 2.25, 2.75)
    assert (result["counts"], result["underflow"], result["rows"]) == ([0, 1], 2000, 2001)


def test_nanoseconds_after_many_whole_seconds_are_kept(cli):
    cli.use_small_batches()
    file = write("t\n" + "2026-01-01 00:00:00\n" * 100 + "2026-01-01 00:00:00.000000004\n")
    result = cli.json("hist", file, "-c", "t", "--diff", "--bins", 2)
    assert (result["counts"], result["edges"], result["unit"]) == ([99, 1], [0, 2e-9, 4e-9], "s")


def test_times_are_binned_with_an_automatic_or_a_given_range(cli):
    file = save("csv", t=TIMES)
    assert_histogram(cli.json("hist", file, "-c", "t"), *ogive.histogram(TIMES))
    limits = "2026-01-01", "2026-01-01T00:00:00.0001"
    result = cli.json("hist", file, "-c", "t", "--range", "2026-01-01T01:30+01:30", limits[1] + "Z")
    assert_histogram(result, *ogive.histogram(TIMES, range=limits))


def test_zones_are_honoured(cli):
    times = [
        "2026-03-01T10:00:00Z",
        "2026-03-01 12:01:00+02:00",
        "2026/3/1 10:03",
        "2026-03-01 05:06:00 -0500",
    ]
    file = write("\n".join(["t", *times]))
    result = cli.json("hist", file, "-c", "t", "--diff", "--unit", "min", "--bins", 2)
    assert (result["counts"], result["edges"]) == ([1, 2], [1, 2, 3])


@pytest.mark.parametrize("kind", ["csv", "parquet", "npy"])
def test_gaps_between_dates(cli, kind):
    file = save(kind, day=np.array(["1500-02-27", "1500-03-01", "1500-03-11"], "M8[D]"))
    assert cli.json("hist", file, "-c", "day", "--diff", "--unit", "d", "--bins", 1)["edges"] == [2, 10]


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i4", "f4", "?"])
def test_arrays_keep_their_dtype_but_differences_do_not_wrap(cli, dtype):
    values = np.array([[1, 120], [2, -120], [3, 0], [4, 7]]).astype(dtype)
    np.save("a.npy", np.asfortranarray(values))
    assert_histogram(cli.json("hist", "a.npy", "-c", 1, "--bins", 7), *ogive.histogram(values[:, 1], 7))
    gaps = np.diff(values[:, 1].astype(dtype if dtype == "f4" else int))
    assert_histogram(cli.json("hist", "a.npy", "-c", 1, "--diff"), *np.histogram(gaps))


def test_two_columns_take_options_for_both_or_for_each(cli):
    file = save("csv", x=X, y=Y)
    for options, bins, ranges in [
        ([], 10, None),
        (["--bins", 3, "--range", "-1e0", 2], 3, [(-1, 2)] * 2),
        (
            ["--bins", 3, "--bins", 4, "--range", "auto", "auto", "--range", "-.5", 1],
            [3, 4],
            [None, (-0.5, 1)],
        ),
    ]:
        counts, *edges = np.histogram2d(X, Y, bins, ranges)
        result = cli.json("hist", file, "-c", "x", "-c", "y", *options)
        assert (result["counts"], result["edges"]) == (counts.tolist(), [each.tolist() for each in edges])
    assert (result["underflow"], result["overflow"]) == ([0, (Y < -0.5).sum()], [0, (Y > 1).sum()])


def test_weights_are_summed_exactly_across_batches(cli):
    cli.use_small_batches()
    x = np.tile(X[:100], 3)
    large = Y[:100] * 1e20
    weights = np.concatenate([large, Y[100:200], -large])
    result = cli.json(
        "hist", save("npy", x=x, w=weights), "-c", "x", "--weights", "w", "--range", -1, x.max()
    )
    bins = np.digitize(x, result["edges"][:-1]) - 1
    assert result["counts"] == [float(sum(map(Fraction, weights[bins == i]))) for i in range(10)]


def test_a_difference_has_the_weight_of_its_later_row(cli):
    file = write("x,w\n0,1\n1,10\nNA,100\n4,9007199254740993\n")
    assert cli.json("hist", file, "-c", "x", "--weights", "w", "--diff", "--bins", 2)["counts"] == [
        10,
        2**53 + 1,
    ]


def test_log_bins_start_at_the_least_positive_value(cli):
    result = cli.json("hist", write("x\n0\n-3\n1\n10\n20\n1000\n"), "--log", "--bins", 3)
    assert (result["counts"], result["edges"], result["underflow"]) == ([1, 2, 1], [1, 10, 100, 1000], 2)


def test_missing_cells_are_skipped_and_reported(cli):
    file = write('x,y,z\n1,1,a\n,2,a\n NA ,na,a\n"",3,a\nNaN,4,a\n-,5,a\n2,6,a\n')
    result = cli.json("hist", file, "-c", "x", "-c", "y", "--bins", 1, "--na", "-")
    assert (result["counts"], result["rows"], result["skipped"]) == ([[2]], 7, 5)
    assert result["missing"] == {"x": 5, "y": 1}


@pytest.mark.parametrize("kind", ["jsonl", "parquet", "npy"])
def test_nan_is_missing_in_every_format(cli, kind):
    result = cli.json("hist", save(kind, x=np.array([1, np.nan, 2])), "--bins", 1)
    assert (result["counts"], result["skipped"]) == ([2], 1)


def test_bars_have_notes_under_them_and_tables_have_them_apart(cli):
    arguments = "hist", write("x\n0\n0\n1\nNA\ninf\n"), "--bins", 2, "--range", 0, 2
    notes = "Skipped 1 of 5 rows for empty or NA cells: 1 in x\nOutside the range of x: 0 below, 1 above\n"
    bars = f"x       count\n[0, 1)      2  {'█' * 25}\n[1, 2]      1  {'█' * 12}▌\n"
    assert cli.run(*arguments) == (0, bars + notes, "")
    assert cli.run(*arguments, "--format", "csv") == (0, "low,high,count\n0.0,1.0,2\n1.0,2.0,1\n", notes)


def test_a_table_of_two_axes_has_a_row_for_each_cell(cli):
    file = write("a,b\n0,0\n2,4\n2,4\n")
    _, out, _ = cli.run("hist", file, "-c", "a", "-c", "b", "--bins", 1, "--bins", 2, "--format", "csv")
    assert out == "x_low,x_high,y_low,y_high,count\n0.0,2.0,0.0,2.0,1\n0.0,2.0,2.0,4.0,2\n"


def gaussian_density(offsets, bandwidth, weights=None):
    kernels = np.exp(-0.5 * (offsets / bandwidth) ** 2) / (bandwidth * math.sqrt(2 * math.pi))
    return np.average(kernels, axis=-1, weights=weights)


def test_kde_is_the_sum_of_kernels(cli):
    cli.use_small_batches()
    file = save("csv", x=X, w=Y**2)
    result = cli.json("kde", file, "-c", "x")
    assert result["bandwidth"] == pytest.approx(X.std(ddof=1) * len(X) ** -0.2)
    expected = gaussian_density(np.subtract.outer(result["points"], X), result["bandwidth"])
    assert result["density"] == pytest.approx(expected, abs=1e-4)
    result = cli.json(
        "kde", file, "-c", "x", "--weights", "w", "--bandwidth", 0.5, "--points", 3, "--range", -1, 1
    )
    expected = gaussian_density(np.subtract.outer([-1, 0, 1], X), 0.5, Y**2)
    assert result["density"] == pytest.approx(expected, abs=1e-4)


def test_the_default_grid_is_thinned_to_fit_a_terminal(cli):
    file = save("npy", x=X, y=Y)
    assert len(cli.run("kde", file, "-c", "x")[1].splitlines()) == 1 + 32 + 1
    assert len(cli.run("kde", file, "-c", "x", "-c", "y")[1].splitlines()) == 1 + 18 + 3


def test_kde_of_times_and_numbers_is_per_unit(cli):
    file = write("t,x\n2026-01-01,0\n2026-01-03,0\n")
    options = "--unit", "d", "--bandwidth", 2, "--bandwidth", 1, "--points", 3
    ranges = "--range", "2026-01-01", "2026-01-02", "--range", -1, 1
    result = cli.json("kde", file, "-c", "t", "-c", "x", *options, *ranges)
    assert result["points"][0][1] == "2026-01-01T12:00:00.000000"
    in_time = gaussian_density(np.subtract.outer([0, 0.5, 1], [0, 2]), 2)
    expected = np.outer(in_time, gaussian_density(np.array([[-1], [0], [1]]), 1))
    assert np.array(result["density"]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("command", ["hist", "kde"])
@pytest.mark.parametrize("more", [[], ["-c", "t"]], ids=["1d", "2d"])
def test_pictures_show_names_as_text(cli, command, more):
    matplotlib = pytest.importorskip("matplotlib")
    name = r"cost $\bad{ in $"
    file = save("csv", **{name: X, "t": TIMES.astype("M8[s]") + np.arange(300)})
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        status, _, err = cli.run(command, file, "-c", name, *more, "--plot", "p.SVG")
    assert (status, err) == (0, "")
    assert f">{name}<" in pathlib.Path("p.SVG").read_text()
