"""Timing and Markdown table output for the Python benchmarks."""

import contextlib
import importlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType

_failures: list[str] = []


def rival(name: str) -> ModuleType | None:
    """A rival's module, or None if it is not installed."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def median_seconds(
    calls: Sequence[Callable[[], object] | None], rounds: int = 7, loops: int = 1
) -> list[float | None]:
    """The median time of each call after one warm-up round, or None for a call that is None.

    The calls are interleaved, so that noise on the machine slows them all alike.
    """
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds + 1):
        for call, taken in zip(calls, times, strict=True):
            if call is not None:
                start = time.perf_counter()
                for _ in range(loops):
                    call()
                taken.append((time.perf_counter() - start) / loops)
    return [statistics.median(taken[1:]) if taken else None for taken in times]


def rate(amount: float, seconds: float | None) -> str:
    return "missing" if seconds is None else f"{amount / seconds:,.0f}"


def ratio(theirs: float | None, ours: float | None) -> str:
    return "missing" if theirs is None or ours is None else f"{theirs / ours:.1f}x"


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


@contextlib.contextmanager
def attempt(name: str) -> Iterator[None]:
    """Prints an error in this block as a row and goes on, so that the other rows still run."""
    try:
        yield
    except Exception as error:
        _failures.append(name)
        row(name, "failed: " + " ".join(repr(error).split())[:300])


def finish() -> None:
    sys.exit(f"{len(_failures)} failed" if _failures else 0)
