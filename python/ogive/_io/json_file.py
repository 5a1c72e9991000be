"""Reads and writes UHI records as JSON files. A file is replaced atomically."""

import contextlib
import errno
import json
import os
import reprlib
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ogive._errors import argument_error, bad_type, bad_value

_T = TypeVar("_T")
PathLike = str | os.PathLike[str]


def save(path: PathLike, record: dict[str, Any]) -> None:
    text = json.dumps(record, default=np.ndarray.tolist, allow_nan=False)
    _replace_file(_as_path(path), f"{text}\n".encode())


def load(path: PathLike, name: str | None, build: Callable[[Any], _T]) -> _T:
    """Returns `build(record)` for the file's record, and adds the file name to any ValueError."""
    file = _as_path(path)
    try:
        content = json.loads(file.read_text(encoding="utf-8-sig"))
    except (RecursionError, ValueError) as error:
        raise bad_value(str(file), "JSON", f"a damaged or different file: {error}") from None
    try:
        return build(_choose(content, name))
    except ValueError as error:
        raise argument_error(str(file), str(error)) from None


def _as_path(path: Any) -> Path:
    try:
        return Path(path)
    except TypeError:
        raise bad_type("path", "a file name", type(path).__name__) from None


def _choose(content: Any, name: str | None) -> Any:
    """Selects a record. A file holds either one record, or an object that maps names to records."""
    members = content.items() if isinstance(content, dict) else ()
    names = [key for key, value in members if isinstance(value, dict) and "uhi_schema" in value]
    if name is None and len(names) <= 1:
        return content[names[0]] if names else content
    if name not in names:
        expected = f"one of {reprlib.repr(names)}" if names else "None, as no histogram here is named"
        raise bad_value("name", expected, repr(name))
    return content[name]


def _replace_file(path: Path, data: bytes) -> None:
    """Writes a temporary file and renames it to `path`. Follows symbolic links, and keeps permissions."""
    try:
        old = _replaceable(path)
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".ogive-{os.urandom(8).hex()}.tmp")
        file = temporary.open("xb")
        try:
            with file:
                if old is not None and sys.platform != "win32":  # which has no such owners or modes
                    with contextlib.suppress(OSError):  # changing the owner needs root
                        os.fchown(file.fileno(), -1, old.st_gid)
                        os.fchown(file.fileno(), old.st_uid, -1)
                    os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None  # name the user's file


def _replaceable(path: Path) -> os.stat_result | None:
    """The file's status, or None if it is absent. Refuses what a rename must not replace, such as a pipe."""
    try:
        old = path.stat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(old.st_mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if not stat.S_ISREG(old.st_mode):
        raise bad_value("path", "a regular file", f"a pipe, socket or device at {path}")
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return old
