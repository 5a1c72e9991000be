"""Writes a file so that it is either replaced whole or left as it was."""

import contextlib
import errno
import os
import stat
from pathlib import Path

from ogive._errors import bad_value


def replace_file(path: Path, data: bytes) -> None:
    """Through any symbolic link, and keeping the permissions of a file that is there."""
    try:
        old = _replaceable(path)
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".ogive-{os.urandom(8).hex()}.tmp")
        file = draft.open("xb")
        try:
            with file:
                if old is not None:
                    with contextlib.suppress(OSError):  # only root may give a file to any owner
                        os.fchown(file.fileno(), -1, old.st_gid)
                        os.fchown(file.fileno(), old.st_uid, -1)
                    os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None  # not the draft's name


def _replaceable(path: Path) -> os.stat_result | None:
    """Renaming would also replace a pipe, a device or a read-only file."""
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
