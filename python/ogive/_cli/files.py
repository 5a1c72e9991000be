"""From the FILE argument to the reader of its format."""

import contextlib
import os
import pathlib
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from typing import IO

from ogive._cli.database import Database
from ogive._cli.delimited import Delimited
from ogive._cli.json_lines import JsonLines
from ogive._cli.npy import Npy
from ogive._cli.parquet import Parquet
from ogive._cli.progress import Progress
from ogive._cli.table import Options, Table
from ogive._cli.text import Text

_REFUSED = {
    b"PK\x03\x04": "a zip archive, such as .xlsx or .npz; save the table as CSV or .npy",
    b"\x1f\x8b": "gzip data; pipe it in: zcat FILE | ogive hist - ...",
}


@contextlib.contextmanager
def open_table(options: Options, progress: Progress) -> Iterator[Table]:
    name = "standard input" if options.file == "-" else options.file
    with contextlib.ExitStack() as stack:
        file = _open(options.file, stack, progress)
        start = os.pread(file.fileno(), 8, 0)
        suffix = pathlib.Path(options.file).suffix.lower()
        if not start:
            raise ValueError(f"{name}: expected a table, found that it is empty")
        for magic, found in _REFUSED.items():
            if start.startswith(magic):
                raise ValueError(f"{name}: expected a table, found {found}")
        if suffix == ".npy" or start.startswith(b"\x93NUMPY"):
            yield Npy(name, _path_of(file))
            return
        database = stack.enter_context(Database(name))
        if suffix in (".parquet", ".pq") or start.startswith(b"PAR1\x15"):
            yield Parquet(database, _path_of(file), options)
            return
        block = stack.enter_context(tempfile.TemporaryFile())
        text = Text(name, _path_of(file), options.encoding, _path_of(block))
        is_json = suffix in (".jsonl", ".ndjson", ".json") or text.starts_with_object()
        yield JsonLines(database, text, options) if is_json else Delimited(database, text, options)


def _open(path: str, stack: contextlib.ExitStack, progress: Progress) -> IO[bytes]:
    """The file, or a nameless temporary copy of what can be read only once."""
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("standard input: expected a pipe or a file, found a terminal or nothing")
    source = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    if path != "-" and stat.S_ISREG(os.fstat(source.fileno()).st_mode):
        return source
    progress.begin("Receiving")
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(source, copy)
    copy.flush()
    return copy


def _path_of(file: IO[bytes]) -> str:
    """A name for an open file that DuckDB cannot take for a pattern or a URL."""
    return f"/proc/self/fd/{file.fileno()}"
