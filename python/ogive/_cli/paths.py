"""Paths by which the readers and DuckDB reopen the input and temporary files."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import IO

#: Linux lists a process's open files here. Such a path lasts even if the file is renamed or has no name.
_OPEN_FILES = "/proc/self/fd"
_LISTS_OPEN_FILES = sys.platform == "linux" and os.path.isdir(_OPEN_FILES)


def path_of(file: IO[bytes]) -> str:
    """A path to a file that was opened by name. It is absolute, so that DuckDB cannot take it for a URL."""
    return f"{_OPEN_FILES}/{file.fileno()}" if _LISTS_OPEN_FILES else os.path.abspath(file.name)


@contextlib.contextmanager
def temporary_path() -> Iterator[str]:
    """Yields a path to write a file to. On Linux the file has no name, so that not even a kill leaves it."""
    if _LISTS_OPEN_FILES:
        with tempfile.TemporaryFile() as file:
            yield path_of(file)
    else:
        # Windows cannot delete a file that is still mapped, as a .npy file is while an error refers to it.
        with tempfile.TemporaryDirectory(prefix="ogive-", ignore_cleanup_errors=True) as folder:
            yield os.path.join(folder, "data")


@contextlib.contextmanager
def as_file(*texts: str) -> Iterator[str]:
    """Yields the path of a temporary file that holds the concatenated texts."""
    with temporary_path() as path:
        with open(path, "wb") as file:
            file.writelines(text.encode() for text in texts)
        yield path
