"""`kde`.

The operator gives log densities. Its settings are 2 (the dimensions of the data), the kernel, whether to
leave one out, and whether there are weights and an array of bandwidths. Those follow the data and the points
among its arrays. The weights add up to 1. With no array, the bandwidth is its one number.

`kde_gradients` also takes the gradient by the log densities, and four flags for its results: the gradients by
the data, by the points and by the weights, and each point's part of the gradient by the bandwidths.
"""

from collections.abc import Sequence
from typing import Any

from ogive._core import Kernel
from ogive._errors import bad_value
from ogive._operators.arguments import checked_array, choice
from ogive._operators.bandwidth import apply_bandwidth, others_shares
from ogive._operators.framework import Call, Framework, Operator, Result, no_second_derivative

_KERNELS = tuple(Kernel.__members__)
_NEED_FLOAT64 = ("int32", "uint32", "int64", "uint64", "float64")


def _result_dtype(framework: Framework, data: Any, points: Any) -> str:
    is_wide = framework.dtype_name(data) in _NEED_FLOAT64 or framework.dtype_name(points) in _NEED_FLOAT64
    return "float64" if is_wide else "float32"


def _results(call: Call) -> list[Result]:
    return [((*call.sets, call.shape(1)[0]), _result_dtype(call.framework, *call.arrays[:2]))]


def _gradient_results(call: Call) -> list[Result]:
    shapes, dtype = [call.shape(0), call.shape(1), call.shape(0)[:1], call.shape(1)], _results(call)[0][1]
    return [
        ((*call.sets, *shape), dtype)
        for shape, wanted in zip(shapes, call.settings[5:], strict=True)
        if wanted
    ]


def _gradients(call: Call, _: Sequence[Any], incoming: Any, needed: Sequence[bool]) -> dict[int, Any]:
    numbers = [0, 1, 2 if call.settings[3] else None, len(call.arrays) - 1 if call.settings[4] else None]
    wanted = [number if number is not None and needed[number] else None for number in numbers]
    settings = [*call.settings, *(int(number is not None) for number in wanted)]
    found = list(call.framework.call("kde_gradients", [*call.arrays, incoming], settings, list(call.numbers)))
    if wanted[3] is not None:
        found[-1] = found[-1].sum(-2)
    return {number: call.gradient_of(number, found.pop(0)) for number in wanted if number is not None}


KDE = Operator("kde", _results, _gradients)
KDE_GRADIENTS = Operator("kde_gradients", _gradient_results, no_second_derivative)


def kde(
    framework: Framework,
    data: Any,
    points: Any,
    bandwidth: Any,
    weights: Any,
    kernel: str,
    log: bool,
    leave_one_out: bool,
) -> Any:
    if checked_array(framework, "data", data).ndim == 3:
        return _for_each_set(framework, data, points, bandwidth, weights, kernel, log, leave_one_out)
    if leave_one_out and points is not None and points is not data:
        raise bad_value("points", "None with leave_one_out, which scores the samples", "an array")
    samples = _as_rows("data", data, None)
    n, d = samples.shape
    if framework.is_below(n, 2 if leave_one_out else 1) or d == 0:
        raise bad_value(
            "data", f"at least {'two points' if leave_one_out else 'one point'}", f"shape {tuple(data.shape)}"
        )
    queries = samples if points is None else _as_rows("points", checked_array(framework, "points", points), d)
    dtype, xp = _result_dtype(framework, samples, queries), framework.xp
    shares = None if weights is None else _shares(framework, weights, n)
    settings = [2, choice("kernel", kernel, _KERNELS), int(leave_one_out), int(weights is not None)]

    scaled = apply_bandwidth(framework, bandwidth, samples, queries, shares)
    widths = [scaled.width] if framework.is_array(scaled.width) else []
    arrays = [
        scaled.samples,
        scaled.queries,
        *([] if shares is None else [framework.cast(shares, dtype)]),
        *widths,
    ]
    logs = framework.call("kde", arrays, [*settings, len(widths)], [] if widths else [scaled.width])[0]
    if scaled.log_volume is not None:
        logs = logs - scaled.log_volume
    if leave_one_out and shares is not None:
        logs = logs - xp.log(others_shares(framework, shares))
    return framework.cast(logs if log else xp.exp(logs), dtype)


def _for_each_set(
    framework: Framework, data: Any, points: Any, bandwidth: Any, weights: Any, *options: Any
) -> Any:
    """Maps over data of shape (b, n, d), and over points and weights that have such a first dimension."""
    mapped = {"data": data}
    if getattr(points, "ndim", 0) == 3:
        mapped["points"] = points
    if getattr(weights, "ndim", 0) == 2:
        mapped["weights"] = weights
    for name, array in mapped.items():
        if array.shape[0] != data.shape[0]:
            raise bad_value(
                name, f"a first dimension of {data.shape[0]}, one for each data set", str(array.shape[0])
            )

    def of_one_set(own: dict[str, Any]) -> Any:
        return kde(
            framework,
            own["data"],
            own.get("points", points),
            bandwidth,
            own.get("weights", weights),
            *options,
        )

    return framework.vmap(of_one_set)(mapped)


def _as_rows(argument: str, array: Any, columns: Any) -> Any:
    """As in the plain function, a vector is one point if the data has several columns."""
    if array.ndim < 2:
        vector = array if array.ndim == 1 else array[None]
        array = vector[:, None] if columns is None or columns == 1 else vector[None]
    if array.ndim != 2 or (columns is not None and array.shape[1] != columns):
        raise bad_value(
            argument, f"shape (n, {'d' if columns is None else columns})", str(tuple(array.shape))
        )
    return array


def _shares(framework: Framework, weights: Any, n: Any) -> Any:
    """The weights over their sum. A negative one stays negative, so that the operator finds it."""
    if checked_array(framework, "weights", weights).ndim != 1 or weights.shape[0] != n:
        raise bad_value("weights", f"shape ({n},), one for each sample", str(tuple(weights.shape)))
    floats = framework.cast(weights, "float64")
    # Keeps the sum finite. XLA multiplies by reciprocals, and that of the greatest weight could be zero.
    root = framework.xp.sqrt(abs(framework.detached(floats)).max())
    floats = floats / root
    return floats / abs(floats.sum())
