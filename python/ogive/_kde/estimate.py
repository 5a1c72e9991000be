"""A KDE of arrays in memory: checks the arguments, drops masked rows, and evaluates the density."""

import dataclasses
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.arguments import choice, is_sequence
from ogive._arrays.call import Call, Operand, to_host
from ogive._arrays.dtypes import is_time, number_dtypes
from ogive._arrays.libraries import as_result, library_of
from ogive._core import ArrayView, Bandwidth, KdeOptions, Kernel, Queue
from ogive._errors import bad_type, bad_value
from ogive._kde.arguments import (
    Limits,
    interval_of,
    parse_bandwidth,
    parse_limits,
    parse_period,
    parse_tolerance,
)

#: Data with at most this many rows, and at least this many columns per row, is taken to be transposed.
_FEW_ROWS = 8
_MANY_COLUMNS_PER_ROW = 10


@dataclasses.dataclass
class Model:
    """A KDE's samples and checked options. `limits` and `period` have an entry for each axis, or none."""

    rows: ArrayView
    options: KdeOptions
    dtype: Any
    limits: list[Limits]
    period: list[float | None]

    @property
    def d(self) -> int:
        return _dimensions(self.rows.shape)

    def resolve_bandwidth(self, queue: Queue) -> Bandwidth:
        """Replace a rule with the bandwidth that it chooses, so that later steps do not apply it again."""
        if self.options.bandwidth.rule is not None:
            self.options.bandwidth = _core.choose_bandwidth(queue, self.rows, self.options)
        return self.options.bandwidth


class Estimate(Model):
    """A `Model` of a caller's arrays. `kept` marks the unmasked rows, or is None if none is masked."""

    def __init__(
        self,
        data: Any,
        bandwidth: Any,
        weights: Any,
        kernel: str,
        bounds: Any,
        log: bool = False,
        tolerance: float | None = None,
        points: Operand | None = None,
        leave_one_out: bool = False,
        period: Any = None,
        adaptive: Any = False,
    ) -> None:
        if not (is_sequence(adaptive) or isinstance(adaptive, bool | np.bool_ | None)):
            raise bad_type("adaptive", "True, False or a factor for each sample", repr(adaptive), comma=";")
        given = {"weights": weights, "adaptive": adaptive if is_sequence(adaptive) else None}
        self.kept, data, given = without_masked_rows(data, given)
        samples = Operand("data", data, _core.kde_dtypes)
        weights = None if given["weights"] is None else Operand("weights", given["weights"], _core.kde_dtypes)
        factors = None if given["adaptive"] is None else Operand("adaptive", given["adaptive"], number_dtypes)
        self._queries, self._at_samples, self._leave_one_out = (
            points or samples,
            points is None,
            leave_one_out,
        )
        self.operands = [operand for operand in (samples, points, weights, factors) if operand]

        dtype, shape = samples.array.dtype, samples.view.shape
        if len(shape) > 3:
            raise bad_value("data", "shape (n,), (n, d) or (b, n, d)", str(shape), comma=";")
        d, width = _dimensions(shape), parse_bandwidth(bandwidth, dtype)
        confirmed = is_sequence(bandwidth) or (points is not None and points.view.shape != shape)
        if len(shape) >= 2 and shape[-2] > 0:
            refuse_transposed(shape[-2], d, under_rule=width.rule is not None, confirmed=confirmed)
        limits = [] if bounds is None else parse_limits("bounds", bounds, d, dtype)
        periods = parse_period(period, d, dtype)
        options = KdeOptions(
            width,
            weights.view if weights else None,
            choice("kernel", kernel, Kernel),
            [interval_of(each) for each in limits],
            bool(log),
            bool(leave_one_out),
            parse_tolerance(tolerance),
            period=[each or 0 for each in periods],
            adaptive=factors is None and bool(adaptive),
            factors=factors.view if factors else None,
        )
        super().__init__(samples.view, options, dtype, limits, periods)

    def refuse_batch(self, function: str) -> None:
        if len(self.rows.shape) == 3:
            raise bad_value(
                "data",
                f"at most 2 dimensions for {function}",
                f"shape {self.rows.shape}",
                "only kde takes a batch of data sets",
            )

    def density(self, device: Any, threads: int | None) -> Any:
        """The density at the points, or at the samples if no points were given."""
        queries = self._queries
        refuse_other_unit("points", queries.array.dtype, self.dtype)
        if self._leave_one_out and not _same_elements(self.rows, queries.view):
            refuse_other_points()
        density = density_at(Call(self.operands, device, threads), self.rows, queries.view, self.options)
        if not self._at_samples or self.kept is None:
            return as_result("result", density)
        return with_masked_rows(density, self.kept)


