"""The arguments of `gaussian_kde`, whose arrays have a point in each column."""

import math
import operator
from typing import Any

import numpy as np

from ogive._arrays.arguments import real_number
from ogive._arrays.call import Call, Operand
from ogive._arrays.dtypes import number_dtypes
from ogive._arrays.libraries import DeviceArray, namespace_of
from ogive._core import ArrayView, DType, kde_result_dtype
from ogive._errors import bad_type, bad_value
from ogive._kde.arguments import host_numbers


def as_matrix(name: str, array: Any) -> Operand:
    """The array with two dimensions. A number or a vector becomes one row."""
    given = Operand(name, array, number_dtypes)
    if isinstance(given.array, DeviceArray):  # it lacks the indexing and arithmetic that gaussian_kde needs
        given = Operand(name, np.asarray(given.array))
    missing = 2 - len(given.view.shape)
    if missing < 0:
        raise bad_value(
            name,
            "at most 2 dimensions",
            f"shape {given.view.shape}",
            "reshape it to have a point in each column",
        )
    with given.library.computing():
        return Operand(name, given.array[(None,) * missing]) if missing else given


def as_rows(matrix: Operand) -> ArrayView:
    """A transposed view, since the C++ library takes a point in each row."""
    return matrix.view.restrided(matrix.view.shape[::-1], matrix.view.strides[::-1])


def parse_dataset(dataset: Any) -> Operand:
    matrix = as_matrix("dataset", dataset)
    d, n = shape = matrix.view.shape
    if d * n < 2:
        raise bad_value(
            "dataset", "at least 2 samples", f"shape {shape}", "pass more, or give ogive.kde a bandwidth"
        )
    if d > n:
        raise bad_value(
            "dataset",
            "a sample in each column",
            f"shape {shape}, which has more dimensions than samples and looks transposed",
            "pass dataset.T",
        )
    return matrix


def parse_points(points: Any, d: int) -> Operand:
    """The points, shaped (d, m), in a dtype that makes the result float64."""
    matrix = as_matrix("points", points)
    array, shape = matrix.array, matrix.view.shape
    if shape[0] != d:
        if shape != (1, d):
            raise bad_value(
                "points",
                f"shape ({d}, m), since the dataset has dimension {d}",
                str(shape),
                "each column is a point, so they may need transposing",
            )
        with matrix.library.computing():
            array = array.T
    if kde_result_dtype(matrix.view.dtype, matrix.view.dtype) is not DType.float64:
        array = matrix.library.to_float64(array)
    return matrix if array is matrix.array else Operand("points", array)


def normalised_weights(weights: Any, dataset: Operand) -> Any:
    """A float64 copy that sums to 1, on the dataset's device unless JAX might make it float32 there."""
    given = Operand("weights", weights, number_dtypes)
    n = dataset.view.shape[1]
    if given.view.shape != (n,):
        raise bad_value(
            "weights", f"shape ({n},)", str(given.view.shape), "give one for each column of dataset"
        )
    if not dataset.library.mutable:
        scaled = host_numbers("weights", given.array)
    elif given.library is dataset.library and given.view.device == dataset.view.device:
        scaled = given.library.to_float64(given.array)
    else:
        scaled = dataset.library.from_host(dataset.array, host_numbers("weights", given.array))
    xp = namespace_of(scaled)
    with dataset.library.on_device_of(dataset.array):
        least, largest = float(xp.min(scaled)), float(xp.max(scaled))
        if not (least >= 0 and 0 < largest < math.inf):
            raise bad_value(
                "weights",
                "finite values, none negative and not all zero",
                f"{least} to {largest}",
                "give a weight of zero only to the samples to leave out",
            )
        scaled = scaled / largest  # so that the sum cannot overflow
        return scaled / xp.sum(scaled)


def parse_factor(value: Any) -> float:
    if getattr(value, "shape", None) in [(1,), (1, 1)]:
        value = host_numbers("bw_method", value).item()
    factor = float(value if isinstance(value, np.longdouble) else real_number("bw_method", value))
    if not 0 < factor < math.inf:
        raise bad_value(
            "bw_method",
            "a positive finite factor",
            str(factor),
            "give the kernel's width as a multiple of the dataset's, or a rule",
        )
    return factor


def parse_size(size: Any) -> int:
    if not hasattr(size, "__index__"):
        raise bad_type("size", "an integer", repr(size))
    if size < 0:
        raise bad_value("size", "0 or more", str(size))
    return operator.index(size)


def random_source(seed: Any) -> Any:
    if seed is None or seed is np.random:
        return np.random
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        return seed
    if isinstance(seed, int | np.integer) and 0 <= seed < 2**32:
        return np.random.RandomState(seed)
    raise bad_value("seed", "an integer from 0 to below 2**32, a Generator or a RandomState", repr(seed))


def parse_dimensions(dimensions: Any, d: int) -> list[int]:
    given = np.atleast_1d(dimensions)
    if given.dtype.kind not in "iu" or given.ndim != 1 or given.size == 0:
        raise bad_value("dimensions", "one or more integers", repr(dimensions))
    indices: list[int] = given.tolist()
    if not all(-d <= index < d for index in indices):
        raise bad_value("dimensions", f"indices from {-d} to {d - 1}", str(indices))
    if len({index % d for index in indices}) < len(indices):
        raise bad_value("dimensions", "each at most once", str(indices))
    return indices


class Samples:
    """Views of a dataset and its weights for the C++ library, and the `Call` for them and `points`."""

    def __init__(
        self, dataset: Any, weights: Any, device: Any, threads: int | None, points: Operand | None = None
    ) -> None:
        matrix = as_matrix("dataset", dataset)
        given_weights = None if weights is None else Operand("weights", weights, number_dtypes)
        self.rows = as_rows(matrix)
        self.weights = given_weights.view if given_weights else None
        self.call = Call([operand for operand in (matrix, points, given_weights) if operand], device, threads)
