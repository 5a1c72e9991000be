"""Ogive's functions as PyTorch operators, for `torch.compile`, `vmap`, autograd and CUDA graphs.

The arguments are those of the plain functions. On a GPU a call only enqueues work, so bad data raises
nothing: it gives NaN, or -1 where a result has integers. See docs/frameworks.md.
"""

from typing import Any

from ogive._core import try_tensor_histogram
from ogive._operators import diff as _diff
from ogive._operators import digitize as _digitize
from ogive._operators import histogram as _histogram
from ogive._operators import kde as _kde
from ogive._operators import quantile as _quantile
from ogive._operators.arguments import Axis
from ogive._operators.in_torch import TORCH, torch

__all__ = ["bincount", "diff", "digitize", "histogram", "histogramdd", "kde", "quantile"]


def histogram(
    a: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    axis: Axis = None,
    where: Any = None,
) -> tuple[Any, Any]:
    """`ogive.histogram`, differentiable by the weights. `bins` and `range` may be tensors."""
    if not (torch.compiler.is_compiling() or density) and weights is None and axis is None and where is None:
        # PyTorch's dispatcher would double the time of a small call, and a count needs nothing from it.
        is_watched = torch.overrides.has_torch_function_unary(a) or torch.jit.is_tracing()
        if not is_watched and (found := try_tensor_histogram(a, bins, range, False)):
            return found
    return _histogram.histogram(TORCH, a, bins, range, density, weights, axis, where)


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    axis: Axis = None,
    where: Any = None,
) -> tuple[Any, list[Any]]:
    """`histogram` of points. `sample` has their coordinates in its last dimension, or lists columns."""
    return _histogram.histogramdd(TORCH, sample, bins, range, density, weights, axis, where)


def bincount(
    x: Any,
    weights: Any = None,
    minlength: int = 0,
    *,
    length: int | None = None,
    axis: Axis = None,
    where: Any = None,
) -> Any:
    """`ogive.bincount`, differentiable by the weights.

    `length` fixes the number of bins, and leaves out values that are negative or too large. `vmap` and CUDA
    graphs need it.
    """
    return _histogram.bincount(TORCH, x, weights, minlength, length, axis, where)


def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    """`ogive.digitize`: for each element of `x`, how many of the edges come before it."""
    return _digitize.digitize(TORCH, x, bins, right)


def quantile(
    a: Any,
    q: Any,
    axis: Axis = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    skip_nan: bool = False,
    where: Any = None,
) -> Any:
    """`ogive.quantile`, or with `skip_nan` its `nanquantile`, differentiable by `a`. `q` is a constant."""
    return _quantile.quantile(TORCH, a, q, axis, method, keepdims, skip_nan, where)


def kde(
    data: Any,
    points: Any = None,
    *,
    bandwidth: Any = "scott",
    weights: Any = None,
    kernel: str = "gaussian",
    log: bool = False,
    leave_one_out: bool = False,
) -> Any:
    """`ogive.kde`, differentiable by the data, the points, the bandwidth and the weights, in linear memory.

    `bandwidth` is a deviation, one for each axis, a covariance, "scott" or "silverman".
    """
    return _kde.kde(TORCH, data, points, bandwidth, weights, kernel, log, leave_one_out)


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    """`ogive.diff`, differentiable by all its tensors."""
    return _diff.diff(TORCH, a, n, axis, prepend, append)
