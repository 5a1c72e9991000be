"""Describes bins as the dimensions and coordinates of xarray."""

from collections.abc import Mapping, Sequence
from typing import Any

from ogive._arrays.libraries.units import Unit
from ogive._axes.axes import Edges
from ogive._extras import require
from ogive._histogram.cells import Cells


def xarray_module() -> Any:
    return require("xarray", "xarray", "A labelled result")


def unit_attributes(unit: str | None) -> dict[str, str]:
    return {"units": str(Unit.from_stored(unit))} if unit else {}


def coordinates_of(dimension: str, axis: Edges, attributes: Mapping[str, str]) -> dict[str, Any]:
    """A discrete axis's values, or else the centers of the bins and their edges."""
    if axis.traits.discrete:
        return {dimension: (dimension, list(axis), attributes)}
    return {
        dimension: (dimension, axis.centers, attributes),
        **edge_coordinates(dimension, axis.edges, attributes),
    }


def edge_coordinates(dimension: str, edges: Any, attributes: Mapping[str, str]) -> dict[str, Any]:
    unit = {key: text for key, text in attributes.items() if key == "units"}
    return {
        f"{dimension}_low": (dimension, edges[:-1], unit),
        f"{dimension}_high": (dimension, edges[1:], unit),
    }


def axis_attributes(axis: Edges) -> dict[str, str]:
    return ({"long_name": axis._axis._label} if axis._axis._label else {}) | unit_attributes(axis._unit)


def dimensions_of(axes: Sequence[Edges]) -> list[str]:
    return [axis.name or f"axis_{number}" for number, axis in enumerate(axes)]


def of_histogram(axes: Sequence[Edges], cells: Cells, texts: Mapping[str, str], unit: str | None) -> Any:
    dimensions = dimensions_of(axes)
    bins = (slice(1, -2),) * len(axes)
    coordinates: dict[str, Any] = {}
    for dimension, axis in zip(dimensions, axes, strict=True):
        coordinates |= coordinates_of(dimension, axis, axis_attributes(axis))
    if cells.variances is not None and cells.variances_known:
        coordinates["variances"] = dimensions, cells.variances[bins]
    attributes = ({"long_name": texts["label"]} if "label" in texts else {}) | unit_attributes(unit)
    return xarray_module().DataArray(
        cells.values[bins], coordinates, dimensions, texts.get("name"), attributes
    )
