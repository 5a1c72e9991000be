"""`quantile`.

The operator's settings are the dimensions, `reduced_bits`, the method, whether to skip NaN, and the flags of
`weights_and_mask`. Its numbers are the quantiles, which are the last dimension of its result.
`quantile_gradient` also takes the gradient by that result.
"""

from collections.abc import Sequence
from typing import Any

from ogive._core import QuantileMethod
from ogive._errors import bad_type, bad_value
from ogive._operators.arguments import (
    Axis,
    checked_array,
    choice,
    float_dtype,
    kept_shape,
    reduced_bits,
    weights_and_mask,
)
from ogive._operators.framework import Call, Framework, Operator, Result, no_second_derivative

_METHODS = tuple(name for name in QuantileMethod.__members__ if name != "median")
_LAST_THAT_PICKS = QuantileMethod.nearest.value


def _results(call: Call) -> list[Result]:
    shape, own = (*kept_shape(call), len(call.numbers)), call.dtype()
    # Integers have no NaN for a row that a mask leaves empty.
    keeps_dtype = (
        "float8" not in own
        if "float" in own
        else call.settings[2] <= _LAST_THAT_PICKS and not call.settings[5]
    )
    return [(shape, own if keeps_dtype else float_dtype(own))]


def _gradients(call: Call, _: Sequence[Any], incoming: Any, needed: Sequence[bool]) -> dict[int, Any]:
    arrays = [*call.arrays, incoming]
    (gradient,) = call.framework.call("quantile_gradient", arrays, list(call.settings), list(call.numbers))
    return {0: call.gradient_of(0, gradient)}


def _gradient_results(call: Call) -> list[Result]:
    return [((*call.sets, *call.shape()), float_dtype(call.dtype()))]


QUANTILE = Operator("quantile", _results, _gradients)
QUANTILE_GRADIENT = Operator("quantile_gradient", _gradient_results, no_second_derivative)


def quantile(
    framework: Framework, a: Any, q: Any, axis: Axis, method: str, keepdims: bool, skip_nan: bool, where: Any
) -> Any:
    checked_array(framework, "a", a)
    given = framework.on_host("q", q) if framework.is_array(q) else q.tolist() if hasattr(q, "ndim") else q
    is_listed = isinstance(given, list | tuple)
    shares = list(given) if is_listed else [given]
    for share in shares:
        if not isinstance(share, int | float) and not hasattr(share, "__float__"):
            raise bad_type("q", "a number or a list of them", type(share).__name__)
        if not 0 <= share <= 1:
            raise bad_value("q", "quantiles in the range [0, 1]", str(share))
    bits = reduced_bits(axis, a.ndim)
    if any(bits >> i & 1 and framework.is_below(a.shape[i], 1) for i in range(a.ndim)):
        raise bad_value("a", "at least one value for each quantile", f"shape {tuple(a.shape)}")
    others, flags = weights_and_mask(framework, a, None, where)
    settings = [a.ndim, bits, choice("method", method, _METHODS), int(skip_nan), *flags]
    found = framework.call("quantile", [a, *others], settings, [float(share) for share in shares])[0]
    if keepdims:
        found = found.reshape((*(1 if bits >> i & 1 else a.shape[i] for i in range(a.ndim)), len(shares)))
    return framework.moveaxis(found, -1, 0) if is_listed else found[..., 0]
