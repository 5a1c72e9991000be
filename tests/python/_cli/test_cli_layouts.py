"""Text tables with no header, with comments, or with aligned columns: no row is lost without a word."""

import io
import json
import random

import numpy as np
import pytest
from cli_runner import assert_histogram, cli, write  # noqa: F401

# ruff: noqa: F811

#: The file, the options, the values that must be read, and the start of the note that must come with them.
READ = {
    "gap in the first row": ("5,\n1,6\n2,7\n", "-c 0", [5, 1, 2], ""),
    "NA in the first row": ("5,NA\n1,6\n2,7\n", "-c 0", [5, 1, 2], ""),
    "decimal commas": ("1,5\n2,5\n4,25\n", "-c 0 --decimal ,", [1.5, 2.5, 4.25], ""),
    "decimal commas and semicolons": ("1,5;2,5\n3,5;7,5\n", "-c 1 --decimal ,", [2.5, 7.5], ""),
    "decimal commas and spaces": ("1,5 2,5\n3,5 7,5\n", "-c 1 --decimal ,", [2.5, 7.5], ""),
    "commas between thousands": ("1,250\n2,500\n", "--thousands ,", [1250, 2500], ""),
    "typeset minus": ("\u22121.5\n1\n2\n", "", [-1.5, 1, 2], ""),
    "times": ("2026-01-01 10:00:00 UTC\n2026-01-01 10:00:30 UTC\n", "--diff", [30], ""),
    "dates in a given form": (
        "01-Mar-2026\n03-Mar-2026\n",
        "--diff --unit d --date-format %d-%b-%Y",
        [2],
        "",
    ),
    "numbers within labels": ("Flat 5\t2\nFlat 6\t9\n", "-c 1 --no-header", [2, 9], ""),
    "title and no header": ("Heights\n4,2\n3,5\n", "-c 1", [2, 5], "Skipped 1 line above"),
    "years for names": ("2025,2026\n0,1\n2,7\n", "-c 2026", [1, 7], "Took '2025', '2026' for the header"),
    "skip and no --no-header": ("Heights\n1\n2\n5\n", "--skip 1", [2, 5], "Took '1' for the header"),
    "pandas' numbered columns": (",0,1\n0,2,3\n1,5,9\n", "-c 0", [2, 5], "Took"),
    "title in brackets": ("[2026] Heights\nx\n1\n4\n", "-c x", [1, 4], "Skipped 1 line above"),
    "settings": ("Rate,100\nGain,2\n\nt,v\n0,2\n1,4\n", "-c v", [2, 4], "Skipped 2 lines above"),
    "aligned": ("n    x  wait\n1  3.6    79\n10 2.2   154\n", "-c wait", [79, 154], ""),
    "aligned below comments": (
        "% a\n" * 300 + " 1990  9 54.5\n 1990 10  5.5\n",
        "-c 2",
        [54.5, 5.5],
        "Skipped 300",
    ),
    "one aligned column": ("   x\n   1\n   4\n", "", [1, 4], ""),
    "single spaces with a gap": ("a b c\n1  3\n4 5 6\n", "-c c", [3, 6], ""),
    "tabs with gaps": ("1\t\t3\n4\t\t6\n", "-c 2", [3, 6], ""),
    "R's row names": ('"x" "y"\n"1" 1.5 20\n"2" 2.5 30\n', "-c x", [1.5, 2.5], ""),
    "quotes and trailing commas": ('"n","x"\n"a",1,\n"b",4,\n', "-c x", [1, 4], ""),
    "a column named #": ("Heights\n#,x\n1,5\n2,7\n", "-c x", [5, 7], "Skipped 1 line above"),
    "row commented out": (
        't,v\n1,2\n#2,900\n% a 5" gap\n3,4\n',
        "-c v",
        [2, 4],
        "Skipped 2 lines of comment",
    ),
    "mark within quotes": ('t,n,v\n1,"a\n#b",2\n3,c,4\n', "-c v", [2, 4], ""),
    "spreadsheet error": ("t,v\n1,2\n#N/A,9\n", "-c v", [2, 9], ""),
    "labels with a mark": ("colour,v\n#f00,2\nred,9\n", "-c v", [2, 9], "Counted 1 line"),
    "labels with a mark, no header": ("#f00,2\nred,9\n", "-c 1 --no-header", [2, 9], "Counted 1 line"),
    "labels and --comment": (
        "n,v\na,1\n!b,2\nc,9\n",
        "-c v --comment !",
        [1, 9],
        "Skipped 1 line of comment",
    ),
    "no comments": ("t,v\n1,2\n#2,9\n", "-c v --comment=", [2, 9], ""),
    "totals": ("n,v\na,1\nb,2\nTotal,3\n\n", "-c v", [1, 2, 3], "Counted the last row, 'Total,3'"),
}