def _dimensions(shape: tuple[int, ...]) -> int:
    return shape[-1] if len(shape) >= 2 else 1


def refuse_other_unit(name: str, points: Any, data: Any) -> None:
    """Takes the dtypes of both."""
    if (is_time(data) or is_time(points)) and str(points) != str(data):
        raise bad_type(name, f"the dtype of data, {data}", str(points))


def without_masked_rows(
    data: Any, per_row: dict[str, Any]
) -> tuple[NDArray[np.bool_] | None, Any, dict[str, Any]]:
    """A mask of the rows with no masked or null entry (None if that is all), and those rows of each array.

    `per_row` has arrays with a value for each row, or None, by name.
    """
    data, data_mask = _unmasked("data", data)
    split = {name: _unmasked(name, array) for name, array in per_row.items()}
    arrays = {name: values for name, (values, _) in split.items()}
    if data_mask is None and all(mask is None for _, mask in split.values()):
        return None, data, arrays
    rows = _on_host("data", data)
    if rows.ndim > 2:
        raise bad_value(
            "data",
            "no masks or nulls in a batch of data sets",
            "some",
            "fill them, and give those rows no weight",
        )
    kept = np.ones(rows.shape[:1], bool)
    if data_mask is not None:
        kept &= ~data_mask.any(axis=tuple(range(1, rows.ndim)))
    for name, (values, mask) in split.items():
        if values is None:
            continue
        arrays[name] = _on_host(name, values)
        if arrays[name].shape != kept.shape:
            raise bad_value(
                name, f"shape {kept.shape}", str(arrays[name].shape), "give one for each row of data"
            )
        if mask is not None:
            kept &= ~mask
    return kept, rows[kept], {name: None if each is None else each[kept] for name, each in arrays.items()}


def with_masked_rows(density: Any, kept: NDArray[np.bool_]) -> Any:
    every_row = np.ma.array(np.full(len(kept), np.nan, density.dtype), mask=True)
    every_row[kept] = density
    return every_row


def _unmasked(name: str, array: Any) -> tuple[Any, Any]:
    values, mask = library_of(array.__class__).unmask(name, array)
    return values, mask if mask is not None and mask.any() else None


def _on_host(name: str, array: Any) -> NDArray[Any]:
    operand = Operand(name, array, _core.kde_dtypes)
    return to_host(operand)


def refuse_other_points() -> NoReturn:
    raise bad_value(
        "points",
        "none with leave_one_out, which scores the data themselves",
        "another array",
        "omit one of the two arguments",
    )


def refuse_transposed(n: int, d: int, *, under_rule: bool, confirmed: bool) -> None:
    """Refuse (n, d) data that looks transposed. `confirmed`: another argument agrees that d is meant."""
    if d <= n or not (under_rule or (n <= _FEW_ROWS and d >= _MANY_COLUMNS_PER_ROW * n and not confirmed)):
        return
    raise bad_value(
        "data",
        "a sample in each row",
        f"shape {(n, d)}, which looks transposed",
        f"pass data.T, or a bandwidth for each axis if there are {d} dimensions",
    )


def new_density(
    call: Call, samples: ArrayView, queries: ArrayView, shape: tuple[int, ...]
) -> tuple[Any, ArrayView]:
    """An array for the result, and a flat view of it."""
    dtype = np.dtype(_core.kde_result_dtype(samples.dtype, queries.dtype).name)
    density, view = call.empty(shape, dtype)
    return density, view.restrided([view.size], [dtype.itemsize])


def density_at(call: Call, samples: ArrayView, queries: ArrayView, options: KdeOptions) -> Any:
    sets = samples.shape[:-2]
    count = queries.shape[1] if sets and len(queries.shape) == 3 else (*queries.shape, 1)[0]
    density, view = new_density(call, samples, queries, (*sets, count))
    # Always wait, since the device reports a bad sample or weight only then.
    _core.kde(call.queue, samples, queries, view, options).wait()
    return density


def _same_elements(a: ArrayView, b: ArrayView) -> bool:
    return all(getattr(a, name) == getattr(b, name) for name in ("address", "dtype", "shape", "strides"))
