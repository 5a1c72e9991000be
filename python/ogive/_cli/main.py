"""Runs the command, and turns errors into a short message and an exit status."""

import contextlib
import errno
import io
import os
import signal
import sys
from collections.abc import Sequence

import ogive
from ogive._cli import describe, hist, kde, picture
from ogive._cli.arguments import parse
from ogive._cli.files import open_table
from ogive._cli.progress import Progress
from ogive._cli.report import Result, write
from ogive._cli.samples import Samples
from ogive._cli.table import Options

#: By shell convention, a command ended by a signal exits with this plus the signal's number.
_SIGNALLED = 128
#: The same on Linux and macOS. Windows has no such signal, so `signal` lacks the name there.
_SIGPIPE = 13


def main(argv: Sequence[str] | None = None) -> int:
    _redirect_as_utf8()
    try:
        _run(parse(argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("interrupted", _SIGNALLED + signal.SIGINT)
    except MemoryError:
        return _fail("out of memory")
    except OSError as error:
        if _is_closed_pipe(error):
            _drop_output()
            return _SIGNALLED + _SIGPIPE
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, TypeError, OverflowError, ImportError, ogive.DeviceError) as error:
        return _fail(str(error))
    return 0


def _run(options: Options) -> None:
    if options.command == "devices":
        print(*ogive.devices(), sep="\n")
        return
    if options.command == "describe":
        with contextlib.closing(Progress()) as progress, open_table(options, progress) as table:
            rows, notes = describe.compute(table, options, progress)
        describe.write(rows, notes, options.format)
        return
    if options.plot is not None:
        picture.check(options.plot)
    result = _compute(options)
    if options.plot is not None:
        picture.save(result, options.plot)
    write(result, options.format)


def _compute(options: Options) -> Result:
    compute = hist.compute if options.command == "hist" else kde.compute
    with contextlib.closing(Progress()) as progress, open_table(options, progress) as table:
        return compute(Samples(table, options, progress), options)


def _redirect_as_utf8() -> None:
    """On Windows, Python writes to a pipe or a file in a legacy code page, which lacks most characters."""
    chosen = "PYTHONIOENCODING" in os.environ
    if sys.platform == "win32" and not chosen and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to a pipe with no reader as an invalid argument."""
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return on_windows or isinstance(error, BrokenPipeError)


def _fail(message: str, status: int = 1) -> int:
    print(f"ogive: {message}", file=sys.stderr)
    return status


def _drop_output() -> None:
    """Redirects stdout to nowhere. Otherwise Python's flush of the closed pipe at exit prints an error."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
