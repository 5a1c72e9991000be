"""A small picture of a histogram for notebooks, as HTML with inline SVG. It needs no matplotlib."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._axes.axes import Edges

_MAX_BARS = 160
_MAX_TILES = 32  # on each axis
_POSITIVE, _NEGATIVE = "#1f77b4", "#d62728"


def preview(text: str, axes: Sequence[Edges], values: NDArray[Any]) -> str:
    """Draws all bins equally wide, so a `Log` axis appears on a log scale. `text` is shown underneath."""
    if values.ndim == 1:
        size, (box, shapes) = 'width="320" height="100"', _bars(_downsampled(values, _MAX_BARS))
    else:
        size, (box, shapes) = 'width="192" height="192"', _tiles(_downsampled(values, _MAX_TILES))
    spans = [f"{axis.label or name}: {_span(axis)}" for name, axis in zip("xy", axes, strict=False)]
    return (
        f'<div><svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{box}" preserveAspectRatio="none"'
        f' shape-rendering="crispEdges" fill="{_POSITIVE}" style="border:1px solid #8888">{shapes}</svg>'
        f"<div>{html.escape('; '.join(spans))}</div><pre>{html.escape(text)}</pre></div>"
    )


def _span(axis: Edges) -> str:
    first, last = (axis[0], axis[-1]) if axis.traits.discrete else axis.edges[[0, -1]]
    return f"{first} to {last} in {len(axis):,} bins"


def _downsampled(values: NDArray[Any], limit: int) -> NDArray[np.float64]:
    """Averages runs of bins to at most `limit` per axis, scaled to a peak of ±1. Non-finite values are 0."""
    levels = _scaled(np.nan_to_num(values.astype(np.float64), nan=0, posinf=0, neginf=0))
    for axis, bins in enumerate(values.shape):
        runs = min(bins, limit)
        cuts = np.arange(runs + 1) * bins // runs
        sums = np.add.reduceat(levels, cuts[:-1], axis)
        levels = (sums.swapaxes(axis, -1) / np.diff(cuts)).swapaxes(axis, -1)
    return _scaled(levels)


def _scaled(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values / (float(np.abs(values).max()) or 1)


def _bars(levels: NDArray[np.float64]) -> tuple[str, str]:
    heights = np.round(-100 * levels).astype(int).tolist()  # SVG's y runs down
    top, bottom = min(0, *heights), max(0, *heights)
    outline = "".join(f"V{height}h1" for height in heights)
    return f"0 {top} {levels.size} {bottom - top or 1}", f'<path d="M0 0{outline}V0z"/>'


def _tiles(levels: NDArray[np.float64]) -> tuple[str, str]:
    columns, rows = levels.shape
    tiles = []
    for (x, y), level in np.ndenumerate(levels.round(2)):
        if level:
            fill = f' fill="{_NEGATIVE}"' if level < 0 else ""
            tiles.append(f'<path d="M{x} {rows - 1 - y}h1v1h-1z" opacity="{abs(level)}"{fill}/>')
    return f"0 0 {columns} {rows}", "".join(tiles)
