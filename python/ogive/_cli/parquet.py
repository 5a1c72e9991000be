"""Parquet, a range of rows at a time."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ogive._cli.cells import TextColumn
from ogive._cli.database import Database
from ogive._cli.table import Batch, Options

BATCH_ROWS = 1 << 18
#: NumPy has these types as they are.
_NATIVE = re.compile(r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|TIMESTAMP(_N?M?S)?")


class Parquet:
    def __init__(self, database: Database, path: str, options: Options) -> None:
        self._database, self._path = database, path
        try:
            schema = database.rows(f"DESCRIBE FROM read_parquet('{path}')")
            [(self._rows,)] = database.rows(f"SELECT count(*) FROM read_parquet('{path}')")
        except ValueError:
            raise self._damaged() from None
        self.names = [column[0] for column in schema]
        self._types = [column[1] for column in schema]
        self._texts = [TextColumn(name, options) for name in self.names]
        database.rows("SET parquet_metadata_cache = true")

    def batches(self, columns: list[int]) -> Iterator[tuple[Batch, float]]:
        cells = ", ".join(f"{self._expression(i)} AS c{i}" for i in set(columns))
        for start in range(0, self._rows, BATCH_ROWS):
            stop = min(start + BATCH_ROWS, self._rows)
            try:
                self._database.rows(f"""
                    CREATE OR REPLACE TABLE cells AS SELECT {cells}
                    FROM read_parquet('{self._path}', file_row_number = true)
                    WHERE file_row_number >= {start} AND file_row_number < {stop}""")
            except ValueError as error:
                raise self._damaged() from error
            yield [self._column(i, start) for i in columns], stop / self._rows

    def _expression(self, i: int) -> str:
        """Columns are taken by position, so that no name enters a query."""
        if _NATIVE.fullmatch(self._types[i]):
            return f"#{i + 1}"
        return f"#{i + 1}::{'TIMESTAMP' if self._is_converted_time(i) else 'VARCHAR'}"

    def _is_converted_time(self, i: int) -> bool:
        return self._types[i] in ("DATE", "TIMESTAMP WITH TIME ZONE")

    def _column(self, i: int, start: int) -> np.ma.MaskedArray[Any, Any]:
        if _NATIVE.fullmatch(self._types[i]) or self._is_converted_time(i):
            return np.ma.asarray(self._database.arrays(f"SELECT c{i} FROM cells")[0])
        return self._texts[i].read(self._database, f"c{i}", start)

    def _damaged(self) -> ValueError:
        return ValueError(f"{self._database.name}: expected a Parquet file, found a damaged or other file")
