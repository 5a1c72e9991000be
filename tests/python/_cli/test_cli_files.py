"""Files as people save them, and what the command says about those that it cannot read."""

import bz2
import decimal
import gzip
import io
import lzma
import os
import pathlib
import pickle
import sqlite3
import sys
import tarfile
import types

import numpy as np
import pytest
from cli_runner import assert_histogram, cli, save, write  # noqa: F401
from platforms import posix_only

# ruff: noqa: F811

CLEAN = "name,mass,year\nAdélie,1250.5,2007\nGentoo,NA,2008\nChinstrap,-3.25,2009\nAdélie,700,2009\n"
EXPECTED = np.histogram([1250.5, -3.25, 700])
SEMICOLONS = CLEAN.replace(",", ";")

SAME = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "byte-order mark": "\ufeffmass\n1250.5\nNA\n-3.25\n700",
    "windows": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).replace("2009\n", "2009\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n,\n"),
    "title": "Birds by mass, 2007\n\n" + CLEAN,
    "padded title": "mass,,\n,,\n" + CLEAN,
    "title over one column": "Birds, by mass\nmass\n1250.5\n\n-3.25\n700\n",
    "separator line": "sep=;\n" + SEMICOLONS,
    "letter case": CLEAN.upper().replace(",NA", ",na"),
    "padding": CLEAN.replace(",", " ,\xa0 "),
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quoted breaks": CLEAN.replace("Gentoo", '"Gen,""\ntoo"'),
    "lone quote": CLEAN.replace("Gentoo", '5" chick'),
    "trailing separators": CLEAN.replace("\n", ",\n").replace("year,", "year"),
    "spellings": CLEAN.replace("-", "\u2212").replace("700", "+7E2"),
    "json": '\ufeff{"mass": 1250.5}\r\n\r\n{"other": 1}\n{"mass": "-3.25"}\n{"a": [1], "mass": 700}',
    "json array": '\ufeff[\r\n {\n"mass": 1250.5, "a": "\\n\\",]"\n},\n{},{"mass":"-3.25"},\n{"mass": 700}]',
    "aligned": CLEAN.replace(",", "  \t ").replace("\n", " \n  "),
    "comments": "# Birds, by mass\n%\n" + CLEAN,
}


@pytest.mark.parametrize("form", SAME)
def test_other_forms_give_the_result_of_the_clean_file(cli, form):
    result = cli.json("hist", write(SAME[form], "t.CSV"), "-c", "mass")
    assert_histogram(result, *EXPECTED)
    assert (result["rows"], result["skipped"]) == (4, 1)


