"""The columns of samples in a call of a histogram function or of `Histogram.fill`, and a call's axes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from ogive import _core
from ogive._arrays.call import Operand, from_host, table_columns
from ogive._axes.axes import Edges
from ogive._core import DType, HistogramArguments
from ogive._errors import bad_type, bad_value

#: `axis=`: some dimensions by number, or by the names that xarray gives them.
Dimensions = int | str | Sequence[int | str] | None
#: How `HistogramArguments.dtypes` shows a column of times.
TIMES = DType.time64.value


def samples_operand(name: str, array: Any) -> Operand:
    """Samples only choose bins, so no result has a gradient by them."""
    return Operand(name, array, _core.histogram_dtypes, True, True)


def values_operand(name: str, array: Any) -> Operand:
    return Operand(name, array, _core.histogram_dtypes, True)


class CallAxes(NamedTuple):
    """An axis for each column of a call."""

    edges: Sequence[Edges]
    #: The same in the units of the columns' dtypes.
    core: list[_core.Axis]


def call_axes(args: HistogramArguments, axes: Sequence[Edges]) -> CallAxes:
    return CallAxes(
        axes, [axis._axis_for(column.array.dtype) for axis, column in zip(axes, args.columns, strict=True)]
    )


def copied_edges(args: HistogramArguments, axis: Edges) -> Any:
    """A copy of the edges, in the caller's library and on the caller's device."""
    call = args.call
    primary = call.primary
    if primary.on_host or not primary.library.stream_ordered or axis._timed:
        return from_host(call, axis.edges, "edges")
    return axis._edges_on_device(primary.library, primary.array, call.queue)


def fill_columns(samples: Sequence[Any], dimensions: int, weights: Any, where: Any) -> list[Operand]:
    """A column of samples for each of `dimensions` axes."""
    if len(samples) != 1:
        if len(samples) == dimensions:
            return [samples_operand(f"samples[{i}]", column) for i, column in enumerate(samples)]
        expected = "one array" if dimensions == 1 else f"{dimensions} columns or one (n, {dimensions}) array"
        raise bad_type("samples", expected, f"{len(samples)} arguments")
    if dimensions > 1 and (columns := table_columns("samples", samples[0], _core.histogram_dtypes)):
        if len(columns) != dimensions:
            _refuse_shape(dimensions, (*columns[0].shape, len(columns)))
        return columns
    array = samples_operand("samples", samples[0])
    shape = array.shape
    if dimensions > 1:
        if len(shape) < 2 or shape[-1] != dimensions:
            _refuse_shape(dimensions, shape)
        return [array.column(i) for i in range(dimensions)]
    # With one axis, an (n, 1) array is taken as a column only if the weights or `where` have shape (n,).
    if shape[1:] == (1,) and shape[:1] in (_shape_of("weights", weights), _shape_of("where", where)):
        return [array.column(0)]
    return [array]


def _shape_of(name: str, array: Any) -> tuple[int, ...] | None:
    return None if array is None else Operand(name, array, None, True).shape


def _refuse_shape(dimensions: int, shape: tuple[int, ...]) -> NoReturn:
    raise bad_value("samples", f"{dimensions} columns or one (n, {dimensions}) array", f"shape {shape}")
