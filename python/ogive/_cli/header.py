"""Finds the separator and the header among the first rows of delimited text."""

import contextlib
import csv
import statistics
from typing import NamedTuple

from ogive._cli.fields import CellSyntax
from ogive._cli.table import Options, folded, listed, wanted_names
from ogive._cli.text import ALIGNED, ONE_COLUMN, Text, single_spaced


class Row(NamedTuple):
    lines: range
    cells: list[str]
    values: int  # how many cells are numbers or times
    words: int  # how many are other text, less the marks of a missing value
    comment: bool
    quoted: bool


class Header(NamedTuple):
    separator: str
    row: Row  # if the file has no header, this has no lines and its cells are "0", "1", ...
    above: list[Row]  # titles and comments
    below: list[Row]  # the first rows of data


def find_header(text: Text, syntax: CellSyntax, options: Options) -> Header:
    wanted = set(map(folded, wanted_names(options)))
    separators = [options.separator] if options.separator else [*"\t;|, ", ONE_COLUMN]
    lines = text.first_lines(options.skip or 0)
    headers = [
        _header(rows, separator, wanted, options)
        for separator in separators + [ALIGNED] * (" " in separators)
        if (rows := _rows(lines, separator, syntax, options.skip or 0))
    ]
    headers = [h for h in headers if len(h.row.cells) > 1 or h.separator in (ONE_COLUMN, options.separator)]
    if not headers:
        raise ValueError(f"{text.name}: expected a table, found no row with anything in it")
    _, row, _, below = header = max(headers, key=lambda header: _evidence(header, wanted, options))
    numbers = list(map(str, range(len(row.cells))))
    like_data = row.values and (row.comment or row.words <= max((r.words for r in below), default=0))
    from_pandas = row.cells == ["", *numbers[:-1]]
    if like_data and wanted <= set(numbers) and options.skip is None and not from_pandas:
        advice = f"pass --skip {row.lines.start} if it is the header, or else --no-header"
        raise ValueError(f"{text.name}: the row {listed(row.cells)} may be names or data; {advice}")
    return header


def _evidence(header: Header, wanted: set[str], options: Options) -> tuple[int, ...]:
    """What speaks for a separator, the weightiest first."""
    rows = [header.row, *header.below] if header.row.values else header.below
    data = [row for row in rows if row.words < len(row.cells) == len(header.row.cells)]
    return (
        sum(folded(name) in wanted for name in header.row.cells if not name.isdecimal()),
        len(data),
        not any(row.words for row in data),
        header.separator not in (options.decimal, options.thousands),
        header.separator in "\t;|,",  # spaces are common within cells
        sum(row.values for row in data),
        -len(header.row.cells),
    )


def _header(rows: list[Row], separator: str, wanted: set[str], options: Options) -> Header:
    """The row that has the wanted names, or else the row above the data, or else none."""
    table = [r for r in rows if not r.comment or (options.no_header and r.cells[0][1:2].isalnum())] or rows
    width = statistics.mode(len(r.cells) for r in reversed([r for r in table if r.values] or table))
    table = table if options.skip is None else table[:1]
    first = next((r for r in table if not r.words or (r.values and len(r.cells) == width)), table[-1])

    def found(row: Row) -> int:
        return len(wanted.intersection(map(folded, row.cells)))

    choices = table[: table.index(first)]
    if not any(len(r.cells) == width and r.cells[-1] for r in choices):
        choices.append(first)
    choices += [r for r in table if found(r) and not r.values]
    if rows[-1].quoted and rows[-1].cells[-1]:  # R's write.table has no name above its quoted row names
        choices += [r._replace(cells=["", *r.cells]) for r in choices if r.quoted]
    comments = [r for r in rows[: rows.index(first)] if r.comment and (found(r) or not r.values)]
    for last in comments[-1:]:  # numpy.savetxt puts the names in the last comment
        bare = last._replace(cells=[*filter(None, [last.cells[0].lstrip("#% ")]), *last.cells[1:]])
        by_name = not any(map(str.isdecimal, wanted))
        choices += [r for r in (bare, last) if len(r.cells) == width and (by_name or found(r))]
    row = max(choices, key=lambda r: (found(r), len(r.cells) == width, r.words > 0, not r.comment, r.words))
    if options.no_header or (not row.words and options.skip is None and found(row) < max(len(wanted), 1)):
        row = Row(first.lines[:0], list(map(str, range(width))), 0, 0, comment=False, quoted=False)
    above = [r for r in rows if r.lines.start < row.lines.start]
    return Header(separator, row, above, [r for r in rows if r.lines.start >= row.lines.stop])


def _rows(lines: list[str], separator: str, syntax: CellSyntax, skip: int) -> list[Row]:
    """The first rows that are not blank, below `skip` lines."""
    source = map(single_spaced, lines[skip:]) if separator == ALIGNED else lines[skip:]
    reader = csv.reader(source, delimiter=separator[0], skipinitialspace=separator != " ")
    rows, start = [], skip
    with contextlib.suppress(csv.Error):  # a cell too long for this look, which DuckDB will judge
        for cells in ([cell.strip() for cell in row] for row in reader):
            span, start = range(start, skip + reader.line_num), skip + reader.line_num
            if any(cells):
                line = lines[span.start]
                rows.append(Row(span, cells, *syntax.count(cells), syntax.is_comment(line), line[0] == '"'))
    return rows
