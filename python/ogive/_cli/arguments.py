"""Defines, parses and validates the subcommands and their options."""

import argparse
import codecs
import contextlib
import re
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from ogive._cli.table import UNITS, Options
from ogive._cli.text import ALIGNED
from ogive._core import Statistic

_STATISTICS = list(Statistic.__members__)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # by default -1e3 is read as an option

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ogive: {message}\nSee '{self.prog} --help'.\n")


def parse(argv: Sequence[str] | None) -> Options:
    parser = _Parser(prog="ogive", description="Histograms, statistics and densities of a file's columns.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    hist = _table_command(commands, "hist", "an exact histogram, in constant memory")
    hist.add_argument("--bins", type=_count, action="append", metavar="N", help="how many bins (default: 10)")
    hist.add_argument("--log", action="store_true", help="bins of equal ratio instead of equal width")
    hist.add_argument("--by", metavar="COLUMN", help="one histogram for each category in this column")
    hist.add_argument("--value", metavar="COLUMN", help="report statistics of this column in each bin")
    hist.add_argument(
        "--statistic",
        type=_statistics,
        metavar="LIST",
        help=f"some of {','.join(_STATISTICS)} and quantiles such as 0.99 (default: mean,std,count)",
    )
    hist.add_argument(
        "--ddof", type=_whole_number, metavar="N", help="var and std divide by n - N (default: 0)"
    )

    kde = _table_command(commands, "kde", "a kernel density estimate on a grid")
    kde.add_argument("--points", type=_count, action="append", metavar="N", help="how many grid points")
    kde.add_argument(
        "--bandwidth",
        type=_bandwidth,
        action="append",
        help="the kernel's standard deviation, or a rule: scott (default), silverman, isj or loo",
    )
    kde.set_defaults(value=None, by=None)
    _describe_command(commands)
    commands.add_parser("devices", help="list the devices that Ogive can run on")

    options = parser.parse_args(argv)
    if options.command != "devices":
        _check(options, commands.choices[options.command])
    return options


def _table_command(commands: Any, name: str, summary: str) -> _Parser:
    parser: _Parser = commands.add_parser(
        name,
        help=summary,
        description=f"Compute {summary}.",
        epilog="With two columns, give an option of an axis once for both, or once for each.",
    )
    add = parser.add_argument
    add("-c", "--column", action="append", default=[], help="the column's name; give two for 2-D")
    add("--range", nargs=2, type=_limit, action="append", metavar=("LO", "HI"), help="numbers, times or auto")
    add("--weights", metavar="COLUMN", help="the column of each row's weight")
    add("--diff", action="store_true", help="use the differences between successive rows")
    add("--unit", choices=UNITS, help="the unit of gaps between times (default: s)")
    add("--format", choices=["bars", "json", "csv"], default="bars", help="what to print (default: bars)")
    add("--plot", metavar="FILE", help="also save a picture, such as a .png, .svg or .pdf")
    _add_file_options(parser)
    return parser


def _describe_command(commands: Any) -> None:
    summary = "the count, extremes, mean, standard deviation and exact quantiles of each column"
    parser = commands.add_parser("describe", help=summary, description=f"Print {summary}.")
    add = parser.add_argument
    add(
        "-c", "--column", action="append", default=[], help="a column's name (default: all but those of text)"
    )
    quartiles = [0.25, 0.5, 0.75]
    add("--quantiles", type=_quantiles, default=quartiles, metavar="LIST", help="(default: 0.25,0.5,0.75)")
    add("--format", choices=["table", "json", "csv"], default="table", help="what to print (default: table)")
    _add_file_options(parser)


def _add_file_options(parser: _Parser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a text table, JSON, Parquet or .npy; - is standard input"
    )
    parser.add_argument("--device", help="where to compute: a name from 'ogive devices'")
    add = parser.add_argument_group("reading text").add_argument
    add("--separator", type=_separator, metavar="CHAR", help="what divides the cells, or 'tab' or 'spaces'")
    add("--skip", type=_whole_number, metavar="N", help="how many lines are above the header")
    add("--no-header", action="store_true", help="no row has names: the columns are 0, 1, ...")
    add("--comment", metavar="CHARS", help="skip lines that start with one of these; '' skips none")
    add("--encoding", type=_encoding, help="such as utf-16 or cp1252 (default: utf-8)")
    add("--decimal", choices=[".", ","], metavar="CHAR", help="the decimal mark: . (default) or ,")
    add("--thousands", choices=[",", ".", " ", "'", "_"], metavar="CHAR", help="the mark between thousands")
    add("--date-format", metavar="FORMAT", help="how times are written, such as %%d/%%m/%%Y")
    missing = "text or a number that marks a missing value"
    add("--na", action="append", default=[], metavar="TEXT", help=missing)


def _check(options: Options, parser: argparse.ArgumentParser) -> None:
    """Validates the options, records in `given` which were passed, and expands per-axis options to lists."""
    options.given = {
        name for name, value in vars(options).items() if value is not False and value not in (None, [])
    }
    options.encoding = options.encoding or "utf-8"
    if options.thousands == "." and options.decimal is None:
        options.decimal = ","
    if options.thousands and options.thousands == options.decimal:
        parser.error(f"--thousands: expected another mark than --decimal, found {options.decimal!r} for both")
    if options.command == "describe":
        return
    for name in sorted(options.given & {"statistic", "ddof"}) if options.value is None else []:
        parser.error(f"--{name}: expected --value COLUMN with it, found none")
    if options.value is not None:
        options.statistic = options.statistic or ["mean", "std", "count"]
    options.unit, axes = options.unit or "s", max(len(options.column), 1)
    if axes > 2:
        parser.error(f"-c: expected one or two columns, found {axes}")
    if options.by is not None and options.diff:
        parser.error("--by: expected no --diff with it, since successive rows may be in different categories")
    if options.by is not None and options.plot is not None and axes > 1:
        parser.error("--plot: expected one column with --by, found two")
    defaults = {"range": [None, None], "bins": 10, "points": None, "bandwidth": "scott"}
    for name in defaults.keys() & vars(options):
        given = getattr(options, name) or [defaults[name]]
        if len(given) > axes:
            parser.error(f"--{name}: expected it at most once for each column, found it {len(given)} times")
        setattr(options, name, given * (axes // len(given)))


def _bad_option(expected: str, found: str) -> argparse.ArgumentTypeError:
    return argparse.ArgumentTypeError(f"expected {expected}, found {found!r}")


def _whole_number(text: str) -> int:
    if not text.isdecimal():
        raise _bad_option("a whole number", text)
    return int(text)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise _bad_option("a whole number above 0", text)
    return int(text)


def _quantiles(text: str) -> list[Any]:
    return [_quantile(word, "quantiles from 0 to 1, such as 0.5,0.99") for word in text.split(",")]


def _statistics(text: str) -> list[Any]:
    expected = f"{', '.join(_STATISTICS)} or quantiles from 0 to 1"
    words = [word.strip().lower() for word in text.split(",")]
    return [word if word in _STATISTICS else _quantile(word, expected) for word in words]


def _quantile(text: str, expected: str) -> float:
    """Also takes a percentage, which is how a quantile is printed."""
    with contextlib.suppress(ValueError):
        share = float(text.rstrip().removesuffix("%") + "e-2" if "%" in text else text)
        if 0 <= share <= 1:
            return share
    raise _bad_option(expected, text)


def _bandwidth(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _limit(text: str) -> int | float | np.datetime64 | None:
    if text == "auto":
        return None
    try:
        if time := re.fullmatch(r"(\d{4}-\d\d(?:-\d\d(?:[T ][\d:.]+)?)?)(?:Z|([+-])(\d\d):?(\d\d))?", text):
            local, sign, hours, minutes = time.groups()
            offset = int(sign + hours) * 60 + int(sign + minutes) if sign else 0
            return np.datetime64(local) - np.timedelta64(offset, "m")
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        raise _bad_option("a number, a time such as 2026-01-31T12:00, or auto", text) from None


def _separator(text: str) -> str:
    if text == "spaces":
        return ALIGNED
    separator = "\t" if text in ("tab", r"\t") else text
    if len(separator) != 1 or separator in '"\r\n':
        raise _bad_option("one character other than a quote, 'tab' or 'spaces'", text)
    return separator


def _encoding(text: str) -> str:
    try:
        "".encode(text)
    except (LookupError, UnicodeError):
        raise _bad_option("an encoding such as utf-16 or cp1252", text) from None
    return codecs.lookup(text).name
