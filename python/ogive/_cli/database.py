"""Runs the readers' SQL in DuckDB, with no downloads of extensions, no spilling to disk, and short errors."""

import collections
import concurrent.futures
import copy
import glob
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from ogive._cli.table import excerpt
from ogive._extras import require

_SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,  # a query runs on the calling thread; `each_block` supplies the parallelism
}
_T = TypeVar("_T")


class Database:
    """An in-memory DuckDB connection. `name` is the file that is being read, for messages."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._duckdb = require("duckdb", "cli", f"reading {name}")
        self._connection = self._duckdb.connect(config=_SETTINGS)
        self._connection.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
        self._connection.execute("SET enable_progress_bar = false")
        if self.rows("FROM duckdb_settings() WHERE name = 'enable_external_file_cache'"):
            self._connection.execute("SET enable_external_file_cache = false")  # it grows with the file
        self._cores = _core_count()
        self._threads = concurrent.futures.ThreadPoolExecutor(self._cores)

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._connection.close()

    def each_block(
        self, blocks: Iterable[tuple[str, float]], parse: Callable[["Database", str], _T]
    ) -> Iterator[tuple[_T, float]]:
        """Runs `parse` on `Text.blocks` in parallel, about one block per core, and yields results in order.

        Each call of `parse` has its own connection, so its temporary tables are private.
        One query could read the whole file, but DuckDB converts only a whole result to NumPy arrays.
        """

        def run(block: str, fraction: float) -> tuple[_T, float]:
            own = copy.copy(self)
            with self._connection.cursor() as own._connection:
                own.rows("SET enable_progress_bar = false")
                return parse(own, block), fraction

        pending: collections.deque[concurrent.futures.Future[tuple[_T, float]]] = collections.deque()
        for block, fraction in blocks:
            pending.append(self._threads.submit(run, block, fraction))
            if len(pending) > self._cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return list(self._fetch(query, "fetchall"))

    def arrays(self, query: str) -> list[Any]:
        return list(self._fetch(query, "fetchnumpy").values())

    def cause(self, error: ValueError, path: str) -> str:
        """The message of a failed query, to quote in another, with the file's name in place of `path`."""
        return str(error).removeprefix(f"{self.name}: ").replace(path, self.name)

    def _fetch(self, query: str, method: str) -> Any:
        try:
            return getattr(self._connection.execute(query), method)()
        except (self._duckdb.Error, RuntimeError, UnicodeError) as error:
            if "Query interrupted" in str(error):
                raise KeyboardInterrupt from None
            raise ValueError(f"{self.name}: {_short_message(str(error))}") from None


def literal(text: str) -> str:
    """Quotes text as an SQL string. Bound parameters would make DuckDB import pandas, which is slow."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def file_literal(path: str) -> str:
    """Quotes the path of a file to read, which DuckDB would otherwise take for a glob."""
    return literal(glob.escape(path))


def _core_count() -> int:
    """The number of cores that this process may run on. Only Linux tells which those are."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _short_message(message: str) -> str:
    """Shortens DuckDB's message. Drops its advice, and its line numbers, which are relative to a block."""
    if "Original Line: " not in message:
        return message.partition("\n")[0]
    row = excerpt(message.partition("Original Line: ")[2].strip().partition("\n")[0])
    if "Expected Number of Columns" in message:
        return f"expected as many cells as the header has, found more in the row {row}"
    if "unterminated quote" in message:
        return f"expected a cell to end at its closing quote, found the row {row}"
    return f"expected a row of a table, of at most 2 MB, found {row}"
