import datetime
from typing import Any

import numpy as np

from ogive import _core
from ogive._call import Call, Operand, renaming
from ogive._dtypes import is_time
from ogive._edges import real_number, scalar


@renaming(samples="data", queries="points")
def kde(
    data: Any,
    points: Any = None,
    *,
    bandwidth: Any,
    weights: Any = None,
    log: bool = False,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """The Gaussian kernel density estimate of `data` at `points`, by direct summation.

    Args:
        data: Finite samples, shaped (n,) or (n, d).
        points: Queries, shaped (m,) or (m, d). By default, the samples themselves.
        bandwidth: The kernel's standard deviation in the data's units. For times, a timedelta64 or ticks.
        weights: One for each sample: finite, none negative, not all zero.
        log: Give the log density, which stays finite in far tails.
        device: Where to run host arrays, such as "cuda". Arrays on a device are computed on there.
        threads: The most CPU threads to use. The result does not depend on it.

    Returns:
        m densities: float32 if data and points are both float32 or narrower, else float64.
    """
    samples = Operand("data", data, _core.kde_dtypes)
    queries = samples if points is None else Operand("points", points, _core.kde_dtypes)
    weighing = None if weights is None else Operand("weights", weights, _core.kde_dtypes)
    dtype = samples.array.dtype
    if (is_time(dtype) or is_time(queries.array.dtype)) and str(queries.array.dtype) != str(dtype):
        raise TypeError(f"points: expected the dtype of data, {dtype}, found {queries.array.dtype}")
    width = _in_units_of(bandwidth, dtype)

    call = Call([samples, queries] if weighing is None else [samples, queries, weighing], device, threads)
    result_type = np.dtype(_core.kde_result_dtype(samples.view.dtype, queries.view.dtype).name)
    density, view = call.empty((*queries.view.shape, 1)[0], result_type)
    # Always a wait, since a bad sample or weight is found on the device.
    _core.kde(
        call.queue, samples.view, queries.view, view, width, weighing.view if weighing else None, bool(log)
    ).wait()
    return density


def _in_units_of(bandwidth: Any, dtype: Any) -> float:
    width = np.timedelta64(bandwidth) if isinstance(bandwidth, datetime.timedelta) else scalar(bandwidth)
    if not (isinstance(width, np.timedelta64) and is_time(dtype)):
        return float(real_number("bandwidth", width))
    try:
        return float(width / np.ones((), dtype.str.replace("M", "m")))
    except (TypeError, OverflowError):
        raise TypeError(
            f"bandwidth: expected a unit that converts to that of {dtype}, found {width.dtype}"
        ) from None
