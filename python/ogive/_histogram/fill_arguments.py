"""The arguments of `Histogram.fill`, as views."""

from collections.abc import Sequence
from typing import Any, NoReturn

from ogive import _core
from ogive._arrays.call import Operand, broadcast, stretched, table_columns
from ogive._arrays.dtypes import only_bool
from ogive._errors import bad_type, bad_value


class Piece:
    """The samples of one fill, with a column for each of `dimensions` axes.

    Attributes:
        operands: Every array, for choosing where the work runs.
        nulls: The masks of all of them.
    """

    __slots__ = ("columns", "nulls", "operands", "weights", "where")

    def __init__(self, samples: Sequence[Any], dimensions: int, weights: Any, where: Any) -> None:
        factors = None if weights is None else Operand("weights", weights, _core.weight_dtypes, masked=True)
        condition = None if where is None else Operand("where", where, only_bool, masked=True)
        others = [operand for operand in (factors, condition) if operand is not None]
        self.columns = _columns(samples, dimensions, others)
        self.operands = self.columns + others

        shape = self.columns[0].view.shape
        for column in self.columns[1:]:
            _require_shape(column, shape, self.columns[0].name)
        if factors is not None and factors.view.shape:
            _require_shape(factors, shape, "the samples")
        self.weights = None if factors is None else broadcast(factors, shape)
        self.where = None if condition is None else broadcast(condition, shape)
        self.nulls = [stretched(mask, shape) for operand in self.operands for mask in operand.nulls]


def _columns(samples: Sequence[Any], dimensions: int, others: list[Operand]) -> list[Operand]:
    if len(samples) not in (1, dimensions):
        expected = "one array" if dimensions == 1 else f"{dimensions} columns or one (n, {dimensions}) array"
        raise bad_type("samples", str(expected), f"{len(samples)} arguments")
    if len(samples) > 1:
        return [
            Operand(f"samples[{i}]", column, _core.histogram_dtypes, masked=True)
            for i, column in enumerate(samples)
        ]
    if dimensions > 1 and (columns := table_columns("samples", samples[0], _core.histogram_dtypes)):
        if len(columns) != dimensions:
            _refuse_shape(dimensions, (*columns[0].view.shape, len(columns)))
        return columns
    array = Operand("samples", samples[0], _core.histogram_dtypes, masked=True)
    shape = array.view.shape
    # On one axis, an (n, 1) array is n points only if something else has an element for each.
    if shape[1:] == (dimensions,) and (dimensions > 1 or any(o.view.shape == shape[:1] for o in others)):
        return [array.column(i) for i in range(dimensions)]
    if dimensions > 1:
        _refuse_shape(dimensions, shape)
    return [array]


def _refuse_shape(dimensions: int, shape: tuple[int, ...]) -> NoReturn:
    raise bad_value("samples", f"{dimensions} columns or one (n, {dimensions}) array", f"shape {shape}")


def _require_shape(operand: Operand, shape: tuple[int, ...], of: str) -> None:
    if operand.view.shape != shape:
        raise bad_value(operand.name, f"the shape of {of}, {shape}", str(operand.view.shape))
