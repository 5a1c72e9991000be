"""For each public function, which of its arguments share a unit and which are paired by dimension name.

Each `for_` function returns its arguments in the same order, as plain arrays with no units or names.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ogive._arrays.arguments import is_sequence
from ogive._arrays.call import Operand
from ogive._arrays.dtypes import is_time
from ogive._arrays.libraries import library_of
from ogive._arrays.libraries.dask import is_dask_class
from ogive._arrays.libraries.units import Unit, find_conversion, unchanged
from ogive._arrays.libraries.wrappers import any_wrapped, contents_of
from ogive._arrays.metadata import Coordinate, Layout, Metadata, by_column, by_entry, by_row, one_unit
from ogive._axes.axes import Edges
from ogive._errors import bad_type, bad_value
from ogive._histogram.bins import is_listed, one_for_each


def for_histogram(
    name: str, a: Any, bins: Any, limits: Any, weights: Any, where: Any, out: Any, lazy: bool = False
) -> Any:
    """Also used for `bincount` and `digitize`. `out` is checked, and not returned."""
    metadata = Metadata(lazy=lazy)
    a = metadata.samples(name, a)
    bins, limits = _bins(metadata, "bins", bins, None), metadata.in_sample_units("range", limits)
    return a, bins, limits, *_weights_and_where(metadata, weights, where, out)


def for_histogramdd(sample: Any, bins: Any, limits: Any, weights: Any, where: Any, out: Any) -> Any:
    """`sample` may also be a dict of columns by name, and is then returned as a list."""
    metadata = Metadata(lazy=out is None)
    return *_points_and_bins(metadata, sample, bins, limits), *_weights_and_where(
        metadata, weights, where, out
    )


def for_summarize(
    sample: Any, values: Mapping[str, Any], bins: Any, limits: Any, weights: Any, where: Any
) -> Any:
    """Each array of `values` keeps its own unit, which its statistics are then in."""
    metadata = Metadata(lazy=True)
    is_one_column = (
        len(sample) == 1
        if isinstance(sample, list | tuple) and sample and is_sequence(sample[0])
        else len(getattr(sample, "shape", [0])) == 1
    )
    if is_one_column:
        bins, limits = one_for_each(bins, limits, 1)
        sample = sample if isinstance(sample, list | tuple) and is_sequence(sample[0]) else {"sample": sample}
    sample, bins, limits = _points_and_bins(metadata, sample, bins, limits, values)
    plain = {name: metadata.per_sample(name, each)[0] for name, each in values.items()}
    return sample, plain, bins, limits, *_weights_and_where(metadata, weights, where, None)


def for_quantile(a: Any, weights: Any, where: Any, out: Any) -> Any:
    """`out` is checked, and not returned."""
    metadata = Metadata(lazy=out is None)
    a = metadata.samples("a", a)
    unit, target = metadata.unit("a"), _unit_of_out(out)
    if unit and target and find_conversion(target, unit) is not unchanged:
        raise bad_value("out", f"the unit of a, {unit}", str(target))
    return a, *_weights_and_where(metadata, weights, where, None)


def _points_and_bins(
    metadata: Metadata, sample: Any, bins: Any, limits: Any, values: Mapping[str, Any] | None = None
) -> tuple[Any, Any, Any]:
    if isinstance(sample, list | tuple) and sample and is_sequence(sample[0]):
        sample = {f"sample[{i}]": column for i, column in enumerate(sample)}
    if isinstance(sample, dict):
        metadata.lead_with({**sample, **(values or {})})
        sample = _columns(metadata, sample)
        if isinstance(bins, Edges):
            bins = [bins] * len(sample)
    else:
        sample = metadata.samples("sample", sample)
        _pair_with_rows(metadata)
    if is_listed(bins):
        bins = _each_coordinate(_bins, metadata, "bins", bins)
    else:
        bins = _bins(metadata, "bins", bins, None)
    if is_sequence(limits):
        limits = _each_coordinate(_in_unit_of, metadata, "range", limits)
    return sample, bins, limits


def for_fill(samples: Sequence[Any], dimensions: int, totalled: Mapping[str, Any], where: Any) -> Any:
    """`totalled` has the weights and any values. Also returns the coordinates' units and then theirs."""
    metadata = Metadata()
    if len(samples) != 1:
        columns = {f"samples[{i}]": column for i, column in enumerate(samples)}
        metadata.lead_with({**columns, **totalled})
        samples = _columns(metadata, columns)
    else:
        metadata.lead_with({"samples": samples[0], **totalled} if dimensions == 1 else {})
        samples = [metadata.samples("samples", samples[0], by_column if dimensions > 1 else one_unit)]
        if dimensions > 1:
            _pair_with_rows(metadata)
    arrays, own_units = zip(
        *(metadata.per_sample(name, each) for name, each in totalled.items()), strict=True
    )
    units = [metadata.unit("samples", i) for i in range(dimensions)]
    return samples, arrays, metadata.per_sample("where", where)[0], [*units, *own_units]