@pytest.mark.parametrize(
    ("content", "advice", "options"),
    [
        (SEMICOLONS.replace(".", ","), "--decimal ,", ["--decimal", ","]),
        ("mass\n700\nNA\nNA\nNA\n1250,5\n-3,25\n" + "NA\n" * 3, "--decimal ,", ["--decimal", ","]),
        ("mass\n1250,5\n-3,25\n700\n", "--decimal ,", ["--decimal", ","]),
        (CLEAN.replace("1250.5", '"1,250.5"'), "--thousands ','", ["--thousands", ","]),
        (CLEAN.replace("1250", "1\xa0250"), "--thousands ' '", ["--thousands", " "]),
        (CLEAN.replace("1250", "1'250"), "--thousands", ["--thousands", "'"]),
        (SEMICOLONS.replace(".", ",").replace("1250", "1.250"), "--thousands '.'", ["--thousands", "."]),
        (CLEAN.encode("utf-16"), "--encoding utf-16", ["--encoding", "utf-16"]),
        (CLEAN.replace("é", "e").encode("utf-16-le"), "--encoding", ["--encoding", "utf-16-le"]),
        (CLEAN.encode("cp1252"), "--encoding cp1252", ["--encoding", "cp1252"]),
        (CLEAN.replace("NA", "n/a"), "--na", ["--na", "N/A"]),
        (CLEAN.replace(",", "^"), "name^mass^year", ["--separator", "^"]),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("--") else "",
)
def test_an_ambiguous_file_names_the_option_that_reads_it(cli, content, advice, options):
    assert advice in cli.error("hist", write(content), "-c", "mass")
    assert_histogram(cli.json("hist", "t.csv", "-c", "mass", *options), *EXPECTED)


def test_a_point_beside_decimal_commas_is_not_guessed(cli):
    arguments = "hist", write("a;b\n1,5;3.750\n2,5;4.250\n"), "-c", "b", "--bins", 1
    assert "--thousands ." in cli.error(*arguments)
    assert cli.json(*arguments, "--thousands", ".")["edges"] == [3750, 4250]
    assert cli.json(*arguments, "--decimal", ".")["edges"] == [3.75, 4.25]


@pytest.mark.parametrize(
    ("first", "second", "form"),
    [
        ("01/02/2026", "03/02/2026", "%d/%m/%Y"),
        ("02-01-26", "02-03-26", "%m-%d-%y"),
        ("1 Feb 2026 1:00 PM", "3 Feb 2026 1:00 PM", "%d %b %Y %I:%M %p"),
    ],
)
def test_day_and_month_are_not_guessed(cli, first, second, form):
    arguments = "hist", write(f"t\n{first}\n{second}\n"), "-c", "t", "--diff", "--unit", "d", "--bins", 1
    assert "--date-format" in cli.error(*arguments)
    assert cli.json(*arguments, "--date-format", form)["edges"] == [1.5, 2.5]


def test_a_first_row_of_numbers_is_never_lost_by_a_guess(cli):
    assert cli.json("hist", write("5,7\n0,1\n"), "-c", 0)["rows"] == 2
    assert cli.json("hist", write("2025,2026\n0,1\n"), "-c", 2026)["rows"] == 1
    assert "--no-header" in cli.error("hist", write("0,1\n2,3\n"), "-c", 0)
    assert cli.json("hist", "t.csv", "-c", 0, "--no-header")["rows"] == 2
    assert cli.json("hist", "t.csv", "-c", 0, "--skip", 0)["rows"] == 1


def test_a_block_does_not_end_within_quotes(cli):
    cli.use_small_batches()
    file = write("note,x\n" + "".join(f'"{"line,1" + chr(10):-<9}{chr(10) * 70}",{i}\n' for i in range(60)))
    assert_histogram(cli.json("hist", file, "-c", "x"), *np.histogram(np.arange(60)))


def test_a_key_may_first_appear_late(cli):
    cli.use_small_batches()
    result = cli.json("hist", write('{"a": 1}\n' * 400 + '{"b": 2.5}\n', "t.jsonl"), "-c", "b", "--bins", 1)
    assert (result["edges"], result["skipped"]) == ([2, 3], 400)


@pytest.mark.parametrize("kind", ["tsv", "jsonl", "parquet"])
def test_names_stay_text(cli, kind):
    name = """it's a "b/~c"); -- [/bold] $.*"""
    file = save(kind, other=np.array([7, 8]), **{name: np.array([1, 2])})
    pattern = f"o'd d[1]{'*' if os.name == 'posix' else ''}.{kind}"  # Windows allows no * in a name
    os.rename(file, pattern)
    write("other\n1\n", f"o'd d1.{kind}")
    assert cli.json("hist", pattern, "-c", name, "--bins", 1)["edges"] == [1, 2]


@posix_only
def test_a_file_name_is_never_a_pattern_or_a_url(cli):
    write("x\n1\n")
    for name in ("*.csv", f"file://{os.getcwd()}/t.csv"):
        assert "No such file" in cli.error("hist", name, "-c", "x")


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "npy"])
def test_standard_input_takes_every_format(cli, monkeypatch, kind):
    content = pathlib.Path(save(kind, x=np.arange(9))).read_bytes()
    monkeypatch.setattr(sys, "stdin", types.SimpleNamespace(buffer=io.BytesIO(content), isatty=lambda: False))
    assert_histogram(cli.json("hist", "-", "-c", "x"), *np.histogram(np.arange(9)))


def compress(codec, content):
    if codec == "zstd":
        return pytest.importorskip("pyarrow").compress(content, "zstd", asbytes=True)
    return {"gzip": gzip, "bz2": bz2, "xz": lzma}[codec].compress(content)


