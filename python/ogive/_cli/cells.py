"""Casts text to numbers and times. DuckDB's own guesses would round fractions and drop nanoseconds."""

import re
from typing import Any

import numpy as np

from ogive._cli.database import Database, literal
from ogive._cli.table import Options, Widened, shown

_SPACES = " \t\n\xa0\u202f"

#: From the narrowest dtype to the widest. A column has the first that holds all its cells.
_NUMBERS = ["int64", "uint64", "float64"]
_TIMES = ["datetime64[us]", "datetime64[ns]"]

#: The year is first, so day and month cannot be swapped. Names of zones are left out as ambiguous.
_ISO_TIME = r"\d{4}[-/]\d\d?[-/]\d\d?([T ]\d\d?:\d\d(:\d\d(\.\d+)?)?( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?)?"
_OTHER_TIME = re.compile(
    r"\d+([-/.])\w+\1\d+\b.*|\d+:\d\d.*|\d{4}-\d\d.*"
    r"|.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\d.*",
    re.IGNORECASE,
)
#: Microseconds whose nanoseconds fit 64 bits.
_NANOSECOND_REACH = 2**63 // 1000 - 1


class TextColumn:
    """Remembers a column's dtype from one batch, and one reading, to the next."""

    def __init__(self, name: str, options: Options) -> None:
        self._name, self._options = name, options
        self._dtypes: list[str] = []  # those still possible; empty until a value is seen

    def read(self, database: Database, cell: str, rows_before: int) -> np.ma.MaskedArray[Any, Any]:
        """The column `cell` of the table `cells`."""
        missing = ", ".join(literal(text.strip().lower()) for text in ["", "NA", "NaN", *self._options.na])
        database.rows(f"""
            CREATE OR REPLACE TABLE texts AS
            SELECT CASE WHEN lower(t) NOT IN ({missing}) THEN t END AS t
            FROM (SELECT {trimmed(cell)} AS t FROM cells)""")
        dtypes = self._dtypes or self._first_dtypes(database)
        for number, dtype in enumerate(dtypes or _NUMBERS):
            values, present = database.arrays(f"SELECT {self._cast(dtype)}, t IS NOT NULL FROM texts")
            failed = np.ma.getmaskarray(values) & present
            if not failed.any():
                widened = self._dtypes and number > 0
                self._dtypes = dtypes[number:]
                if widened:
                    raise Widened
                return np.ma.masked_array(np.ma.getdata(values).view(dtype), ~present)
        row = int(failed.argmax())
        [(text,)] = database.rows(f"FROM texts LIMIT 1 OFFSET {row}")
        expected = "times" if dtypes[0] in _TIMES else "numbers"
        raise ValueError(
            f"column {self._name!r}: expected {expected}, found {shown(text)} "
            f"in row {rows_before + row + 1}; {self._advice(text, expected)}"
        )

    def _first_dtypes(self, database: Database) -> list[str]:
        first = database.rows(f"SELECT {self._microseconds()} FROM (FROM texts WHERE t IS NOT NULL LIMIT 1)")
        if not first:
            return []
        return _NUMBERS if first[0][0] is None else _TIMES

    def _cast(self, dtype: str) -> str:
        """SQL for the value of the text `t`, which is NULL if the dtype cannot hold it."""
        if dtype in _TIMES:
            micro = self._microseconds()
            nano = r"rpad(regexp_extract(t, '\.\d{6}(\d{1,3})', 1), 3, '0')::BIGINT"
            if dtype == "datetime64[us]":
                return rf"CASE WHEN NOT regexp_matches(t, '\.\d{{6}}0?0?[1-9]') THEN {micro} END"
            return f"CASE WHEN abs({micro}) < {_NANOSECOND_REACH} THEN {micro} * 1000 + {nano} END"
        number = self._plain_number()
        if dtype == "float64":
            return f"CASE WHEN NOT contains({number}, '_') THEN TRY_CAST({number} AS DOUBLE) END"
        whole = f"TRY_CAST({number} AS {'BIGINT' if dtype == 'int64' else 'UBIGINT'})"
        return rf"CASE WHEN regexp_full_match({number}, '[+-]?\d+') THEN {whole} END"

    def _plain_number(self) -> str:
        """SQL for `t` with no thousands separator and a decimal point, or NULL if its marks are misplaced."""
        decimal, thousands = self._options.decimal or ".", self._options.thousands
        text = "replace(t, '\u2212', '-')"
        if thousands:
            mark = {" ": "[ \xa0\u202f]", "'": "['\u2019]"}.get(thousands, f"[{thousands}]")
            grouped = literal(rf"[+-]?[1-9]\d?\d?({mark}\d{{3}})+([{decimal}]\d*)?")
            joined = f"regexp_replace({text}, {literal(mark)}, '', 'g')"
            text = f"CASE WHEN regexp_full_match({text}, {grouped}) THEN {joined} ELSE {text} END"
        return f"translate({text}, ',.', '.,')" if decimal == "," else text

    def _microseconds(self) -> str:
        unspaced = r"regexp_replace(t, ' ([Z+-])', '\1')"
        iso = f"CASE WHEN regexp_full_match(t, '{_ISO_TIME}') THEN TRY_CAST({unspaced} AS TIMESTAMPTZ) END"
        if self._options.date_format is None:
            return f"epoch_us({iso})"
        # %n would round the nanoseconds, which `_cast` adds.
        pattern = literal(self._options.date_format.replace("%n", "%f"))
        return rf"epoch_us(try_strptime(regexp_replace(t, '(\.\d{{6}})\d+', '\1'), {pattern}))"

    def _advice(self, text: str, expected: str) -> str:
        if expected == "numbers" and (advice := _advice_on_marks(text)):
            return advice
        if not _OTHER_TIME.fullmatch(text):
            return "if that marks a missing value, pass it as --na"
        if self._options.date_format is not None:
            return f"it does not fit --date-format {self._options.date_format!r}"
        if re.fullmatch(_ISO_TIME, text):
            return "it is no real time, is among numbers, or is too far from 1970 for nanoseconds"
        return "if it is a time, give its form, such as --date-format %d/%m/%Y or '%m/%d/%Y %H:%M'"


def trimmed(text: str) -> str:
    """SQL for `text` with no spaces round it. Looking first is several times as fast as always trimming."""
    tests = [f"{end}({text}, '{space}')" for end in ("starts_with", "ends_with") for space in _SPACES]
    return f"CASE WHEN {' OR '.join(tests)} THEN trim({text}, '{_SPACES}') ELSE {text} END"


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