class KdeArguments(NamedTuple):
    data: Any
    points: Any = None
    weights: Any = None
    bandwidth: Any = None
    bounds: Any = None
    range: Any = None
    period: Any = None
    adaptive: Any = False


def for_kde(given: KdeArguments) -> tuple[KdeArguments, dict[str, Any]]:
    """Also returns the metadata that later points must agree with."""
    if not any_wrapped(*given):
        return given, {}
    metadata = Metadata()
    rows = metadata.samples("data", given.data, by_column)
    points = rows if given.points is given.data else metadata.points("points", given.points, by_column, 1)
    bounds = metadata.in_sample_units("bounds", given.bounds, by_row)
    limits = metadata.in_sample_units("range", given.range, by_row)
    if is_sequence(given.bandwidth) and any(map(is_sequence, given.bandwidth)):
        bandwidth = metadata.in_sample_units("bandwidth", given.bandwidth, one_unit, "variance")
    else:
        bandwidth = metadata.in_sample_units("bandwidth", given.bandwidth, by_entry, "width")
    period = metadata.in_sample_units("period", given.period, by_entry, "width")
    kept = metadata.to_state(coordinate_axis=1)
    _pair_with_rows(metadata)
    weights, _ = metadata.per_sample("weights", given.weights)
    adaptive, unit = metadata.per_sample("adaptive", given.adaptive)
    if unit:
        raise bad_value("adaptive", "factors with no unit", str(unit), "pass their plain values")
    checked = _refusing_times(metadata, "data", rows)
    points = checked if points is rows else points
    return KdeArguments(checked, points, weights, bandwidth, bounds, limits, period, adaptive), kept


def for_density_points(metadata: Metadata, points: Any, d: int) -> Any:
    """A flat list is one point, unless the data has one dimension."""
    is_one_point = d > 1 and isinstance(points, list | tuple) and not any(map(is_sequence, points))
    return metadata.points("x", points, by_entry if is_one_point else by_column, 1)


def for_gaussian_kde(dataset: Any, weights: Any) -> Any:
    """Also returns the metadata that later points must agree with."""
    metadata = Metadata()
    dataset = metadata.samples("dataset", dataset, by_row)
    kept = metadata.to_state()
    if metadata.dimensions:
        metadata.dimensions = metadata.dimensions.only(-1)
    return dataset, metadata.per_sample("weights", weights)[0], kept


def for_gaussian_kde_points(metadata: Metadata, name: str, points: Any, d: int) -> Any:
    """Also used for a mean, or the corner of a box."""
    is_one_row = isinstance(points, list | tuple) and len(points) == 1
    return metadata.points(name, points, by_row if d == 1 else by_column if is_one_row else by_entry, 0)


