import operator
from typing import Any

import numpy as np

from ogive import _core
from ogive._api.metadata_rules import for_histogram
from ogive._arrays.arguments import scalar
from ogive._arrays.call import Operand, output
from ogive._arrays.libraries import as_result
from ogive._arrays.libraries.wrappers import all_plain, any_wrapped, named_axis
from ogive._errors import argument_names, bad_type, bad_value
from ogive._histogram.arguments import Dimensions

_SEQUENCES = (list, tuple, range)


@argument_names(samples="x", totals="out")
def bincount(
    x: Any,
    /,
    weights: Any = None,
    minlength: int = 0,
    *,
    axis: Dimensions = None,
    where: Any = None,
    out: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """How often each of 0, 1, 2, ... occurs in `x`, or the exact sum of its weights.

    Args:
        x: Bools or integers, none negative unless it is masked or left out. 1-D unless `axis` is given.
        weights: Real or complex, in the shape of `x`.
        minlength: The least number of bins. There are always enough for the greatest value.
        axis: The dimensions to reduce. There is a result for each index of the others, all of one length.
        where: Take only the values where this bool or uint8 array is not 0. It broadcasts to `x`.
        out: An array to add the totals to, which may have more bins than are needed. An error leaves it
            unchanged.
        device: Where to run host arrays, such as "cuda". Device arrays stay on their own device.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        int64 counts, or sums: float64, but complex128 for complex weights and int64 or uint64 for bool and
        integer ones.
    """
    fewest = _least_length(minlength)
    if not all_plain(x, weights, where, out) and any_wrapped(x, weights, where, out):
        axis = named_axis(axis, x)
        x, _, _, weights, where = for_histogram("x", x, None, None, weights, where, out)
    if isinstance(x, _SEQUENCES) and not x:
        x = np.empty(0, np.int64)  # NumPy would make it float64
    values = Operand("x", x, _core.bincount_dtypes, True)
    if axis is None and len(values.shape) != 1:
        _core.check_ndim([("x", values.view)], 1)
    target = None if out is None else output("out", out)
    totals = _core.HistogramArguments([values], weights, axis, where, target, device, threads).bincount(
        fewest
    )
    return as_result("result", totals if out is None else out)


def _least_length(minlength: Any) -> int:
    try:
        length = operator.index(minlength if type(minlength) is int else scalar("minlength", minlength))
    except TypeError as error:
        raise bad_type("minlength", "an integer", f"{minlength!r}: {error}") from None
    if not 0 <= length <= _core.Axis.max_bins:
        raise bad_value(
            "minlength", f"a length, which must not be negative or above {_core.Axis.max_bins}", str(length)
        )
    return length
