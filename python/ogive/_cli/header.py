"""Finds the separator and the header among the first rows of delimited text."""

import collections
import contextlib
import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Iterator

from ogive._cli.table import Options, folded, listed, wanted_names

_SEPARATORS = ",\t;| "
#: In a file of one column, a comma is part of the cell.
_NO_SEPARATOR = "\x1f"
_ROWS_EXAMINED = 200
#: A header is not looked for below this many rows of data.
_DATA_ROWS = 4
_VALUE = re.compile(r"[-+]?[.,]?\d[-+\d.,:;|/\seETZ]*")


@dataclasses.dataclass
class Header:
    separator: str
    names: list[str]
    #: How many lines come before the first row of data.
    lines: int
    #: Rows from near the start of the file.
    sample: list[list[str]]


def find_header(name: str, head: str, options: Options) -> Header:
    """The row that looks most like a header, under the separator that suits it best."""
    candidates = [
        candidate
        for separator in options.separator or _SEPARATORS
        for candidate in _candidates(head, separator, options)
    ]
    if not candidates:
        raise ValueError(f"{name}: expected a table, found no row with anything in it")
    _, header, lines_above = max(candidates, key=lambda candidate: candidate[0])
    if len(header.names) == 1 and options.separator is None:
        header.separator = _NO_SEPARATOR
    numbers = list(map(str, range(len(header.names))))
    if options.no_header or (options.skip is None and _is_data(name, header.names, numbers, options)):
        header.names, header.lines = numbers, lines_above
    return header


def _is_data(name: str, cells: list[str], numbers: list[str], options: Options) -> bool:
    """A first row of numbers is data, unless it has the wanted names, as a header of years might."""
    if not all(_VALUE.fullmatch(cell) for cell in cells):
        return False
    wanted = set(wanted_names(options))
    if not wanted or not wanted <= set(cells):
        return True
    if wanted <= set(numbers):
        raise ValueError(
            f"{name}: the first row, {listed(cells)}, may be names or data; "
            "pass --skip 0 if it is the header, or else --no-header"
        )
    return False


def _candidates(head: str, separator: str, options: Options) -> Iterator[tuple[list[int], Header, int]]:
    """Each row that may be the header, with its merits in falling order of weight and the lines above it."""
    rows = list(itertools.islice(_rows(head, separator, options.skip or 0), _ROWS_EXAMINED))
    sample = [cells for cells, _, _ in rows]
    data = [cells for cells in sample if any(map(_VALUE.fullmatch, cells))]
    widths = collections.Counter(map(len, reversed(data or sample)))
    wanted = {folded(name) for name in wanted_names(options)}
    data_rows, seen_names = 0, False
    for cells, above, through in rows:
        width = widths.most_common(1)[0][0]
        fits = len(cells) == width
        found = 0 if options.no_header else len(wanted & set(map(folded, cells)))
        filled = sum(map(bool, cells))
        values = sum(bool(_VALUE.fullmatch(cell)) for cell in cells)
        if seen_names and values and fits:
            return  # or a wrong name that matches a cell would make a header of its row
        merits: list[int]
        if options.no_header:
            merits = [fits, width > 1, values > 0]
        else:
            merits = [found, fits, values < filled, width > 1, filled > 1, values == 0]
        # Spaces are common within cells, so they need better evidence.
        if separator != " " or options.separator or (fits and (found or values == width)):
            yield merits, Header(separator, cells, through, sample), above
        data_rows += fits and values > 0
        seen_names |= fits and cells[-1] != "" and not options.no_header
        if options.skip is not None or data_rows == _DATA_ROWS or values == width:
            return


def _rows(head: str, separator: str, skip: int) -> Iterator[tuple[list[str], int, int]]:
    """The cells of each row that is not blank, the lines above it, and those down to its end."""
    lines = itertools.islice(io.StringIO(head), skip, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    above = skip
    with contextlib.suppress(csv.Error):  # a cell too long for this look, which DuckDB will judge
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield cells, above, skip + reader.line_num
            above = skip + reader.line_num
