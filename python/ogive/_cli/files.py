"""Opens the FILE argument: decompresses it if needed, detects its format, and chooses a reader."""

import contextlib
import errno
import os
import pathlib
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from typing import IO

from ogive._cli.database import Database
from ogive._cli.delimited import Delimited
from ogive._cli.json_lines import JsonLines, array_to_lines, is_array, starts_as_json
from ogive._cli.npy import Npy
from ogive._cli.parquet import Parquet
from ogive._cli.paths import path_of, temporary_path
from ogive._cli.progress import Progress
from ogive._cli.table import Options, Table, refuse_unused
from ogive._cli.text import Text
from ogive._extras import require

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
#: The magic numbers of compressed files, and the module that decompresses each.
_COMPRESSED = {
    rb"\x1f\x8b": "gzip",
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _ZSTD,
    rb"BZh[1-9]1AY&SY": "bz2",
    rb"\xfd7zXZ\0": "lzma",
}
#: The magic numbers of unsupported formats, and what the error message calls each.
_REFUSED = {
    rb"PK\x03\x04": "a zip archive, such as .xlsx, .ods or .npz",
    rb".{257}ustar[\0 ].\x30?\0": "a tar archive",
    rb"7z\xbc\xaf": "a 7z archive",
    rb"\x04\x22\x4d\x18": "LZ4 compressed data",
    rb"\xd0\xcf\x11\xe0": "an Excel .xls or other Office file",
    rb"\x89HDF|\x0e\x03\x13\x01": "an HDF or netCDF-4 file",
    rb"CDF[\x01\x02\x05]": "a netCDF file",
    rb"ARROW1\0|FEA1\0|\xff\xff\xff\xff": "an Arrow or Feather file",
    rb"Obj\x01": "an Avro file",
    rb"SQLite format 3\0": "an SQLite database",
    rb".{8}DUCK.\0": "a DuckDB database",
    rb"SIMPLE  = {20}T": "a FITS file",
    rb"root\0": "a ROOT file",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"(RDX\d\n)?X\n\0": "an R data file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"%PDF-": "a PDF document",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html)": "XML or HTML",
}
_LAYOUT_OPTIONS = ["separator", "skip", "no_header", "comment"]


@contextlib.contextmanager
def open_table(options: Options, progress: Progress) -> Iterator[Table]:
    name = "standard input" if options.file == "-" else options.file
    path = pathlib.Path(options.file)
    with contextlib.ExitStack() as stack:
        file = _open(options.file, stack, progress)
        if module := _recognised(file, _COMPRESSED):
            progress.begin("Decompressing")
            file, path = _decompressed(name, file, module, stack), pathlib.Path(path.stem)
        start, suffix = _start_of(file), path.suffix.lower()
        if not start:
            raise ValueError(f"{name}: expected a table, found that it is empty")
        if suffix == ".npy" or start.startswith(b"\x93NUMPY"):
            refuse_unused(options, [*_LAYOUT_OPTIONS, "encoding"], f"{name} is a .npy file")
            yield Npy(name, file)
            return
        if found := _recognised(file, _REFUSED):
            raise ValueError(f"{name}: expected a table as text, JSON, Parquet or .npy, found {found}")
        database = stack.enter_context(Database(name))
        if suffix in (".parquet", ".pq") or start.startswith(b"PAR1\x15"):
            refuse_unused(options, [*_LAYOUT_OPTIONS, "encoding"], f"{name} is Parquet")
            yield Parquet(database, file, options)
            return
        text = Text(name, file, options.encoding)
        if suffix not in (".jsonl", ".ndjson", ".json") and not starts_as_json(text):
            yield Delimited(database, text, options)
            return
        refuse_unused(options, _LAYOUT_OPTIONS, f"{name} is JSON")
        if is_array(text):
            progress.begin("Splitting the array")
            text = array_to_lines(database, text, stack.enter_context(temporary_path()))
        yield JsonLines(database, text, options)


def _open(path: str, stack: contextlib.ExitStack, progress: Progress) -> str:
    """The path of a regular file. Standard input or a pipe is copied to one, to allow two passes."""
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("standard input: expected a pipe or a file, found a terminal or nothing")
    if os.path.isdir(path) and path != "-":  # which Windows would report as a lack of permission
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    source = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    if path != "-" and stat.S_ISREG(os.fstat(source.fileno()).st_mode):
        return path_of(source)
    progress.begin("Receiving")
    return _copy(source, stack)


def _start_of(file: str) -> bytes:
    with open(file, "rb") as source:
        return source.read(512)


def _recognised(file: str, formats: dict[bytes, str]) -> str | None:
    start = _start_of(file)
    return next((found for magic, found in formats.items() if re.match(magic, start, re.DOTALL)), None)


def _decompressed(name: str, file: str, module: str, stack: contextlib.ExitStack) -> str:
    codec = require(module, "cli", f"decompressing {name}")
    try:
        with codec.open(file) as source:
            return _copy(source, stack)
    except Exception as error:  # each module has errors of its own
        raise ValueError(f"{name}: could not decompress it: {error}") from None


def _copy(source: IO[bytes], stack: contextlib.ExitStack) -> str:
    """Copies the remainder of `source` to a temporary file, and returns its path."""
    path = stack.enter_context(temporary_path())
    with open(path, "wb") as copy:
        shutil.copyfileobj(source, copy)
    return path
