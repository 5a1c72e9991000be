"""Draws a result as text: a bar chart for one axis, and a heat map for two."""

import itertools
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


def draw(values: NDArray[Any], axes: list[NDArray[Any]], labels: list[str], heading: str) -> list[str]:
    """The lines of the chart. An axis holds edges if it is one longer than the values, or else points."""
    row_labels = [_row_labels(axis, length) for axis, length in zip(axes, values.shape, strict=True)]
    if values.ndim == 1:
        return _bars(values, row_labels[0], labels[0], printable(heading))
    first, *_, last = _format_axis(axes[0][[0, -1]])
    return _heat_map(values, row_labels[1], labels[1], f"{labels[0]}: {first} to {last}", printable(heading))


def show(lines: list[str]) -> None:
    text, encoding = "\n".join(lines), sys.stdout.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(_IN_ASCII).encode(encoding, "replace").decode(encoding)
    print(text)


def printable(name: str) -> str:
    """Escapes the control characters in a name, which a terminal would otherwise interpret."""
    return name if name.isprintable() else repr(name)[1:-1]


def _bars(values: NDArray[Any], row_labels: list[str], label: str, heading: str) -> list[str]:
    numbers = [f"{value:.5g}" if isinstance(value, float) else str(value) for value in values.tolist()]
    left, middle = max(map(len, [label, *row_labels])), max(map(len, [heading, *numbers]))
    room = max(shutil.get_terminal_size().columns - left - middle - 4, _MIN_BAR_WIDTH)
    lines = [f"{label:<{left}}  {heading:>{middle}}"]
    for row_label, number, length in zip(
        row_labels, numbers, _levels(values, room * 8).tolist(), strict=True
    ):
        bar = _EIGHTHS[8] * (length // 8) + _EIGHTHS[length % 8]
        lines.append(f"{row_label:<{left}}  {number:>{middle}}  {bar}".rstrip())
    return lines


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
    return np.abs(values.astype(np.float64))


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
