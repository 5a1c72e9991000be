"""`diff`. Its settings are the dimensions, the order and the axis."""

from collections.abc import Sequence
from typing import Any

from ogive import _core
from ogive._errors import bad_value
from ogive._operators.arguments import checked_array, dimension, whole_number
from ogive._operators.framework import Call, Framework, Operator, Result

_DTYPES = tuple(dtype.name for dtype in _core.diff_dtypes() if dtype is not _core.DType.time64)
_MAX_ORDER = 2**31 - 1


def _with_length(shape: Sequence[Any], axis: int, length: Any) -> tuple[Any, ...]:
    return (*shape[:axis], length, *shape[axis + 1 :])


def _results(call: Call) -> list[Result]:
    _, order, axis = call.settings
    length = call.framework.greater(call.shape()[axis] - order, 0)
    return [((*call.sets, *_with_length(call.shape(), axis, length)), call.dtype())]


def _gradients(call: Call, _: Sequence[Any], incoming: Any, needed: Sequence[bool]) -> dict[int, Any]:
    """The transpose of a difference is minus the difference of an array with a zero at each end."""
    framework, order, axis = call.framework, call.settings[1], len(call.sets) + call.settings[2]
    if framework.is_below(incoming.shape[axis], 1):
        return {0: framework.xp.zeros_like(call.arrays[0])}
    zeros = framework.full(_with_length(incoming.shape, axis, order), 0, incoming, call.dtype())
    padded = framework.xp.concatenate([zeros, -incoming if order % 2 else incoming, zeros], axis)
    return {0: framework.call("diff", [padded], list(call.settings), [])[0]}


DIFF = Operator("diff", _results, _gradients)


def diff(framework: Framework, a: Any, n: int, axis: int, prepend: Any, append: Any) -> Any:
    if checked_array(framework, "a", a, _DTYPES).ndim == 0:
        raise bad_value("a", "an array that is at least one dimensional", "shape ()")
    order = whole_number("n", n, 0, _MAX_ORDER)
    along = dimension(axis, a.ndim)
    if order > 0 and (prepend is not None or append is not None):
        a = _promoted(framework, _promoted(framework, a, prepend), append)
        parts = [_part(framework, each, a, along) for each in (prepend, a, append) if each is not None]
        a = framework.xp.concatenate(parts, along)
    return framework.call("diff", [a], [a.ndim, order, along], [])[0]


def _promoted(framework: Framework, a: Any, value: Any) -> Any:
    """As in NumPy, a Python number widens integers, so that their differences do not wrap."""
    own = framework.dtype_name(a)
    if not isinstance(value, int | float) or isinstance(value, bool) or not ("int" in own or own == "bool"):
        return a
    return framework.cast(a, "float64" if isinstance(value, float) or own == "uint64" else "int64")


def _part(framework: Framework, values: Any, a: Any, axis: int) -> Any:
    """`prepend` or `append` as an array. One value is repeated across the other dimensions."""
    shape = _with_length(a.shape, axis, 1)
    if isinstance(values, int | float):
        return framework.full(shape, values, a, framework.dtype_name(a))
    array = values if framework.is_array(values) else framework.constant("prepend and append", values, a)
    return framework.xp.broadcast_to(array, shape) if array.ndim == 0 else array
