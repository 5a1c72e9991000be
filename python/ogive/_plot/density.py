"""Draws a density of one or two dimensions with matplotlib."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._plot.plot import checked_axes


def plot_curve(ax: Any, x: NDArray[Any], density: NDArray[Any], style: dict[str, Any]) -> Any:
    ax = checked_axes(ax)
    ax.plot(x, density, **style)
    ax.set_ylabel("density")
    return ax


def plot_contours(
    ax: Any,
    axes: Sequence[NDArray[Any]],
    density: NDArray[Any],
    masses_by_level: dict[float, float],
    style: dict[str, Any],
) -> Any:
    """Draws a contour at each level, labelled with the mass inside it."""
    ax = checked_axes(ax)
    contours = ax.contour(*axes, np.transpose(density), levels=sorted(masses_by_level), **style)
    ax.clabel(contours, fmt={level: f"{100 * mass:g}%" for level, mass in masses_by_level.items()})
    return ax
