"""The reader for delimited text: CSV, TSV and columns aligned with spaces."""

import re
from collections.abc import Iterator

from ogive._cli.database import Database, file_literal, literal
from ogive._cli.fields import Converted, FieldSyntax, TextColumn, read_labels, trimmed
from ogive._cli.header import find_header
from ogive._cli.paths import as_file
from ogive._cli.table import Batch, Options, excerpt, find_column, listed, loaded
from ogive._cli.text import ALIGNED, Text, single_spaced

#: A sentinel row after each block. DuckDB silently drops rows after an unclosed quote, and so this one too.
_SENTINEL = "\x03"
#: Matches the start of a spreadsheet's row of totals.
_TOTALS = re.compile(r"\W*(grand total|totals?|sum)\b", re.IGNORECASE)


class Delimited:
    def __init__(self, database: Database, text: Text, options: Options) -> None:
        self._database, self._text, self._options = database, text, options
        self._syntax = FieldSyntax(database, options)
        self._header = find_header(text, self._syntax, options)
        self.names = self._header.row.fields
        self._require_columns()
        self._columns = [TextColumn(name, options) for name in self.names]
        self._comments, self._last_line = 0, ""
        # By default, skip comments only if the first column has numbers or times: "#12" may be a label.
        starts = [row.fields[0] for row in self._header.below if not row.comment]
        values, words = self._syntax.count(starts)
        self._skips_comments = options.comment is not None or (values > 0 and words == 0)

    def is_text(self, column: int) -> bool:
        return True

    @property
    def notes(self) -> list[str]:
        row, above, comments = self._header.row, self._header.above, _lines(self._comments)
        notes = []
        if above:
            first = self._header.separator[0].join(filter(None, above[0].fields))
            notes.append(f"Skipped {_lines(len(above))} above the table, from {excerpt(first)}")
        if row.values and (self._options.skip or not row.words):
            notes.append(f"Took {listed(row.fields)} for the header; if that is data, pass --no-header")
        if self._comments and self._skips_comments:
            notes.append(f"Skipped {comments} of comment within or below the table")
        elif self._comments:
            notes.append(f"Counted {comments} starting with # or %; to skip comments, pass --comment '#%'")
        if _TOTALS.match(self._last_line):
            notes.append(f"Counted the last row, {excerpt(self._last_line)}; if it holds totals, remove it")
        return notes

    def batches(self, columns: list[int], labels: int | None = None) -> Iterator[tuple[Batch, float]]:
        def parse(database: Database, block: str) -> tuple[list[Converted], Batch, int, str]:
            if self._header.separator == ALIGNED:
                block = single_spaced(block)
            block, comments = self._without_comments(block)
            with as_file(block, _SENTINEL + "\n") as path:
                self._load(database, path, loaded(columns, labels))
            last_line = block.rstrip("\n\t ,;|").rpartition("\n")[2]
            converted = [self._columns[i].convert(database, f"c{i}") for i in columns]
            return converted, read_labels(database, labels, self._options), comments, last_line

        for i in columns:
            self._refuse_ambiguous_points(i)
        rows = self._comments = 0
        blocks = self._text.blocks(self._header.row.lines.stop, quoted=True)
        for (converted, texts, comments, last_line), fraction in self._database.each_block(blocks, parse):
            batch = [self._columns[i].accept(each, rows) for i, each in zip(columns, converted, strict=True)]
            rows += len(batch[0])
            self._comments += comments
            self._last_line = last_line or self._last_line
            yield batch + texts, fraction

    def _require_columns(self) -> None:
        """Raises if a chosen column is absent, with advice in case the header was detected wrongly."""
        try:
            for name in self._options.column:
                find_column("-c", name, self.names)
        except ValueError as error:
            advice = "if those are not the names, pass --no-header, --skip N or --separator CHAR"
            raise ValueError(f"{error}; {advice}") from None

    def _without_comments(self, block: str) -> tuple[str, int]:
        """The block to parse, with comments removed if they are skipped, and the number of comment lines."""
        comment = f"\n{self._syntax.comment}[^\n]*"
        marked = any(mark in block for mark in self._options.comment or "#%")
        if not marked or not re.search(comment, "\n" + block):
            return block, 0
        # Match quoted fields too, and keep them: a line inside quotes is not a comment.
        quoted = f'[\n{re.escape(self._header.separator[0])}]"[^"]*(?:""[^"]*)*"'
        kept = re.sub(f"({quoted})|{comment}", r"\1", "\n" + block)[1:]
        return kept if self._skips_comments else block, block.count("\n") - kept.count("\n")

    def _load(self, database: Database, path: str, columns: set[int]) -> None:
        """Parses a block into the SQL view `fields`. Short rows get NULLs; long rows fill a spare column."""
        width, separator = len(self.names), literal(self._header.separator[0])
        if width == 1:  # a blank row is a missing value, which DuckDB keeps only without null_padding
            fields, padding, is_ragged, kept = ["c0"], "", "false", "true"
        else:
            fields = [f"c{i}" for i in range(width + 1)]
            padding = "null_padding = true, nullstr = chr(10), allow_quoted_nulls = false,"
            last_named = max((i for i, name in enumerate(self.names) if name), default=0)
            is_ragged = (
                f"c{last_named} IS NULL OR CASE WHEN {fields[-1]} <> '' THEN {trimmed(fields[-1])} <> '' END"
            )
            joined = f"concat({', '.join(fields)})"
            kept = f"CASE WHEN c0 BETWEEN '!' AND '~' THEN true ELSE {trimmed(joined)} <> '' END"
        database.rows(f"""
            CREATE TEMP TABLE block AS
            SELECT {", ".join(fields[i] for i in columns)}, c0 = '{_SENTINEL}' AS is_last,
                CASE WHEN {is_ragged} THEN concat_ws({separator}, {", ".join(fields)}) END AS ragged
            FROM read_csv(
                {file_literal(path)}, auto_detect = false, header = false, delim = {separator},
                quote = '"', escape = '"', parallel = false, {padding}
                columns = {{{", ".join(f"{field}: 'VARCHAR'" for field in fields)}}})
            WHERE {kept};
            CREATE TEMP VIEW fields AS FROM block WHERE is_last IS NOT true""")
        [(whole, ragged)] = database.rows(
            "SELECT bool_or(is_last), first(ragged) FILTER (ragged IS NOT NULL AND NOT is_last) FROM block"
        )
        if not whole:
            raise ValueError(f"{self._text.name}: expected a closing quote, found a cell that has none")
        if ragged is not None:
            raise ValueError(
                f"{self._text.name}: expected as many cells as the header has, {width}, "
                f"found the row {excerpt(ragged)}{self._advice_on_row(ragged)}"
            )

    def _advice_on_row(self, row: str) -> str:
        if self._syntax.is_comment(row):
            return f"; if that is a comment, pass --comment {row.lstrip()[0]!r}"
        if self._header.separator == " " and ("  " in row or row.startswith(" ")):
            return "; for aligned columns, pass --separator spaces"
        if self._header.separator == "," and row.count(",") >= len(self.names):
            return "; a number with a comma needs quotes"
        return ""

    def _refuse_ambiguous_points(self, i: int) -> None:
        """Raises for a column of numbers like 3.750, which may mean 3750, if the file has decimal commas."""
        rows = [row.fields for row in self._header.below]
        if self._options.decimal or self._options.thousands:
            return
        pointed = [row[i] for row in rows if i < len(row) and re.fullmatch(r"[-+\d.]*\.\d*", row[i])]
        commas = [field for row in rows for field in row if re.fullmatch(r"[-+]?[\d.]+,\d+", field)]
        if pointed and commas and all(re.fullmatch(r"[-+]?[1-9]\d?\d?\.\d{3}", field) for field in pointed):
            raise ValueError(
                f"column {self.names[i]!r}: found {pointed[0]!r} in a file that also has {commas[0]!r}; "
                "pass --thousands . if the point separates thousands, or else --decimal ."
            )


def _lines(count: int) -> str:
    return f"{count} line{'' if count == 1 else 's'}"
