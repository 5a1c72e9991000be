"""`ogive describe`: the count, extremes, mean, spread and exact quantiles of each column."""

import csv
import json
import sys
from typing import Any

import numpy as np

from ogive._arrays.dtypes import is_time
from ogive._cli import terminal
from ogive._cli.columns import Columns
from ogive._cli.progress import Progress
from ogive._cli.report import plain
from ogive._cli.table import NotNumbers, Options, Table, excerpt, find_column
from ogive._statistics.pieces import SummaryInPasses
from ogive._statistics.summary import Key, Wanted, statistic_name

#: The statistics of one column, by name. One that it lacks is None.
Row = dict[str, Any]


def compute(table: Table, options: Options, progress: Progress) -> tuple[list[Row], list[str]]:
    """A row for each column, and notes. Unless columns are named, those of text are left out."""
    named = [find_column("-c", name, table.names) for name in options.column]
    chosen = list(dict.fromkeys(named or range(len(table.names))))
    skipped: list[NotNumbers] = []
    while chosen:
        try:
            rows = _describe(Columns(table, chosen, options, progress))
        except NotNumbers as error:
            if named:
                raise
            skipped.append(error)
            chosen = [i for i in chosen if table.names[i] != error.name]
        else:
            return rows, table.notes + [f"Left out {excerpt(each.name)}: {each.reason}" for each in skipped]
    raise ValueError(f"{options.file}: expected a column of numbers or times, found none; {skipped[0]}")


def _describe(columns: Columns) -> list[Row]:
    keys: list[Key] = ["count", "mean", "std", "min", *columns.options.quantiles, "max"]
    rows, summaries = columns.run_pass("Summarizing", lambda: _first_pass(columns, keys))
    if not summaries:
        cause = "only empty or NA cells" if rows else "no rows of data"
        raise ValueError(f"{columns.options.file}: expected numbers, found {cause}")
    while unfinished := {i: summary for i, summary in summaries.items() if not summary.is_done}:
        _narrow(columns, unfinished)
    described = []
    for i, name in enumerate(columns.names):
        found = {key: each[()] for key, each in summaries[i].results().items()} if i in summaries else {}
        count = int(found.get("count", 0))
        statistics = {statistic_name(key): found.get(key) for key in keys[1:]}
        if count or name:  # a separator at the end of each row makes a column with neither
            described.append({"column": name, "count": count, "missing": rows - count, **statistics})
    return described


def _first_pass(columns: Columns, keys: list[Key]) -> tuple[int, dict[int, SummaryInPasses]]:
    """The number of rows, and a summary for each column that has a value, by its position."""
    rows, summaries, kinds = 0, {}, {}
    for arrays, absent in columns.batches():
        rows += len(arrays[0])
        for i, (array, mask) in enumerate(zip(arrays, absent, strict=True)):
            if mask.all():  # its dtype may be unknown yet
                continue
            if i not in summaries:
                own = [key for key in keys if not (is_time(array.dtype) and key in ("mean", "std"))]
                summaries[i] = SummaryInPasses([], Wanted.of(own, ddof=1), columns.options.device)
                kinds[i] = array.dtype.kind
                if len(kinds) == len(arrays):
                    columns.refuse_unused_options([kinds[j] for j in range(len(arrays))])
            summaries[i].add([], array[~mask])
    for summary in summaries.values():
        summary.end_pass()
    return rows, summaries


def _narrow(columns: Columns, summaries: dict[int, SummaryInPasses]) -> None:
    """A further pass, which parses only the columns of these summaries."""
    some = Columns(columns.table, [columns.chosen[i] for i in summaries], columns.options, columns.progress)
    columns.progress.begin("Narrowing down quantiles")
    for arrays, absent in some.batches():
        for summary, array, mask in zip(summaries.values(), arrays, absent, strict=True):
            if not mask.all():
                summary.add([], array[~mask])
    for summary in summaries.values():
        summary.end_pass()


def write(rows: list[Row], notes: list[str], form: str) -> None:
    if form == "table":
        cells = [[terminal.printable(row["column"]), *map(_text, list(row.values())[1:])] for row in rows]
        terminal.show([*terminal.aligned([list(rows[0]), *cells]), *notes])
        return
    rows = [{name: plain(value) for name, value in row.items()} for row in rows]
    if form == "json":
        print(json.dumps(rows))
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows([rows[0], *(row.values() for row in rows)])
    terminal.show_notes(notes)


def _text(value: Any) -> str:
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto"))
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.10g}"
    return "" if value is None else str(value)
