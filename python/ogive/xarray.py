"""Histograms and statistics of `xarray.DataArray`s, with labelled results. Dask-backed arrays stay lazy.

Each sample adds a dimension for its bins. That has the name of the axis in `bins`, or else the sample's
name and "_bin". Its coordinate has the bins' centers, and those that end in "_low" and "_high" their edges.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ogive._api import histogram as _histograms
from ogive._api.summarize import summarize as _summarize
from ogive._arrays.arguments import is_sequence
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.wrappers import named_axis, widest_named
from ogive._axes.axes import Edges
from ogive._errors import bad_type, bad_value
from ogive._histogram.bins import one_for_each, per_dimension
from ogive._io import labelled
from ogive._statistics.summary import statistic_name

__all__ = ["histogram", "summarize"]

_Dimensions = Hashable | Sequence[Hashable] | None


def histogram(
    *samples: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool = False,
    weights: Any = None,
    axis: _Dimensions = None,
    where: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """`ogive.histogram` of one array, or `ogive.histogramdd` of several, as a DataArray.

    `axis` names the dimensions to reduce, by default all. The others keep their coordinates.
    """
    layout = _Layout(samples, (), bins, range, axis)
    shared = {"axis": layout.reduced, "where": where, "device": device, "threads": threads}
    if len(samples) == 1:
        totals, *edges = _histograms.histogram(
            samples[0], layout.bins[0], layout.ranges[0], density, weights, **shared
        )
    else:
        totals, edges = _histograms.histogramdd(
            list(samples), layout.bins, layout.ranges, density, weights, **shared
        )
    name = "density" if density else "count" if weights is None else "sum_of_weights"
    return labelled.xarray_module().DataArray(totals, layout.coordinates(edges), layout.dimensions, name)


def summarize(
    sample: Any,
    values: Any,
    statistics: Any = ("count", "mean", "std"),
    bins: Any = 10,
    range: Any = None,
    *,
    axis: _Dimensions = None,
    **options: Any,
) -> Any:
    """`ogive.summarize` as a Dataset, with a variable for each statistic. A quantile's is named as "90%" is.

    `sample` is a DataArray or a list of them, and `values` is one.
    """
    samples = list(sample) if isinstance(sample, list | tuple) else [sample]
    layout = _Layout(samples, [values], bins, range, axis)
    results, edges = _summarize(
        samples, values, statistics, layout.bins, layout.ranges, axis=layout.reduced, **options
    )
    unit = {"units": values.attrs["units"]} if "units" in values.attrs else {}
    variables = {
        statistic_name(key): (layout.dimensions, array, {} if key in ("count", "sum", "var") else unit)
        for key, array in results.items()
    }
    return labelled.xarray_module().Dataset(variables, layout.coordinates(edges))


class _Layout:
    """The dimensions and coordinates of a result."""

    def __init__(
        self, samples: Sequence[Any], values: Sequence[Any], bins: Any, ranges: Any, axis: Any
    ) -> None:
        for name, array in [("samples", each) for each in samples or [None]] + [
            ("values", each) for each in values
        ]:
            if not isinstance(array, labelled.xarray_module().DataArray):
                raise bad_type(name, "a DataArray", type(array).__name__)
        self._samples, self._lead = samples, widest_named(*samples, *values)
        self.bins, self.ranges = per_dimension(*one_for_each(bins, ranges, len(samples)), len(samples))
        self.reduced = named_axis(axis, self._lead)
        self._kept = []
        if axis is not None:
            numbers = np.lib.array_utils.normalize_axis_tuple(self.reduced, self._lead.ndim, "axis")
            self._kept = [dim for i, dim in enumerate(self._lead.dims) if i not in numbers]
        self._added = [
            getattr(each, "name", "") or f"{number if sample.name is None else sample.name}_bin"
            for number, (sample, each) in enumerate(zip(samples, self.bins, strict=True))
        ]
        self.dimensions = [*self._kept, *self._added]
        if len(set(self.dimensions)) < len(self.dimensions):
            raise bad_value(
                "samples", "names that give different dimensions", str(self.dimensions), "rename one"
            )

    def coordinates(self, edges: Sequence[Any]) -> dict[Hashable, Any]:
        found = {
            name: each.variable
            for name, each in self._lead.coords.items()
            if set(each.dims) <= set(self._kept)
        }
        for dimension, sample, bins, limits, own in zip(
            self._added, self._samples, self.bins, self.ranges, edges, strict=True
        ):
            attributes = {key: sample.attrs[key] for key in ("long_name", "units") if key in sample.attrs}
            if any_dask(own) and isinstance(bins, str):
                raise bad_value(
                    "bins",
                    "a number or edges, since xarray must know a lazy result's shape",
                    repr(bins),
                    comma=";",
                )
            if any_dask(own) and limits is None and not is_sequence(bins):
                found |= labelled.edge_coordinates(dimension, own, attributes)  # an index would compute them
                continue
            if isinstance(bins, Edges):
                axis, attributes = bins, attributes | labelled.axis_attributes(bins)
            else:
                # Edges that depend on no samples need no cluster.
                axis = Edges(own.compute(scheduler="synchronous") if any_dask(own) else own)
            found |= labelled.coordinates_of(dimension, axis, attributes)
        return found
