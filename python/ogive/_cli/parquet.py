"""The reader for Parquet, which queries DuckDB for one range of rows at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ogive._cli.database import Database, file_literal
from ogive._cli.fields import TextColumn, read_labels
from ogive._cli.table import Batch, Options, loaded

BATCH_ROWS = 1 << 18

_INTEGERS = [sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")]
_NUMPY_TYPES = [*_INTEGERS, "BOOLEAN", "FLOAT", "DOUBLE", "TIMESTAMP", "TIMESTAMP_NS"]
#: For each DuckDB type, the type with a NumPy equivalent to cast it to. Other types are parsed as text.
_CASTS = {name: name for name in _NUMPY_TYPES} | {
    "DATE": "TIMESTAMP",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
    "TIMESTAMPTZ_NS": "TIMESTAMP_NS",
}


class Parquet:
    def __init__(self, database: Database, path: str, options: Options) -> None:
        self._database, self._path, self._options = database, path, options
        file = file_literal(path)
        self._source = f"{file}, hive_partitioning = false"  # or a folder named a=b would add a column
        self.notes: list[str] = []
        self._types = [column[1] for column in self._query(f"DESCRIBE FROM read_parquet({self._source})")]
        self.names = _top_level(self._query(f"SELECT name, num_children FROM parquet_schema({file})"))
        [(self._rows,)] = self._query(f"SELECT count(*) FROM read_parquet({self._source})")
        self._texts = [TextColumn(name, options) for name in self.names]
        database.rows("SET parquet_metadata_cache = true")
        database.rows("SET disable_parquet_prefetching = true")  # it loads row groups of any size whole

    def is_text(self, column: int) -> bool:
        return self._types[column] not in _CASTS

    def batches(self, columns: list[int], labels: int | None = None) -> Iterator[tuple[Batch, float]]:
        # Select columns by position, so that no name from the file enters the SQL.
        fields = ", ".join(
            f"#{i + 1}::{_CASTS.get(self._types[i], 'VARCHAR')} AS c{i}" for i in loaded(columns, labels)
        )
        for start in range(0, self._rows, BATCH_ROWS):
            stop = min(start + BATCH_ROWS, self._rows)
            source = self._between(start, stop)
            self._query(f"CREATE OR REPLACE TEMP TABLE fields AS SELECT {fields} FROM {source}")
            batch = [self._column(i, start) for i in columns]
            yield batch + read_labels(self._database, labels, self._options), stop / self._rows

    def _between(self, start: int, stop: int) -> str:
        """SQL for a range of rows. `file_row_number` lets DuckDB skip row groups, if that name is free."""
        if "file_row_number" in map(str.lower, self.names):
            return f"read_parquet({self._source}) LIMIT {stop - start} OFFSET {start}"
        return (
            f"read_parquet({self._source}, file_row_number = true) "
            f"WHERE file_row_number >= {start} AND file_row_number < {stop}"
        )

    def _column(self, i: int, start: int) -> np.ma.MaskedArray[Any, Any]:
        if not self.is_text(i):
            return np.ma.asarray(self._database.arrays(f"SELECT c{i} FROM fields")[0])
        return self._texts[i].accept(self._texts[i].convert(self._database, f"c{i}"), start)

    def _query(self, query: str) -> list[tuple[Any, ...]]:
        try:
            return self._database.rows(query)
        except ValueError as error:
            name, cause = self._database.name, self._database.cause(error, self._path)
            raise ValueError(f"{name}: expected Parquet, found a damaged or other file ({cause})") from None


def _top_level(schema: list[tuple[Any, ...]]) -> list[str]:
    """The top-level column names in the schema. DESCRIBE would alter names that differ only in case."""
    names, nested = [], 0
    for name, children in schema[1:]:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children or 0
    return names
