"""Draws bars for one axis and shades for two."""

import itertools
import shutil
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

_EIGHTHS = " ▏▎▍▌▋▊▉█"
_SHADES = " ░▒▓█"
_IN_ASCII = str.maketrans("▏▎▍▌▋▊▉█░▒▓", "|||||||#.:+")
_SHORTEST_BAR = 10
_WIDEST_CELL = 4


def draw(values: NDArray[Any], axes: list[NDArray[Any]], labels: list[str], heading: str) -> list[str]:
    """An axis with one entry more than the values has edges, and any other has points."""
    places = [_places(axis, length) for axis, length in zip(axes, values.shape, strict=True)]
    if values.ndim == 1:
        return _bars(values, places[0], labels[0], printable(heading))
    first, *_, last = _texts(axes[0][[0, -1]])
    return _shades(values, places[1], labels[1], f"{labels[0]}: {first} to {last}", printable(heading))


def show(lines: list[str]) -> None:
    text, encoding = "\n".join(lines), sys.stdout.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(_IN_ASCII).encode(encoding, "replace").decode(encoding)
    print(text)


def printable(name: str) -> str:
    """A name with no control characters, which a terminal would obey."""
    return name if name.isprintable() else repr(name)[1:-1]


def _bars(values: NDArray[Any], places: list[str], label: str, heading: str) -> list[str]:
    numbers = [f"{value:.5g}" if isinstance(value, float) else str(value) for value in values.tolist()]
    left, middle = max(map(len, [label, *places])), max(map(len, [heading, *numbers]))
    room = max(shutil.get_terminal_size().columns - left - middle - 4, _SHORTEST_BAR)
    lines = [f"{label:<{left}}  {heading:>{middle}}"]
    for place, number, length in zip(places, numbers, _levels(values, room * 8).tolist(), strict=True):
        bar = _EIGHTHS[8] * (length // 8) + _EIGHTHS[length % 8]
        lines.append(f"{place:<{left}}  {number:>{middle}}  {bar}".rstrip())
    return lines


def _shades(values: NDArray[Any], places: list[str], label: str, across: str, heading: str) -> list[str]:
    left = max(map(len, places))
    width = min(max((shutil.get_terminal_size().columns - left - 3) // len(values), 1), _WIDEST_CELL)
    rows = _levels(values, len(_SHADES) - 1).T.tolist()
    lines = [
        f"{place:<{left}} |{''.join(_SHADES[level] * width for level in row)}|"
        for place, row in zip(places, rows, strict=True)
    ]
    legend = f"{heading}: {_SHADES[1:]} in equal steps to {_magnitudes(values).max():.5g}"
    return [label, *reversed(lines), " " * (left + 2) + across, legend]


def _magnitudes(values: NDArray[Any]) -> NDArray[np.float64]:
    return np.abs(values.astype(np.float64))


def _levels(values: NDArray[Any], top: int) -> NDArray[Any]:
    """Magnitudes from 0 to `top`. They round up, so that a count of one shows, but far tails do not."""
    shares = _magnitudes(values) / (_magnitudes(values).max() or 1)
    if values.dtype.kind == "f":
        shares[shares < 1e-3] = 0
    return np.asarray(np.ceil(shares * top), np.int64)


def _places(axis: NDArray[Any], length: int) -> list[str]:
    texts = _texts(axis)
    width = max(map(len, texts))
    texts = [text.rjust(width) for text in texts]
    if len(axis) == length:
        return texts
    places = [f"[{low}, {high})" for low, high in itertools.pairwise(texts)]
    return [*places[:-1], places[-1][:-1] + "]"]


def _texts(axis: NDArray[Any]) -> list[str]:
    """The shortest spelling that shows the steps between the entries."""
    if axis.dtype.kind == "M":
        for unit in ("D", "m", "s", "ms", "us"):
            rounded = axis.astype(f"M8[{unit}]")
            if _close(axis - rounded, axis):
                return list(np.datetime_as_string(rounded).tolist())
        return list(np.datetime_as_string(axis).tolist())
    if axis.dtype.kind != "f":
        return list(map(str, axis.tolist()))
    for digits in range(6, 18):
        texts = [f"{value:.{digits}g}" for value in axis.tolist()]
        if _close(axis - np.array(texts, np.float64), axis):
            break
    return texts


def _close(errors: NDArray[Any], axis: NDArray[Any]) -> bool:
    """Whether each error is small beside the step that leads to its entry."""
    return bool((np.abs(errors[1:]) <= (axis[1:] - axis[:-1]) / 100).all())