def for_diff(a: Any, axis: int, prepend: Any, append: Any) -> Any:
    metadata = Metadata()
    a = metadata.samples("a", a)
    prepend, append = (
        metadata.concatenated("prepend", prepend, axis),
        metadata.concatenated("append", append, axis),
    )
    return _refusing_times(metadata, "a", a), prepend, append


def for_adjacent_difference(x: Any, op: str, out: Any) -> Any:
    """`out` is checked, and not returned."""
    metadata = Metadata()
    x = metadata.samples("x", x)
    unit, target = metadata.unit("x"), _unit_of_out(out)
    roles: Any = {"subtract": ["position", "width"], "multiply": ["position", "variance"]}.get(
        op, ["position"]
    )
    if unit and target and not any(find_conversion(target, unit, role) is unchanged for role in roles):
        raise bad_value("out", f"the unit of x, {unit}", str(target))
    return x


def _only(coordinate: Coordinate) -> Layout:
    return lambda path, ndim: coordinate


def _columns(metadata: Metadata, columns: Mapping[str, Any]) -> list[Any]:
    return [metadata.samples(name, column, _only(i)) for i, (name, column) in enumerate(columns.items())]


def _each_coordinate(convert: Callable[..., Any], metadata: Metadata, name: str, entries: Any) -> list[Any]:
    if getattr(entries, "ndim", 1) > 1:  # convert it whole: a row of an astropy column has no unit
        return [convert(metadata, f"{name}[{i}]", entries, i)[i] for i in range(len(entries))]
    return [convert(metadata, f"{name}[{i}]", each, i) for i, each in enumerate(entries)]


def _in_unit_of(metadata: Metadata, name: str, value: Any, coordinate: Coordinate) -> Any:
    return metadata.in_sample_units(name, value, _only(coordinate))


def _bins(metadata: Metadata, name: str, bins: Any, coordinate: Coordinate) -> Any:
    """A number of bins is left as it is, so that one with a unit is refused later."""
    if not isinstance(bins, Edges):
        are_edges = is_sequence(bins) or getattr(bins, "ndim", 0) > 0
        return _in_unit_of(metadata, name, bins, coordinate) if are_edges else bins
    if bins._unit is None:
        return bins
    return bins._converted(metadata.conversion(name, Unit.from_stored(bins._unit), coordinate, "position"))


def _pair_with_rows(metadata: Metadata) -> None:
    """For points, such as (n, d): pairs the weights and `where` with all dimensions but the last."""
    if metadata.dimensions:
        metadata.dimensions = metadata.dimensions.of_points()


def _weights_and_where(metadata: Metadata, weights: Any, where: Any, out: Any) -> tuple[Any, Any]:
    weights, unit = metadata.per_sample("weights", weights)
    target = _unit_of_out(out)
    if unit and target and find_conversion(target, unit) is not unchanged:
        raise bad_value("out", f"the unit of weights, {unit}", str(target))
    return weights, metadata.per_sample("where", where)[0]


def _unit_of_out(out: Any) -> Unit | None:
    return contents_of("out", out).unit if isinstance(out, np.ndarray) else None


def _refusing_times(metadata: Metadata, name: str, samples: Any) -> Any:
    """Refuses a quantity given with time samples, where its plain value would be mistaken for ticks."""
    if not metadata.assumed:
        return samples
    if is_dask_class(samples.__class__):
        dtype = samples.dtype
    else:
        if not hasattr(samples, "__len__") and hasattr(samples, "__arrow_c_stream__"):  # a one-shot stream
            values, nulls = library_of(samples.__class__).unmask(name, samples)
            samples = values if nulls is None else np.ma.MaskedArray(values, nulls)
        dtype = Operand(name, samples, masked=True).array.dtype
    if is_time(dtype):
        other = next(iter(metadata.assumed.values()))
        raise bad_type(other, f"NumPy's times or durations beside {dtype}", "a quantity")
    return samples
