"""DuckDB, kept off the network and the disk, with its errors made short."""

from typing import Any

from ogive._cli.table import shown
from ogive._extras import require

_SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,  # each thread would hold buffers of its own
}


class Database:
    """A connection in memory.

    Attributes:
        name: The file that is being read, for messages.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._duckdb = require("duckdb", "cli", f"reading {name}")
        self._connection = self._duckdb.connect(config=_SETTINGS)
        self._connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._connection.execute("SET Calendar = 'gregorian'")
        if self.rows("FROM duckdb_settings() WHERE name = 'enable_external_file_cache'"):
            self._connection.execute("SET enable_external_file_cache = false")  # it grows with the file

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return list(self._fetch(query, "fetchall"))

    def arrays(self, query: str) -> list[Any]:
        return list(self._fetch(query, "fetchnumpy").values())

    def _fetch(self, query: str, method: str) -> Any:
        try:
            return getattr(self._connection.execute(query), method)()
        except (self._duckdb.Error, RuntimeError, UnicodeError) as error:
            if "Query interrupted" in str(error):
                raise KeyboardInterrupt from None
            raise ValueError(f"{self.name}: {_cause(str(error))}") from None


def literal(text: str) -> str:
    """The text as an SQL string. Bound parameters would make DuckDB import pandas, which is slow."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def _cause(message: str) -> str:
    """DuckDB's message, less its advice and its line numbers, which are those of one block."""
    if "Original Line: " not in message:
        return message.partition("\n")[0]
    row = shown(message.partition("Original Line: ")[2].strip().partition("\n")[0])
    if "Expected Number of Columns" in message:
        return f"expected as many cells as the header has, found more in the row {row}"
    if "unterminated quote" in message:
        return f"expected a cell to end at its closing quote, found the row {row}"
    return f"expected a row of a table, of at most 2 MB, found {row}"
