"""A small picture of a histogram for notebooks, as HTML with inline SVG. It needs no matplotlib."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._axes.axes import Edges

_MOST_BARS = 160
_MOST_TILES = 32  # on each axis
_POSITIVE, _NEGATIVE = "#1f77b4", "#d62728"


def preview(text: str, axes: Sequence[Edges], values: NDArray[Any]) -> str:
    """Every bin has the same width, so a `Log` axis has a log scale."""
    if values.ndim == 1:
        size, (box, shapes) = 'width="320" height="100"', _bars(_shrunk(values, _MOST_BARS))
    else:
        size, (box, shapes) = 'width="192" height="192"', _tiles(_shrunk(values, _MOST_TILES))
    spans = [
        f"{name}: {axis.edges[0]} to {axis.edges[-1]} in {len(axis):,} bins"
        for name, axis in zip("xy", axes, strict=False)
    ]
    return (
        f'<div><svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{box}" preserveAspectRatio="none"'
        f' shape-rendering="crispEdges" fill="{_POSITIVE}" style="border:1px solid #8888">{shapes}</svg>'
        f"<div>{html.escape('; '.join(spans))}</div><pre>{html.escape(text)}</pre></div>"
    )


def _shrunk(values: NDArray[Any], most: int) -> NDArray[np.float64]:
    """The means of runs of bins, scaled to reach 1 or -1. Totals that are not finite count as 0."""
    shares = _scaled(np.nan_to_num(values.astype(np.float64), nan=0, posinf=0, neginf=0))
    for axis, bins in enumerate(values.shape):
        runs = min(bins, most)
        cuts = np.arange(runs + 1) * bins // runs
        sums = np.add.reduceat(shares, cuts[:-1], axis)
        shares = (sums.swapaxes(axis, -1) / np.diff(cuts)).swapaxes(axis, -1)
    return _scaled(shares)


def _scaled(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values / (float(np.abs(values).max()) or 1)


def _bars(shares: NDArray[np.float64]) -> tuple[str, str]:
    heights = np.round(-100 * shares).astype(int).tolist()  # SVG's y runs down
    top, bottom = min(0, *heights), max(0, *heights)
    outline = "".join(f"V{height}h1" for height in heights)
    return f"0 {top} {shares.size} {bottom - top or 1}", f'<path d="M0 0{outline}V0z"/>'


def _tiles(shares: NDArray[np.float64]) -> tuple[str, str]:
    columns, rows = shares.shape
    tiles = []
    for (x, y), share in np.ndenumerate(shares.round(2)):
        if share:
            fill = f' fill="{_NEGATIVE}"' if share < 0 else ""
            tiles.append(f'<path d="M{x} {rows - 1 - y}h1v1h-1z" opacity="{abs(share)}"{fill}/>')
    return f"0 0 {columns} {rows}", "".join(tiles)
