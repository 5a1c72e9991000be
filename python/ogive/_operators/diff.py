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
    length = call.shape()[axis]
    return [
        (
            (*call.sets, *_with_length(call.shape(), axis, length - order if length > order else 0)),
            call.dtype(),
        )
    ]


def _gradients(call: Call, _: Sequence[Any], incoming: Any, needed: Sequence[bool]) -> dict[int, Any]:
    """The transpose of a difference is minus the difference of an array with a zero at each end."""
    framework, order, axis = call.framework, call.settings[1], len(call.sets) + call.settings[2]
    if incoming.shape[axis] == 0:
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
        parts = [_part(framework, each, a, along) for each in (prepend, a, append) if each is not None]
        a = framework.xp.concatenate(parts, along)
    return framework.call("diff", [a], [a.ndim, order, along], [])[0]


def _part(framework: Framework, values: Any, a: Any, axis: int) -> Any:
    """`prepend` or `append` as an array. One value is repeated across the other dimensions."""
    shape = _with_length(a.shape, axis, 1)
    if isinstance(values, int | float):
        own = framework.dtype_name(a)
        is_widened = isinstance(values, float) and "float" not in own and "complex" not in own
        return framework.full(shape, values, a, "float64" if is_widened else own)
    array = values if framework.is_array(values) else framework.constant("prepend and append", values, a)
    return framework.xp.broadcast_to(array, shape) if array.ndim == 0 else array