@pytest.mark.parametrize("codec", ["gzip", "zstd", "bz2", "xz"])
def test_compressed_files_are_read_whole_or_refused(cli, codec):
    if codec == "zstd" and sys.version_info < (3, 14):
        pytest.importorskip("backports.zstd")
    for kind in ("csv", "jsonl", "npy"):
        content = pathlib.Path(save(kind, x=np.arange(99))).read_bytes()
        packed = compress(codec, content[:50]) + compress(codec, content[50:])  # as `cat` joins them
        assert_histogram(cli.json("hist", write(packed, "packed"), "-c", "x"), *np.histogram(np.arange(99)))
    assert "could not decompress" in cli.error("hist", write(packed[:-9], "cut"), "-c", "x")


@pytest.mark.parametrize(
    ("content", "column"),
    [
        (f"[{2**62}, null, {2**62 + 1},\n{2**62 + 4}]", 0),
        ("[[0, 2.5], [0], [0, 3.5],\n [0, 6.5]\n]", 1),
        ("[2, 0]\n[null, 0]\n[3, 0]\n[6, 0]\n", 0),
    ],
    ids=["values", "rows", "lines"],
)
def test_json_arrays_have_numbered_columns(cli, content, column):
    result = cli.json("hist", write(content), "-c", column, "--diff")
    assert_histogram(result, *np.histogram([1, 3]))
    assert result["skipped"] == 1


def test_other_formats_are_named(cli):
    np.savez("a.npz", [1])
    with tarfile.open("a.tar.gz", "w:gz") as archive:
        archive.add(write(CLEAN))
    with sqlite3.connect("a.db") as database:
        database.execute("CREATE TABLE t (x)")
    database.close()
    pa = pytest.importorskip("pyarrow")
    pytest.importorskip("pyarrow.feather").write_feather(pa.table({"x": [1]}), "a.arrow")
    write(pickle.dumps([1]), "a.pkl")
    write(b"\x89HDF\r\n\x1a\n\0", "a.h5")
    write("<!DOCTYPE html>\n<p>Not found\n", "a.csv")
    names = {"npz": "zip", "tar.gz": "tar", "db": "SQLite", "arrow": "Feather", "pkl": "pickle", "h5": "HDF"}
    for suffix, name in (names | {"csv": "HTML"}).items():
        assert name in cli.error("hist", f"a.{suffix}", "-c", "x").partition("found")[2]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "npy"])
@pytest.mark.parametrize(("dtype", "mark"), [("f8", "-9999"), ("i8", "-9999.0"), ("f8", "-9.999e3")])
def test_a_missing_value_matches_however_it_is_spelled(cli, kind, dtype, mark):
    result = cli.json("hist", save(kind, x=np.array([1, -9999, 4], dtype)), "--na", mark, "--bins", 1)
    assert (result["edges"], result["skipped"]) == ([1, 4], 1)


@pytest.mark.parametrize(
    ("values", "mark", "skipped"),
    [
        (np.array([1, -99.9], "f4"), "-99.9", 1),
        (np.array([1, 255], "u1"), "-1", 0),
        (np.array([1, 2]), "1.5", 0),
        (np.array([1, 2**62, 2**62 + 1]), 2**62 + 1, 1),
        (np.array([1, np.inf], "f4"), "1e300", 0),
        (np.array([1, np.inf]), "inf", 1),
    ],
)
def test_a_missing_value_matches_no_other_number(cli, values, mark, skipped):
    assert cli.json("hist", save("npy", x=values), "--na", mark, "--range", 0, 9)["skipped"] == skipped


def test_a_missing_value_may_have_a_decimal_comma(cli):
    file = write("x\n-99,90\n1,5\n-999\n")
    assert cli.json("hist", file, "--decimal", ",", "--na", "-99,9", "--bins", 1)["edges"] == [-999, 1.5]


