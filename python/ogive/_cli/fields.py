"""Parses text fields as numbers and times in SQL.

DuckDB's own type detection is not used, since it would round fractions and drop nanoseconds.
"""

import re
from typing import Any, NamedTuple

import numpy as np

from ogive._cli.database import Database, literal
from ogive._cli.table import Batch, DtypeChanged, NotNumbers, Options, excerpt

_SPACES = " \t\n\xa0\u202f"

#: Candidate dtypes, in order of preference. A column gets the first that holds all of its values.
_NUMBERS = ["int64", "uint64", "float64"]
_TIMES = ["datetime64[us]", "datetime64[ns]"]

#: Times that need no --date-format: year first, and no zone names but UTC, since others are ambiguous.
_ISO_TIME = r"\d{4}[-/]\d\d?[-/]\d\d?([T ]\d\d?:\d\d(:\d\d(\.\d+)?)?( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?)?"
_OTHER_TIME = re.compile(
    r"\d+([-/.])\w+\1\d+\b.*|\d+:\d\d.*|\d{4}-\d\d.*"
    r"|.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\d.*",
    re.IGNORECASE,
)
#: Matches a number or a time in any spelling that the options could make readable.
_VALUE = re.compile(
    r"[-+\u2212]?((\d+([.,'\u2019_\s]\d{3})*([.,]\d+|\.)?|[.,]\d+)(e[-+\u2212]?\d+)?|inf(inity)?)"
    rf"|{_ISO_TIME}|\d+(?P<mark>[-/.])\d+(?P=mark)\d+( \d+:[\d:.]+(?-i: [A-Z]{{2,4}})?)?",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
#: The bound on a time in microseconds below which it fits int64 in nanoseconds.
_MAX_MICROSECONDS = 2**63 // 1000 - 1


class FieldSyntax:
    """Classifies a file's first rows, to find the header: comments, values (numbers or times), and words."""

    def __init__(self, database: Database, options: Options) -> None:
        self._database, self._options = database, options
        self._missing = set(_missing_marks(options))
        # A spreadsheet's "#N/A" or "#DIV/0!", or an --na marker, does not start a comment.
        fields = ["#N/A", "#[A-Z/0]+[!?]", *(re.escape(na) + "(?![^\\s,;|])" for na in options.na if na)]
        marks = "#%" if options.comment is None else options.comment
        self.comment = f" *(?!{'|'.join(fields)})[{re.escape(marks)}]" if marks else "(?!)"

    def is_comment(self, line: str) -> bool:
        return re.match(self.comment, line) is not None

    def count(self, fields: list[str]) -> tuple[int, int]:
        """The number of values and the number of words in `fields`. Missing values count as neither."""
        present = [field for field in fields if field.lower() not in self._missing]
        others = [field for field in present if not _VALUE.fullmatch(field)]
        words = len(others)
        if self._options.date_format is not None and (dated := list(filter(_DIGIT.search, others))):
            texts = f"unnest([{', '.join(map(literal, dated))}]) AS texts(t)"
            words -= self._database.rows(f"SELECT count({_microseconds(self._options)}) FROM {texts}")[0][0]
        return len(present) - words, words


class Converted(NamedTuple):
    """The result of `TextColumn.convert` for one batch."""

    tried: list[str]  # the column's candidate dtypes when the conversion began
    remaining: list[str]  # the candidates, from the first that holds every value of the batch
    values: np.ma.MaskedArray[Any, Any]
    failure: tuple[int, str] | None = None  # the row and text of a field that no dtype holds


class TextColumn:
    """Parses one column of text. Its candidate dtypes persist across batches and passes over the file."""

    def __init__(self, name: str, options: Options) -> None:
        self._name, self._options = name, options
        self._dtypes: list[str] = []  # the remaining candidates; empty until a value is seen

    def convert(self, database: Database, field: str) -> Converted:
        """Parses the column `field` of the SQL table `fields`. Threads may convert batches concurrently."""
        missing = ", ".join(map(literal, _missing_marks(self._options)))
        database.rows(f"""
            CREATE OR REPLACE TEMP TABLE texts AS
            SELECT CASE WHEN lower(t) NOT IN ({missing}) THEN t END AS t
            FROM (SELECT {trimmed(field)} AS t FROM fields)""")
        dtypes = self._dtypes or self._first_dtypes(database)
        for number, dtype in enumerate(dtypes or _NUMBERS):
            values, present = database.arrays(f"SELECT {self._cast(dtype)}, t IS NOT NULL FROM texts")
            failed = np.ma.getmaskarray(values) & present
            column = np.ma.masked_array(np.ma.getdata(values).view(dtype), ~present)
            if not failed.any():
                return Converted(dtypes, dtypes[number:], column)
        row = int(failed.argmax())
        [(text,)] = database.rows(f"FROM texts LIMIT 1 OFFSET {row}")
        return Converted(dtypes, [], column, (row, text))

    def accept(self, batch: Converted, rows_before: int) -> np.ma.MaskedArray[Any, Any]:
        """Returns a converted batch's values and updates the column's dtype. Call this in file order."""
        known = self._dtypes
        if known and batch.tried != known:  # an earlier batch changed the candidates during the conversion
            raise DtypeChanged
        if batch.failure:
            row, text = rows_before + batch.failure[0] + 1, batch.failure[1]
            expected = "times" if batch.tried[0] in _TIMES else "numbers"
            advice = self._advice(text, expected, row)
            raise NotNumbers(self._name, f"expected {expected}, found {excerpt(text)} in row {row}; {advice}")
        self._dtypes = batch.remaining
        if known and batch.remaining != known:
            raise DtypeChanged
        return batch.values

    def _first_dtypes(self, database: Database) -> list[str]:
        first = database.rows(
            f"SELECT {_microseconds(self._options)} FROM (FROM texts WHERE t IS NOT NULL LIMIT 1)"
        )
        if not first:
            return []
        return _NUMBERS if first[0][0] is None else _TIMES

    def _cast(self, dtype: str) -> str:
        """SQL for the value of the text `t`, which is NULL if the dtype cannot hold it."""
        if dtype in _TIMES:
            micro = _microseconds(self._options)
            nano = r"rpad(regexp_extract(t, '\.\d{6}(\d{1,3})', 1), 3, '0')::BIGINT"
            if dtype == "datetime64[us]":
                return rf"CASE WHEN NOT regexp_matches(t, '\.\d{{6}}0?0?[1-9]') THEN {micro} END"
            return f"CASE WHEN abs({micro}) < {_MAX_MICROSECONDS} THEN {micro} * 1000 + {nano} END"
        number = self._plain_number()
        if dtype == "float64":
            return f"CASE WHEN NOT contains({number}, '_') THEN TRY_CAST({number} AS DOUBLE) END"
        whole = f"TRY_CAST({number} AS {'BIGINT' if dtype == 'int64' else 'UBIGINT'})"
        return rf"CASE WHEN regexp_full_match({number}, '[+-]?\d+') THEN {whole} END"

    def _plain_number(self) -> str:
        """SQL that rewrites `t` with a decimal point, and drops thousands separators if correctly placed."""
        decimal, thousands = self._options.decimal or ".", self._options.thousands
        text = "replace(t, '\u2212', '-')"
        if thousands:
            mark = {" ": "[ \xa0\u202f]", "'": "['\u2019]"}.get(thousands, f"[{thousands}]")
            grouped = literal(rf"[+-]?[1-9]\d?\d?({mark}\d{{3}})+([{decimal}]\d*)?")
            joined = f"regexp_replace({text}, {literal(mark)}, '', 'g')"
            text = f"CASE WHEN regexp_full_match({text}, {grouped}) THEN {joined} ELSE {text} END"
        return f"translate({text}, ',.', '.,')" if decimal == "," else text

    def _advice(self, text: str, expected: str, row: int) -> str:
        if expected == "numbers" and (advice := _advice_on_marks(text)):
            return advice
        if not _OTHER_TIME.fullmatch(text):
            units = ", or that row gives units" if row == 1 else ""
            return f"if that marks a missing value{units}, pass it as --na"
        if self._options.date_format is not None:
            return f"it does not fit --date-format {self._options.date_format!r}"
        if re.fullmatch(_ISO_TIME, text):
            return "it is no real time, is among numbers, or is too far from 1970 for nanoseconds"
        return "if it is a time, give its form, such as --date-format %d/%m/%Y or '%m/%d/%Y %H:%M'"


def read_labels(database: Database, column: int | None, options: Options) -> Batch:
    """Any column of labels in the SQL table `fields`. "NA" is a label, unless `--na` says otherwise."""
    if column is None:
        return []
    missing = ", ".join(literal(text.strip().lower()) for text in ["", *options.na])
    texts = f"SELECT {trimmed(f'c{column}::VARCHAR')} AS t FROM fields"
    return [
        np.ma.asarray(
            database.arrays(f"SELECT CASE WHEN lower(t) NOT IN ({missing}) THEN t END FROM ({texts})")[0]
        )
    ]


def trimmed(text: str) -> str:
    """SQL that trims spaces from `text`. Testing the ends first makes it several times as fast."""
    tests = [f"{end}({text}, '{space}')" for end in ("starts_with", "ends_with") for space in _SPACES]
    return f"CASE WHEN {' OR '.join(tests)} THEN trim({text}, '{_SPACES}') ELSE {text} END"


def _microseconds(options: Options) -> str:
    """SQL that parses the text `t` as microseconds since 1970, or gives NULL."""
    unspaced = r"regexp_replace(t, ' ([Z+-])', '\1')"
    iso = f"CASE WHEN regexp_full_match(t, '{_ISO_TIME}') THEN TRY_CAST({unspaced} AS TIMESTAMPTZ) END"
    if options.date_format is None:
        return f"epoch_us({iso})"
    # Parse only microseconds, since %n would round. `_cast` adds the nanoseconds.
    pattern = literal(options.date_format.replace("%n", "%f"))
    return rf"epoch_us(try_strptime(regexp_replace(t, '(\.\d{{6}})\d+', '\1'), {pattern}))"


def _missing_marks(options: Options) -> list[str]:
    return [text.strip().lower() for text in ["", "NA", "NaN", *options.na]]


def _advice_on_marks(text: str) -> str | None:
    number = text.lstrip("+-\u2212")
    if re.fullmatch(r"[1-9]\d?\d?[.,]\d{3}", number):
        mark = number[-4]
        return f"pass --decimal {mark} if that is a decimal mark, or --thousands {mark} if it is not"
    if grouped := re.fullmatch(r"\d{1,3}(\W|_)\d{3}(?:\1\d{3})*(?:([.,])\d*)?", number):
        mark = {"\xa0": " ", "\u202f": " ", "\u2019": "'"}.get(grouped[1], grouped[1])
        decimal = " --decimal ," if grouped[2] == "," else ""
        return f"for a thousands separator, pass --thousands {mark!r}{decimal}"
    if re.fullmatch(r"\d*,\d+([eE][-+]?\d+)?", number):
        return "for a decimal comma, pass --decimal ,"
    if re.fullmatch(r"\d*\.\d+([eE][-+]?\d+)?", number):
        return "it has a decimal point, but the options say that numbers have a decimal comma"
    return None
