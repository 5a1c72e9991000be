"""Draws a result as text: a bar chart for one axis, and a heat map for two."""

import itertools
import math
import shutil
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

_EIGHTHS = " ▏▎▍▌▋▊▉█"
_SHADES = " ░▒▓█"
_IN_ASCII = str.maketrans("▏▎▍▌▋▊▉█░▒▓", "|||||||#.:+")
_MIN_BAR_WIDTH = 10
_MAX_CELL_WIDTH = 4


def draw(
    values: NDArray[Any],
    axes: list[NDArray[Any]],
    labels: list[str],
    heading: str,
    statistics: dict[str, Any],
) -> list[str]:
    """The lines of the chart. An axis holds edges if it is one longer than the values, or else points.

    With one axis, any `statistics` are listed beside the bars. The first of them is the values.
    """
    row_labels = [_row_labels(axis, length) for axis, length in zip(axes, values.shape, strict=True)]
    if values.ndim == 1:
        columns = statistics or {heading: values}
        headings = [printable(heading), *list(columns)[1:]]
        numbers = [map(_number, column.tolist()) for column in columns.values()]
        rows = zip(row_labels[0], *numbers, strict=True)
        return _bars(values, aligned([[labels[0], *headings], *map(list, rows)]))
    first, *_, last = _format_axis(axes[0][[0, -1]])
    return _heat_map(values, row_labels[1], labels[1], f"{labels[0]}: {first} to {last}", printable(heading))


def show(lines: list[str]) -> None:
    text, encoding = "\n".join(lines), sys.stdout.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(_IN_ASCII).encode(encoding, "replace").decode(encoding)
    print(text)


def show_notes(notes: list[str]) -> None:
    """Prints notes on standard error, after all that is on standard output."""
    sys.stdout.flush()
    for note in notes:
        print(note, file=sys.stderr)


def aligned(rows: list[list[str]]) -> list[str]:
    """The lines of a table, with the first column to the left and the others to the right."""
    left, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([first.ljust(left), *map(str.rjust, rest, widths)]) for first, *rest in rows]


def printable(name: str) -> str:
    """Escapes the control characters in a name, which a terminal would otherwise interpret."""
    return name if name.isprintable() else repr(name)[1:-1]


def _number(value: float | None) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.5g}"
    return "" if value is None else str(value)


def _bars(values: NDArray[Any], table: list[str]) -> list[str]:
    """Adds a bar to each line of `table` below its heading."""
    room = max(shutil.get_terminal_size().columns - len(table[0]) - 2, _MIN_BAR_WIDTH)
    bars = [
        _EIGHTHS[8] * (length // 8) + _EIGHTHS[length % 8] for length in _levels(values, room * 8).tolist()
    ]
    return [table[0], *(f"{line}  {bar}".rstrip() for line, bar in zip(table[1:], bars, strict=True))]


def _heat_map(
    values: NDArray[Any], row_labels: list[str], label: str, across: str, heading: str
) -> list[str]:
    left = max(map(len, row_labels))
    width = min(max((shutil.get_terminal_size().columns - left - 3) // len(values), 1), _MAX_CELL_WIDTH)
    rows = _levels(values, len(_SHADES) - 1).T.tolist()
    lines = [
        f"{row_label:<{left}} |{''.join(_SHADES[level] * width for level in row)}|"
        for row_label, row in zip(row_labels, rows, strict=True)
    ]
    legend = f"{heading}: {_SHADES[1:]} in equal steps to {_magnitudes(values).max():.5g}"
    return [label, *reversed(lines), " " * (left + 2) + across, legend]


def _magnitudes(values: NDArray[Any]) -> NDArray[np.float64]:
    return np.abs(np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0))


def _levels(values: NDArray[Any], top: int) -> NDArray[Any]:
    """Scales magnitudes to integers 0 to `top`. Rounds up so a count of 1 shows; floats under 0.1% are 0."""
    fractions = _magnitudes(values) / (_magnitudes(values).max() or 1)
    if values.dtype.kind == "f":
        fractions[fractions < 1e-3] = 0
    return np.asarray(np.ceil(fractions * top), np.int64)


def _row_labels(axis: NDArray[Any], length: int) -> list[str]:
    texts = _format_axis(axis)
    width = max(map(len, texts))
    texts = [text.rjust(width) for text in texts]
    if len(axis) == length:
        return texts
    row_labels = [f"[{low}, {high})" for low, high in itertools.pairwise(texts)]
    return [*row_labels[:-1], row_labels[-1][:-1] + "]"]


def _format_axis(axis: NDArray[Any]) -> list[str]:
    """Formats edges or points with the least precision that resolves the steps between them."""
    if axis.dtype.kind == "M":
        for unit in ("D", "m", "s", "ms", "us"):
            rounded = axis.astype(f"M8[{unit}]")
            if _precise_enough(axis - rounded, axis):
                return list(np.datetime_as_string(rounded).tolist())
        return list(np.datetime_as_string(axis).tolist())
    if axis.dtype.kind != "f":
        return list(map(str, axis.tolist()))
    for digits in range(6, 18):
        texts = [f"{value:.{digits}g}" for value in axis.tolist()]
        if _precise_enough(axis - np.array(texts, np.float64), axis):
            break
    return texts


def _precise_enough(errors: NDArray[Any], axis: NDArray[Any]) -> bool:
    """Whether each rounding error is at most 1% of the step from the previous entry."""
    return bool((np.abs(errors[1:]) <= (axis[1:] - axis[:-1]) / 100).all())