@pytest.mark.parametrize(
    ("kind", "column", "option"),
    [
        ("csv", "x --diff", "--unit d"),
        ("csv", "t", "--unit d"),
        ("csv", "x", "--date-format %d/%m/%Y"),
        ("csv", "t", "--decimal ,"),
        ("jsonl", "t", "--thousands ."),
        ("jsonl", "x", "--skip 0"),
        ("jsonl", "x", "--separator ;"),
        ("parquet", "x", "--date-format %Y%m%d"),
        ("parquet", "x", "--encoding utf-8"),
        ("parquet", "t", "--na 0"),
        ("npy", "x", "--na none"),
        ("npy", "x", "--decimal ,"),
        ("npy", "x", "--no-header"),
    ],
)
def test_an_option_with_no_effect_is_refused(cli, kind, column, option):
    file = save(kind, x=np.array([20260131, 20260201]), t=np.array(["2026-01-31", "2026-02-01"], "M8[D]"))
    assert cli.json("hist", file, "-c", *column.split())["rows"] == 2
    message = cli.error("hist", file, "-c", *column.split(), *option.split())
    assert f"{option.split()[0]}: has no effect" in message


def test_an_option_needs_only_one_column_to_act_on(cli):
    file = write("t;x\n20260131;0,5\n20260201;1\n20260204;3\n")
    options = "--diff", "--unit", "d", "--date-format", "%Y%m%d", "--decimal", ",", "--bins", 1
    assert cli.json("hist", file, "-c", "t", "-c", "x", *options)["edges"] == [[1, 3], [0.5, 2]]


def test_the_first_bad_cell_is_named_whichever_block_is_parsed_first(cli):
    cli.use_small_batches()
    file = write("x\n" + "NA\n" * 1000 + "1\n" * 749 + "2026-01-01\n" * 300 + "bad\n" * 1000)
    assert "expected numbers, found '2026-01-01' in row 1750" in cli.error("hist", file)


def test_parquet_types_and_names(cli):
    pa = pytest.importorskip("pyarrow")
    columns = {
        "nested": [{"a": 1, "b": [2]}] * 3,
        "ab": [0, 0, 0],
        "AB": [1, None, 4],
        "file_row_number": [1.0, 4.0, None],
        "text": [" 1", "NA", "4.0"],
        "decimal": [decimal.Decimal("1.00"), decimal.Decimal("4.00"), None],
        "zoned": pa.array([0, 10**9, 5 * 10**9], pa.timestamp("ns", "Asia/Tokyo")),
    }
    file = save("parquet", **columns)
    for name in list(columns)[2:]:
        result = cli.json("hist", file, "-c", name, "--bins", 1, *["--diff"] * (name == "zoned"))
        assert (result["counts"], result["edges"]) == ([2], [1, 4])
    assert "fits 'ab', 'AB'" in cli.error("hist", file, "-c", "Ab")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", "-c x", "empty"),
        ("\n,\n", "-c x", "no column"),
        ("x,y\n", "-c x", "no rows of data"),
        ("x,y\nNA,1\n,2\n", "-c x", "empty or NA cell in every row"),
        ("Title\nx,y\n1,2\n", "-c z", "The columns are 'x', 'y'"),
        ("x,y\n1,2\n3,4\n", "-c 1", "The columns are 'x', 'y'"),
        (",2026\n0,1\n1,5\n", "-c 5", "The columns are"),
        ("id,2026\na,1\nb,5\n", "-c 5", "The columns are 'id', '2026'"),
        ("x,y\nab,2\ncd,4\n", "-c ab", "The columns are 'x', 'y'"),
        ("x,y\n1,2\n", "", "The columns are 'x', 'y'"),
        ("x,y\n1,2\n", "-c x --weights w", "--weights: no column is named 'w'"),
        ("x,x\n1,2\n", "-c x", "only one column"),
        ("x\n1\n12 kg\n", "", "found '12 kg' in row 2"),
        ("x\n1\n1_0\n", "", "found '1_0'"),
        ("x;y\n1,23;1\n", "-c x --thousands ,", "found '1,23'"),
        ("x\n2026-01-01\n2026-02-30\n", "", "found '2026-02-30'"),
        ("x\n2026-01-01 10:00 CST\n", "", "--date-format"),
        ("x,y\n1,2\n3\n5,6\n", "-c x", "the row '3'"),
        ("x,y\n1,2\n3,4,5\n5,6\n", "-c x", "the row '3,4,5'"),
        ("x,y\n1,2\n3,4,5,6,7\n5,6\n", "-c x", "the row '3,4,5,6,7'"),
        ("x,y\n1,2,3\n4,5,6\n", "-c x", "the row '1,2,3'"),
        ('x,y\n1,2\n"3,4\n5,6\n', "-c x", "closing quote"),
        ('{"x": 1}\n{"x": 2\n', "-c x", """found '{"x": 2'"""),
        ('{"x": true}\n', "-c x", "found 'true'"),
        ('[{"x": 1}, {"x": 2', "-c x", "one whole JSON array"),
        ('[{"x": 1}]\n{"x": 2}', "-c x", "one whole JSON array"),
        ('{\n "rows": [{"x": 1}]\n}', "-c x", "jq"),
        ('{"type": "FeatureCollection", "features": []}', "-c x", "GeoJSON"),
        ('{"type": "FeatureCollection", "features": [\n{}]}', "-c x", "GeoJSON"),
        ("[]", "-c x", "found none"),
        ("x,y\ns,m\n1,2\n", "-c y", "gives units"),
        ("x\n1\ninf\n", "", "pass --range"),
        ("x\n1\n", "--diff", "at least two"),
        (f"x\n{2**63 - 1}\n-5\n", "--diff", "fit 64 bits"),
        ("x\n0\n", "--log", "above 0"),
        ("x\n1\n", "--log --range 0 1", "above 0"),
        ("x\n2026-01-01\n", "--log", "--diff"),
        ("x\n2026-01-01\n", "--range 0 1", "expected times"),
        ("x\n1\n", "--range 2026-01-01 2026-01-02", "expected numbers"),
        ("x\n1\n", "--range 2 1", "lower limit first"),
        ("x\n1\n", "--range 0 nan", "finite"),
        ("x\n1\n", "--bins 0", "--bins"),
        ("x\n1\n", "--bins 99999999999", "bins"),
        ("x\n1\n", "--bins 2 --bins 3", "once for each column"),
        ("x\n1\n", "-c x -c x -c x", "one or two"),
        ("x\n1\n", "--encoding rot13", "--encoding"),
        ("x\n1\n", "--device cuda:99", "cuda"),
        ("x,w\n1,inf\n", "-c x --weights w", "finite"),
    ],
)
def test_bad_input_gets_a_short_message(cli, content, options, message):
    assert message in cli.error("hist", write(content), *options.split())


