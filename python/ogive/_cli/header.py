"""Detects the separator and header of delimited text, by trying each separator on the first rows."""

import contextlib
import csv
import statistics
from typing import NamedTuple

from ogive._cli.fields import FieldSyntax
from ogive._cli.table import Options, listed, normalized, wanted_names
from ogive._cli.text import ALIGNED, ONE_COLUMN, Text, single_spaced


class Row(NamedTuple):
    lines: range
    fields: list[str]
    values: int  # how many fields are numbers or times
    words: int  # how many are other text, not counting markers of missing values
    comment: bool
    quoted: bool


class Header(NamedTuple):
    separator: str
    row: Row  # if the file has no header, this has no lines and its fields are "0", "1", ...
    above: list[Row]  # titles and comments
    below: list[Row]  # the first rows of data


def find_header(text: Text, syntax: FieldSyntax, options: Options) -> Header:
    wanted = set(map(normalized, wanted_names(options) or []))
    separators = [options.separator] if options.separator else [*"\t;|, ", ONE_COLUMN]
    lines = text.first_lines(options.skip or 0)
    headers = [
        _header(rows, separator, wanted, options)
        for separator in separators + [ALIGNED] * (" " in separators)
        if (rows := _rows(lines, separator, syntax, options.skip or 0))
    ]
    headers = [h for h in headers if len(h.row.fields) > 1 or h.separator in (ONE_COLUMN, options.separator)]
    if not headers:
        raise ValueError(f"{text.name}: expected a table, found no row with anything in it")
    _, row, _, below = header = max(headers, key=lambda header: _score(header, wanted, options))
    numbers = list(map(str, range(len(row.fields))))
    like_data = row.values and (row.comment or row.words <= max((r.words for r in below), default=0))
    from_pandas = row.fields == ["", *numbers[:-1]]
    if like_data and wanted <= set(numbers) and options.skip is None and not from_pandas:
        advice = f"pass --skip {row.lines.start} if it is the header, or else --no-header"
        raise ValueError(f"{text.name}: the row {listed(row.fields)} may be names or data; {advice}")
    return header


def _score(header: Header, wanted: set[str], options: Options) -> tuple[int, ...]:
    """Scores a candidate separator and its header, as a tuple with the most important criterion first."""
    rows = [header.row, *header.below] if header.row.values else header.below
    data = [row for row in rows if row.words < len(row.fields) == len(header.row.fields)]
    return (
        sum(normalized(name) in wanted for name in header.row.fields if not name.isdecimal()),
        len(data),
        not any(row.words for row in data),
        header.separator not in (options.decimal, options.thousands),
        header.separator in "\t;|,",  # preferred to spaces, which are common within fields
        sum(row.values for row in data),
        -len(header.row.fields),
    )


def _header(rows: list[Row], separator: str, wanted: set[str], options: Options) -> Header:
    """Chooses the row with the wanted names, else the row above the data, else numbers the columns."""
    table = [r for r in rows if not r.comment or (options.no_header and r.fields[0][1:2].isalnum())] or rows
    width = statistics.mode(len(r.fields) for r in reversed([r for r in table if r.values] or table))
    table = table if options.skip is None else table[:1]
    first = next((r for r in table if not r.words or (r.values and len(r.fields) == width)), table[-1])

    def found(row: Row) -> int:
        return len(wanted.intersection(map(normalized, row.fields)))

    choices = table[: table.index(first)]
    if not any(len(r.fields) == width and r.fields[-1] for r in choices):
        choices.append(first)
    choices += [r for r in table if found(r) and not r.values]
    if rows[-1].quoted and rows[-1].fields[-1]:  # R's write.table omits the header of its row names
        choices += [r._replace(fields=["", *r.fields]) for r in choices if r.quoted]
    comments = [r for r in rows[: rows.index(first)] if r.comment and (found(r) or not r.values)]
    for last in comments[-1:]:  # numpy.savetxt puts the names in the last comment
        bare = last._replace(fields=[*filter(None, [last.fields[0].lstrip("#% ")]), *last.fields[1:]])
        by_name = not any(map(str.isdecimal, wanted))
        choices += [r for r in (bare, last) if len(r.fields) == width and (by_name or found(r))]
    row = max(choices, key=lambda r: (found(r), len(r.fields) == width, r.words > 0, not r.comment, r.words))
    if options.no_header or (not row.words and options.skip is None and found(row) < max(len(wanted), 1)):
        row = Row(first.lines[:0], list(map(str, range(width))), 0, 0, comment=False, quoted=False)
    above = [r for r in rows if r.lines.start < row.lines.start]
    return Header(separator, row, above, [r for r in rows if r.lines.start >= row.lines.stop])


def _rows(lines: list[str], separator: str, syntax: FieldSyntax, skip: int) -> list[Row]:
    """Splits the lines after the first `skip` into rows, leaving out blank rows."""
    source = map(single_spaced, lines[skip:]) if separator == ALIGNED else lines[skip:]
    reader = csv.reader(source, delimiter=separator[0], skipinitialspace=separator != " ")
    rows, start = [], skip
    with contextlib.suppress(csv.Error):  # a field exceeds the csv module's limit: leave it to DuckDB
        for fields in ([field.strip() for field in row] for row in reader):
            span, start = range(start, skip + reader.line_num), skip + reader.line_num
            if any(fields):
                line = lines[span.start]
                rows.append(Row(span, fields, *syntax.count(fields), syntax.is_comment(line), line[0] == '"'))
    return rows