@pytest.mark.parametrize("layout", READ)
def test_every_row_is_read_or_reported(cli, layout):
    content, options, values, note = READ[layout]
    status, out, err = cli.run("hist", write(content), *options.split(), "--format", "json")
    assert status == 0, err
    assert_histogram(json.loads(out), *np.histogram(values))
    assert err.startswith(note) if note else err == ""


@pytest.mark.parametrize(
    ("content", "column", "settled_by", "values"),
    [
        ("1,2.5,a\n2,3.5,b\n", 1, "--no-header", [2.5, 3.5]),
        ("0,note\n1,a\n4,b\n", 0, "--skip 0", [1, 4]),
        ("5.5,oak\n4.5,elm\n", 0, "--no-header", [5.5, 4.5]),
        ("# at 2 m\n0 1 5\n0 2 7\n", 2, "--no-header", [5, 7]),
        ("1,5;2,5\n3,5;7,5\n", 0, "--decimal ,", [1.5, 3.5]),
        ("1,250;1\n700;2\n", 0, "--thousands ,", [1250, 700]),
        ("n,v\na,1\n# a gap\nb,4\n", "v", "--comment '#'", [1, 4]),
        ("a b\n" + "1 10\n" * 300 + "1  9\n", "b", "--separator spaces", [10] * 300 + [9]),
    ],
    ids=range(8),
)
def test_two_readings_are_refused_with_the_option_that_settles_them(cli, content, column, settled_by, values):
    arguments = "hist", write(content), "-c", column
    assert settled_by in cli.error(*arguments)
    assert_histogram(cli.json(*arguments, *settled_by.replace("'", "").split()), *np.histogram(values))


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("column", ["x", "y", "1"])
def test_numpy_savetxt(cli, delimiter, column):
    cli.use_small_batches()
    table, text = np.random.default_rng(0).normal(size=(100, 2)), io.StringIO()
    np.savetxt(text, table, delimiter=delimiter, header=f"Run 7\nx{delimiter}y", footer="The end")
    result = cli.json("hist", write(text.getvalue()), "-c", column)
    assert_histogram(result, *np.histogram(table[:, int(column != "x")]))


@pytest.mark.parametrize("seed", range(40))
def test_a_table_with_no_header_is_read_whole_or_refused(cli, seed):
    rng = random.Random(seed)
    separator, mark = rng.choice([",.", ";.", ";,", "\t.", "\t,", " .", " ,"])
    values = [rng.randrange(-8, 40) / 4 for _ in range(5)]
    others = [["1", "2", "3"], ["oak", "elm"], ["2026-01-31"], ["NA", "7"]]
    columns = [rng.choices(pool, k=5) for pool in rng.sample(others, rng.randrange(4))]
    place = rng.randrange(len(columns) + 1)
    columns.insert(place, [f"{value:g}".replace(".", mark) for value in values])
    rows = [separator.join(row) for row in zip(*columns, strict=True)]
    file = write(rng.choice(["", "# Made up\n"]) + "\n".join(rows))
    arguments = "hist", file, "-c", place, "--decimal", mark, "--format", "json"
    status, out, err = cli.run(*arguments)
    if status:
        assert "--no-header" in err
        status, out, err = cli.run(*arguments, "--no-header")
    assert_histogram(json.loads(out), *np.histogram(values))
