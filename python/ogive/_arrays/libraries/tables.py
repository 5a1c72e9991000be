"""The base of the pandas and Arrow adapters: columns with nulls, and tables. Results are NumPy arrays."""

import abc
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.libraries.numpy import NumPy
from ogive._errors import bad_type, bad_value

#: The values, and a mask that is True at each null (None if there are none). A null's value is arbitrary.
Column = tuple[NDArray[Any], NDArray[np.bool_] | None]


class Tables(NumPy):
    @abc.abstractmethod
    def read(self, argument: str, column: Any) -> Column: ...

    def unmask(self, argument: str, array: Any) -> Column:
        columns = self.columns(argument, array)
        if columns is None:
            return self.read(argument, array)
        if not columns:
            raise bad_value(argument, "at least one column", "none")
        names = [column_name(argument, name) for name, _ in columns]
        arrays = [self.read(name, each) for name, (_, each) in zip(names, columns, strict=True)]
        return _stacked(names, arrays)

    def accept(self, argument: str, array: Any) -> Any:
        if type(array) is np.ndarray:
            return array
        values, nulls = self.unmask(argument, array)
        if nulls is not None:
            expected = "no nulls, since none can be left out here"
            raise bad_value(argument, expected, str(nulls.sum()), "drop or fill them")
        return values


def column_name(argument: str, name: Any) -> str:
    return f"{argument}[{name!r}]"


def refuse_column(argument: str, kind: Any) -> NoReturn:
    raise bad_type(argument, "a column of bools, numbers, times or durations", str(kind))


def decoded_categories(codes: Column, categories: Column) -> Column:
    """Looks up the category for each code. Indices are clipped, since the code of a null is arbitrary."""
    (numbers, nulls), (values, null_categories) = codes, categories
    if not len(values):
        return np.zeros(len(numbers), values.dtype), nulls
    if null_categories is not None:
        null_rows = null_categories.take(numbers, mode="clip")
        nulls = null_rows if nulls is None else nulls | null_rows
    return values.take(numbers, mode="clip"), nulls


def _stacked(names: list[str], columns: list[Column]) -> Column:
    """Stacks d columns as an (n, d) array, which copies if d > 1. Raises if that would change a value."""
    for name, (values, _) in zip(names, columns, strict=True):
        if values.ndim != 1:
            refuse_column(name, "lists")
    if len(columns) == 1:
        values, nulls = columns[0]
        return values[:, None], None if nulls is None else nulls[:, None]
    first = columns[0][0].dtype
    for name, (values, _) in zip(names, columns, strict=True):
        if values.dtype != first and (first.kind in "mM" or values.dtype.kind in "mM"):
            raise bad_type(name, f"the dtype of {names[0]}, {first}", str(values.dtype))
    with np.errstate(invalid="ignore"):
        table = np.column_stack([values for values, _ in columns])
    if table.dtype.kind in "fc":
        for name, column in zip(names, columns, strict=True):
            _refuse_rounding(name, *column)
    if all(nulls is None for _, nulls in columns):
        return table, None
    none = np.broadcast_to(False, len(table))
    return table, np.column_stack([none if nulls is None else nulls for _, nulls in columns])


def _refuse_rounding(name: str, values: NDArray[Any], nulls: NDArray[np.bool_] | None) -> None:
    if values.dtype.kind not in "iu":
        return
    present = True if nulls is None else ~nulls
    largest = max((int(end(initial=0, where=present)) for end in (values.min, values.max)), key=abs)
    if abs(largest) > 2**53:
        raise bad_value(
            name,
            "integers within 2**53, since the columns are joined as float64",
            str(largest),
            "give them one dtype",
        )