def test_files_that_cannot_be_read_are_named(cli):
    assert "absent.csv: No such file" in cli.error("hist", "absent.csv", "-c", "x")
    assert "Is a directory" in cli.error("kde", ".", "-c", "x")
    for kind, message in ("parquet", "damaged"), ("npy", "whole .npy file"):
        content = pathlib.Path(save(kind, x=np.arange(50))).read_bytes()
        assert message in cli.error("hist", write(content[:-20], f"cut.{kind}"), "-c", "x")
        assert message in cli.error("hist", write("x\n1\n", f"text.{kind.upper()}"), "-c", "x")


def test_arrays_of_other_things_are_refused(cli):
    for array, message in [([{}], "objects"), (["a"], "<U1"), ([1j], "complex"), ([[[1]]], "shape")]:
        np.save("a.npy", np.array(array))
        assert message in cli.error("hist", "a.npy")


def test_a_picture_that_cannot_be_saved_is_refused_before_the_work(cli):
    pytest.importorskip("matplotlib")
    assert "--plot: cannot write" in cli.error("hist", "absent.csv", "--plot", "absent/p.png")
    assert ".png" in cli.error("hist", "absent.csv", "--plot", "p.txt")
    write("old", "old.png")
    for name in ("old.png", "new.png"):
        assert "absent.csv" in cli.error("hist", "absent.csv", "--plot", name)
    assert {path.name: path.read_text() for path in pathlib.Path().iterdir()} == {"old.png": "old"}


def test_arrays_need_no_extra_and_the_rest_say_what_to_install(cli, monkeypatch):
    for module in ("duckdb", "rich.console", "matplotlib.figure"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    np.save("a.npy", np.arange(5))
    assert_histogram(cli.json("hist", "a.npy"), *np.histogram(np.arange(5)))
    assert "pip install 'ogive[cli]'" in cli.error("hist", write("x\n1\n"))
    assert "pip install 'ogive[plot]'" in cli.error("hist", "a.npy", "--plot", "p.png")
