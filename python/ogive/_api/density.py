"""The class `Density`: a kernel density estimate that is fitted once."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._api.metadata_rules import KdeArguments, for_density_points, for_kde
from ogive._arrays.arguments import is_sequence, on_host
from ogive._arrays.call import Call, Operand, from_host
from ogive._arrays.dtypes import difference_dtype, is_time
from ogive._arrays.libraries import as_result, namespace_of
from ogive._arrays.libraries.base import download
from ogive._arrays.libraries.dask import refuse_dask
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._arrays.metadata import Metadata, by_row
from ogive._core import ArrayView, Bandwidth, GridAxis
from ogive._errors import argument_names, bad_value
from ogive._kde.arguments import host_numbers, parse_count, parse_seed, parse_tolerance
from ogive._kde.estimate import Estimate, Model, refuse_other_unit
from ogive._kde.fit import evaluated, fitted, new_result
from ogive._kde.grid import GRID_TOLERANCE, grid_coordinates, grid_points, warn_if_coarse

_PICKLE_FORMAT = 1
#: `repr` lists the bandwidths of at most this many axes.
_MOST_SHOWN = 4

_own_names = argument_names(samples="data", queries="x", factors="adaptive")


class Density:
    """A kernel density estimate that is fitted once, and can then be evaluated, sampled and drawn.

    The arguments are those of `kde`. The data is copied, and the copy stays on its device. Points are shaped
    (..., d), or (...) in one dimension, and results have their leading shape.
    """

    @_own_names
    def __init__(
        self,
        data: Any,
        bandwidth: Any = "scott",
        *,
        weights: Any = None,
        kernel: str = "gaussian",
        bounds: Any = None,
        period: Any = None,
        adaptive: Any = False,
        tolerance: float | None = None,
        device: Any = None,
        threads: int | None = None,
    ) -> None:
        given = KdeArguments(data, None, weights, bandwidth, bounds, None, period, adaptive)
        for name, value in given._asdict().items():
            refuse_dask(name, value)
        given, self._metadata = for_kde(given)
        estimate = Estimate(
            given.data,
            given.bandwidth,
            given.weights,
            kernel,
            given.bounds,
            tolerance=tolerance,
            period=given.period,
            adaptive=given.adaptive,
        )
        estimate.refuse_batch("Density")
        self._chosen_by = _how_chosen(given.bandwidth)
        self._fit(estimate, kernel, tolerance, device, threads)

    def _fit(self, estimate: Estimate, kernel: str, tolerance: Any, device: Any, threads: int | None) -> None:
        call = Call(estimate.operands, device, threads)
        self._core = fitted(call, estimate.rows, estimate.options)
        self._model = Model(
            self._core.samples, self._core.options, estimate.dtype, estimate.limits, estimate.period
        )
        self._like = Operand("data", call.primary.library.placeholder(call.primary.array))
        self._tolerance = None if tolerance is None else parse_tolerance(tolerance)
        self._kernel, self._device, self._threads = kernel, device, threads

    @property
    def n(self) -> int:
        """The number of samples, without masked rows."""
        return self._core.samples.shape[0]

    @property
    def d(self) -> int:
        """The number of dimensions."""
        return self._core.samples.shape[1]

    @property
    def kernel(self) -> str:
        """The kernel's name."""
        return self._kernel

    @property
    def bandwidth(self) -> NDArray[np.float64]:
        """The kernel's standard deviation along each axis. For times it is in their unit."""
        return np.array(self._model.options.bandwidth.deviations(self.d))

    @property
    def covariance(self) -> NDArray[np.float64]:
        """The kernel's (d, d) covariance."""
        return np.reshape(self._model.options.bandwidth.covariance(self.d), (self.d, self.d))

    @property
    def factors(self) -> Any:
        """What multiplies each sample's bandwidth, as a NumPy array, or None unless it is adaptive."""
        return self._download(self._model.options.factors)

    def __repr__(self) -> str:
        shown = [f"{each:.6g}" for each in self.bandwidth[:_MOST_SHOWN]] + ["..."] * (self.d > _MOST_SHOWN)
        model = self._model
        weighted = "weighted " * (model.options.weights is not None)
        parts = [
            f"{self.n:,} {weighted}sample{'s' * (self.n != 1)} in {self.d}-D",
            f"{'adaptive ' * (model.options.factors is not None)}{self.kernel} kernel with standard deviation"
            + (f" {shown[0]}" if self.d == 1 else f"s ({', '.join(shown)})")
            + (f" in {difference_dtype(model.dtype)}" if is_time(model.dtype) else "")
            + self._chosen_by,
        ]
        options: dict[str, Sequence[Any]] = {"bounds": model.limits, "period": model.period}
        parts += [f"{name} {each[0] if self.d == 1 else each}" for name, each in options.items() if each]
        return f"<Density of {', '.join(parts)}>"

    def pdf(self, x: Any) -> Any:
        """The density at `x`."""
        return self._at(x, "pdf")

    __call__ = pdf

    def logpdf(self, x: Any) -> Any:
        """The log density at `x`, which stays finite in far tails."""
        return self._at(x, "logpdf")

    def gradient(self, x: Any, *, log: bool = False) -> Any:
        """The gradient of the density, or with `log` that of the log density, in the shape of `x`."""
        return self._at(x, "gradient", bool(log))

    def cdf(self, x: Any) -> Any:
        """In one dimension, the mass up to `x`. With a period, it is counted from the start of `grid`."""
        return self._at(x, "cdf")

    @_own_names
    def _at(self, x: Any, method: str, *more: Any) -> Any:
        refuse_dask("x", x)
        if any_wrapped(x):
            x = for_density_points(Metadata.from_state("data", self._metadata), x, self.d)
        points = Operand("x", x, _core.kde_dtypes)
        refuse_other_unit("x", points.array.dtype, self._model.dtype)
        rows, leading = _as_rows(points, self.d)
        shape = points.view.shape if method == "gradient" else leading
        result = evaluated(self._call(points), self._core, method, rows.view, shape, *more)
        return _scalar_if_0d(as_result("result", result))

    def _call(self, *others: Operand) -> Call:
        return Call([self._like, *others], self._device, self._threads)

    @_own_names
    def grid(self, shape: Any = None, *, range: Any = None, log: bool = False) -> tuple[Any, list[Any]]:
        """The density on an even grid, and each axis's coordinates, as `kde_grid` gives them.

        The tolerance is the estimate's, or 1e-4 if that was None.
        """
        if any_wrapped(range):
            range = Metadata.from_state("data", self._metadata).in_sample_units("range", range, by_row)  # noqa: A001
        density = self._core.with_tolerance(GRID_TOLERANCE if self._tolerance is None else self._tolerance)
        call, samples = self._call(), density.samples
        coordinates = grid_coordinates(shape, range, self._model, density.queue)
        if shape is None:
            warn_if_coarse(coordinates, self._model, density.queue)
        lengths = tuple(map(len, coordinates))
        if is_time(self._model.dtype):
            result = evaluated(
                call, density, "logpdf" if log else "pdf", grid_points(coordinates).view, lengths
            )
        else:
            result, view = new_result(call, samples, samples, lengths)
            density.grid([GridAxis(len(each), each[0], each[-1]) for each in coordinates], view, bool(log))
        return as_result("result", result), [from_host(call, each, "coordinates") for each in coordinates]

    def sample(self, n: int, rng: Any = None) -> Any:
        """`n` random points, shaped (n,) in one dimension and otherwise (n, d), on the data's device.

        `rng` is a seed, or a NumPy Generator or RandomState.
        """
        shape = (parse_count("n", n), self.d)[: 1 if self.d == 1 else 2]
        samples = self._core.samples
        points, view = new_result(self._call(), samples, samples, shape)
        self._core.sample(parse_seed(rng), view)
        return self._as_data(points) if is_time(self._model.dtype) else as_result("result", points)

    def levels(self, masses: Any, *, log: bool = False) -> Any:
        """For each mass, the density whose contour holds that share of the estimate, to about 0.003."""
        wanted = host_numbers("masses", masses)
        return np.reshape(self._core.levels(wanted.ravel().tolist(), bool(log)), wanted.shape)[()]

    @_own_names
    def quantile(self, q: Any) -> Any:
        """In one dimension, the inverse of `cdf`, as a NumPy array or scalar."""
        wanted = host_numbers("q", q)
        return self._as_data(np.reshape(self._core.quantiles(wanted.ravel().tolist()), wanted.shape))[()]

    @_own_names
    def hdi(self, mass: float, *, split: bool = False) -> NDArray[Any]:
        """In one dimension, the highest-density interval: the ends of the shortest one that holds `mass`.

        With `split`, a row for each interval where the density is above `levels(mass)`, which suits several
        peaks. With a period, an interval may reach past the period's end.
        """
        share = host_numbers("mass", mass)
        if share.ndim > 0:
            raise bad_value("mass", "one number", f"shape {share.shape}")
        found = self._core.highest_density_region(float(share)) if split else [self._core.hdi(float(share))]
        ends: NDArray[Any] = self._as_data(np.reshape([(each.low, each.high) for each in found], (-1, 2)))
        return ends if split else ends.ravel()

    def _as_data(self, positions: NDArray[Any]) -> Any:
        """Positions as times, if the data has those. An infinite one is NaT."""
        if not is_time(self._model.dtype):
            return positions
        ticks = np.where(np.abs(positions) < 2.0**63, np.round(positions), -(2.0**63))
        return ticks.astype(np.int64).view(self._model.dtype.newbyteorder("="))

    def plot(
        self,
        ax: Any = None,
        *,
        shape: Any = None,
        range: Any = None,
        masses: Sequence[float] = (0.5, 0.8, 0.95),
        **style: Any,
    ) -> Any:
        """Draws a curve in one dimension, or in two the contours that hold `masses`, and returns the Axes.

        `shape` and `range` are those of `grid`. `style` goes to matplotlib's `plot` or `contour`.
        """
        from ogive._plot.density import plot_contours, plot_curve

        if self.d > 2:
            raise bad_value("data", "1 or 2 dimensions for a plot", str(self.d), "fit one or two columns")
        density, axes = on_host("density", self.grid(shape, range=range))
        if self.d == 1:
            return plot_curve(ax, axes[0], density, style)
        shares = host_numbers("masses", masses).ravel()
        return plot_contours(ax, axes, density, dict(zip(self.levels(shares), shares, strict=True)), style)

    def _download(self, view: ArrayView | None) -> Any:
        return None if view is None else download(self._core.queue, view, self._model.dtype)

    def __getstate__(self) -> dict[str, Any]:
        options = self._model.options
        width = options.bandwidth
        return {
            "format": _PICKLE_FORMAT,
            "data": self._download(self._core.samples),
            "weights": self._download(options.weights),
            "factors": self.factors,
            "deviations": width.deviations(self.d),
            "cholesky": None if width.diagonal else np.array(width.factor(self.d)),
            "chosen_by": self._chosen_by,
            "kernel": self.kernel,
            "bounds": self._model.limits or None,
            "period": self._model.period or None,
            "tolerance": self._tolerance,
            "metadata": self._metadata,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > _PICKLE_FORMAT:
            raise bad_value(
                "pickle", f"format version {_PICKLE_FORMAT}", str(state["format"]), "upgrade Ogive"
            )
        estimate = Estimate(
            state["data"],
            state["deviations"],
            state["weights"],
            state["kernel"],
            state["bounds"],
            tolerance=state["tolerance"],
            period=state["period"],
            adaptive=False if state["factors"] is None else state["factors"],
        )
        if state["cholesky"] is not None:
            estimate.options.bandwidth = Bandwidth.from_factor(state["cholesky"].tolist())
        self._metadata, self._chosen_by = state["metadata"], state["chosen_by"]
        self._fit(estimate, state["kernel"], state["tolerance"], None, None)

    def __deepcopy__(self, memo: Any) -> "Density":
        return self  # it is immutable, and a copy by way of its state would leave the device

    def __copy__(self) -> "Density":
        return self


def _how_chosen(bandwidth: Any) -> str:
    if isinstance(bandwidth, str):
        return f" by the rule {bandwidth!r}"
    is_matrix = is_sequence(bandwidth) and any(map(is_sequence, on_host("bandwidth", bandwidth)))
    return " from the given covariance" if is_matrix else " as given"


def _as_rows(points: Operand, d: int) -> tuple[Operand, tuple[int, ...]]:
    """The points as (m, d), and the shape of a result for each. In one dimension, (m, 1) is m points."""
    shape = points.view.shape
    if d > 1 and shape[-1:] != (d,):
        raise bad_value(
            "x",
            f"shape (..., {d}), the dimension of the data",
            str(shape),
            "each point is a row, so it may need transposing",
        )
    leading = shape[:-1] if d > 1 or shape[1:] == (1,) else shape
    if len(leading) == 1:
        return points, leading
    with points.library.computing():
        rows = namespace_of(points.array).reshape(points.array, (math.prod(leading), d))
    return Operand("x", rows), leading


def _scalar_if_0d(result: Any) -> Any:
    return result[()] if isinstance(result, np.ndarray) and result.ndim == 0 else result
