"""CSV and its relatives."""

import re
from collections.abc import Iterator

from ogive._cli.cells import TextColumn, trimmed
from ogive._cli.database import Database, literal
from ogive._cli.header import find_header
from ogive._cli.table import Batch, Options, shown
from ogive._cli.text import Text

#: Ends each block. If it does not come back, DuckDB has dropped the rows after a quote that never closes.
_LAST_ROW = "\x03"


class Delimited:
    def __init__(self, database: Database, text: Text, options: Options) -> None:
        self._database, self._text, self._options = database, text, options
        self._header = find_header(text.name, text.head, options)
        self.names = self._header.names
        self._columns = [TextColumn(name, options) for name in self.names]

    def batches(self, columns: list[int]) -> Iterator[tuple[Batch, float]]:
        for i in columns:
            self._refuse_ambiguous_points(i)
        rows = 0
        for share in self._text.blocks(self._header.lines, quoted=True, ending=_LAST_ROW + "\n"):
            self._load(columns)
            batch = [self._columns[i].read(self._database, f"c{i}", rows) for i in columns]
            rows += len(batch[0])
            yield batch, share

    def _load(self, columns: list[int]) -> None:
        """Makes `cells` of the block. A short row has NULLs, and a spare column shows a long one."""
        width, separator = len(self.names), literal(self._header.separator)
        if width == 1:  # a blank row is then an empty cell, which DuckDB keeps only with no padding
            cells, padding, misfit, kept = ["c0"], "", "false", "true"
        else:
            cells = [f"c{i}" for i in range(width + 1)]
            padding = "null_padding = true, nullstr = chr(10), allow_quoted_nulls = false,"
            last_named = max((i for i, name in enumerate(self.names) if name), default=0)
            misfit = f"c{last_named} IS NULL OR {trimmed(cells[-1])} <> ''"
            joined = f"concat({', '.join(cells)})"
            kept = f"CASE WHEN {trimmed('c0')} <> '' THEN true ELSE {trimmed(joined)} <> '' END"
        self._database.rows(f"""
            CREATE OR REPLACE TABLE block AS
            SELECT {", ".join(cells[i] for i in set(columns))}, c0 = '{_LAST_ROW}' AS is_last,
                CASE WHEN {misfit} THEN concat_ws({separator}, {", ".join(cells)}) END AS ragged
            FROM read_csv(
                '{self._text.block_path}', auto_detect = false, header = false, delim = {separator},
                quote = '"', escape = '"', parallel = false, {padding}
                columns = {{{", ".join(f"{cell}: 'VARCHAR'" for cell in cells)}}})
            WHERE {kept};
            CREATE OR REPLACE VIEW cells AS FROM block WHERE is_last IS NOT true""")
        [(whole, ragged)] = self._database.rows(
            "SELECT bool_or(is_last), first(ragged) FILTER (ragged IS NOT NULL AND NOT is_last) FROM block"
        )
        if not whole:
            raise ValueError(f"{self._text.name}: expected a closing quote, found a cell that has none")
        if ragged is not None:
            advice = "; a number with a comma needs quotes" if self._splits_numbers(ragged) else ""
            raise ValueError(
                f"{self._text.name}: expected as many cells as the header has, {width}, "
                f"found the row {shown(ragged)}{advice}"
            )

    def _splits_numbers(self, row: str) -> bool:
        return self._header.separator == "," and row.count(",") >= len(self.names)

    def _refuse_ambiguous_points(self, i: int) -> None:
        """Where other cells have a decimal comma, 3.750 is likely to mean 3750."""
        rows = self._header.sample
        if self._options.decimal or self._options.thousands:
            return
        pointed = [row[i] for row in rows[1:] if i < len(row) and re.fullmatch(r"[-+\d.]*\.\d*", row[i])]
        commas = [cell for row in rows for cell in row if re.fullmatch(r"[-+]?[\d.]+,\d+", cell)]
        if pointed and commas and all(re.fullmatch(r"[-+]?[1-9]\d?\d?\.\d{3}", cell) for cell in pointed):
            raise ValueError(
                f"column {self.names[i]!r}: found {pointed[0]!r} in a file that also has {commas[0]!r}; "
                "pass --thousands . if the point separates thousands, or else --decimal ."
            )
