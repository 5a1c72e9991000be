"""The `Profile` class. C++ holds the cells; this adds units, times, saving and plots."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._api.binned import Binned, Flow
from ogive._api.fill_arguments import prepared_fill
from ogive._arrays.arguments import real_number
from ogive._arrays.call import CPU_QUEUE, Operand, from_host, view_to_fill
from ogive._arrays.dtypes import number_dtypes
from ogive._arrays.libraries.units import units_differ
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._axes.axes import Edges, pickled_state
from ogive._core import Statistic
from ogive._errors import bad_value
from ogive._histogram.arguments import fill_columns
from ogive._histogram.storage import Storage, copied, flow_of
from ogive._histogram.units import describe_units
from ogive._io import profile_record
from ogive._io.profile_record import ProfileCells
from ogive._plot.plot import plot_points, with_label
from ogive._statistics.pieces import SavedValues

_PICKLE_FORMAT = 2
_STATISTICS = ("count", "sum", "mean", "var", "std")


class Profile(Binned[_core.Profile]):
    """The mean and spread of a value in each bin, filled in any number of calls.

    Its sums are unrounded, so the results are those of one call of `summarize` however the samples were
    divided. Its axes, flow bins, devices and units follow the rules of `Histogram`.

    Args:
        *axes: An `Even`, `Log`, `Edges`, `Integer` or `Category` for each dimension.
        device: Where to keep the cells, such as "cuda". By default, on the device of the data.
        threads: The most CPU threads to use. By default, one for each core.
        name: What files and other libraries call it.
        label: Its text in a plot's legend.
    """

    kind = "MEAN"
    _TOTALLED = "values"

    def __init__(
        self, *axes: Edges, device: Any = None, threads: int | None = None, name: str = "", label: str = ""
    ) -> None:
        super().__init__(axes, _core.Profile, device, threads, name, label)

    def fill(
        self,
        /,
        *samples: Any,
        values: Any,
        weights: Any = None,
        where: Any = None,
        skip_nan: bool = False,
        **named: Any,
    ) -> "Profile":
        """Add samples, and return this profile.

        Args:
            *samples: The coordinates, as for `Histogram.fill`.
            values: A real number for each sample.
            weights: Real numbers that broadcast to the samples.
            where: Leave out the samples where this is false or 0, as masked ones are.
            skip_nan: Leave out the samples whose value is NaN. Otherwise one spoils its own bin.
            **named: The coordinates, by the names of their axes.
        """
        totalled = {"values": values, "weights": weights}
        if named or self._needs_care or any_wrapped(*samples, values, weights, where):
            fill = prepared_fill(self._axes, samples, named, totalled, where)
        else:
            fill = fill_columns(samples, len(self._axes), values, where), totalled, where, (), {}
        columns, plain, where, units, coded = fill
        if units and units[-1]:
            raise bad_value("weights", "plain numbers", f"a quantity in {units[-1]}", "pass its values")
        self._fill(
            (columns, plain, where, units[:-1], coded),
            lambda cells, args, axes: cells.fill(args, axes, bool(skip_nan)),
            Operand("values", plain["values"], number_dtypes, True),
        )
        return self

    def statistic(self, name: str, ddof: float = 0, flow: Flow = False) -> Any:
        """The "count", "sum", "mean", "var" or "std" of each bin, as `summarize` defines them.

        With `flow=True` each axis has underflow, the bins, overflow. With `flow="all"`, NaN follows.
        """
        if name not in _STATISTICS:
            expected = f"one of {', '.join(map(repr, _STATISTICS))}"
            raise bad_value(
                "name", expected, repr(name), "summarize also finds extremes and quantiles", comma=";"
            )
        part, lost = flow_of(flow), float(real_number("ddof", ddof))
        with self._storage.reading() as (cells, call):
            if name == "count" and not self._storage.is_whole:
                raise bad_value(
                    "name",
                    "another than 'count', since a file had only sums of weights",
                    "'count'",
                    "see counts()",
                )
            dtype = "int64" if name == "count" else "float64"
            return copied(
                name,
                call,
                cells.shape(part),
                dtype,
                lambda to: cells.copy_statistic(Statistic[name], to, lost, part),
            )

    def values(self, flow: Flow = False) -> Any:
        """The mean of each bin, or NaN if it is empty."""
        return self.statistic("mean", flow=flow)

    def variances(self, flow: Flow = False) -> Any:
        """The variance of each mean: the variance with `ddof=1`, over `counts()`."""
        with self._storage.reading() as (cells, call):
            return from_host(call, _variances_of_means(cells, flow_of(flow)), "variances")

    def counts(self, flow: Flow = False) -> Any:
        """The counts as float64. With weights these are the effective ones, `sum(w)**2 / sum(w**2)`."""
        with self._storage.reading() as (cells, call):
            return from_host(call, _effective_counts(cells, flow_of(flow)), "counts")

    def plot(self, ax: Any = None, *, errors: bool | Literal["std"] = True, **style: Any) -> Any:
        """Draw the means of one axis as points, or of two as a mesh, and return the matplotlib Axes.

        Args:
            ax: Where to draw. By default, pyplot's current Axes.
            errors: Bars for the standard error of each mean, or with "std" for the spread of the values.
            **style: For `Axes.errorbar` or `Axes.pcolormesh`, such as `label=` or `fmt="-"`.
        """
        if errors not in (True, False, "std"):
            raise bad_value("errors", "True, False or 'std'", repr(errors))
        every = _core.Flow.all
        with self._storage.reading() as (cells, _), np.errstate(invalid="ignore"):
            means = _on_host(cells, Statistic.mean, 0, every)
            bars = (
                _on_host(cells, Statistic.std, 1, every)
                if errors == "std"
                else np.sqrt(_variances_of_means(cells, every))
            )
            axes = self._axes
        own = style if self.ndim > 1 else with_label(self.label or self.name, style)
        return plot_points(axes, means, bars if errors else None, ax, own)

    def _saved(self) -> SavedValues:
        with self._storage.reading() as (cells, _):
            return SavedValues.from_core(cells.saved())

    def _record(self) -> dict[str, Any]:
        with self._storage.reading() as (cells, _):
            copy = ProfileCells(cells.copy(CPU_QUEUE), self._storage.is_whole)
        return profile_record.to_record(self._axes, copy, self._unit)

    def _read_uhi(self, record: dict[str, Any]) -> None:
        self._restore(*profile_record.from_record(record))

    def __getstate__(self) -> tuple[Any, ...]:
        still = self._still()
        counts, weighted, sums, _ = still._saved()
        return (
            _PICKLE_FORMAT,
            still._axes,
            counts,
            weighted,
            sums,
            still._storage.is_whole,
            still._unit,
            self._texts(),
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        axes, counts, weighted, sums, has_counts, unit, texts = pickled_state(state, _PICKLE_FORMAT)
        self._set_texts(texts)
        saved = SavedValues(counts, weighted, sums, None).to_core()
        self._restore(
            axes, ProfileCells(_core.Profile.of_saved([axis._axis for axis in axes], saved), has_counts), unit
        )

    def _restore(self, axes: Sequence[Edges], profile: ProfileCells, unit: str | None) -> None:
        self._axes, self._unit = tuple(axes), unit
        self._storage = Storage(profile.cells.copy, None, None, is_whole=profile.has_counts)

    def __eq__(self, other: object) -> bool:
        """Equal axes, and exactly equal counts and sums in every cell."""
        if not isinstance(other, Profile):
            return NotImplemented
        if self._axes != other._axes or units_differ(self._unit, other._unit):
            return False
        ours, theirs = self._saved(), other._saved()
        sums = [[each and (each[0], each[1].tobytes()) for each in saved.sums] for saved in (ours, theirs)]
        return np.array_equal(ours.counts, theirs.counts) and sums[0] == sums[1]

    def __repr__(self) -> str:
        count = f"  # samples: {self._saved().counts.sum()}" if self._storage.is_whole else ""
        return self._call_text() + count + describe_units(self._units(), self._TOTALLED)


def _on_host(
    cells: _core.Profile, statistic: Statistic, ddof: float, part: _core.Flow
) -> NDArray[np.float64]:
    found = np.empty(cells.shape(part))
    cells.copy_statistic(statistic, view_to_fill(found), ddof, part).wait()
    return found


def _effective_counts(cells: _core.Profile, part: _core.Flow) -> NDArray[np.float64]:
    weights, squares = np.empty(cells.shape(part)), np.empty(cells.shape(part))
    cells.copy_weights(view_to_fill(weights), False, part).wait()
    cells.copy_weights(view_to_fill(squares), True, part).wait()
    with np.errstate(all="ignore"):
        return np.where(squares != 0, weights * (weights / squares), 0)


def _variances_of_means(cells: _core.Profile, part: _core.Flow) -> NDArray[np.float64]:
    with np.errstate(all="ignore"):
        return _on_host(cells, Statistic.var, 1, part) / _effective_counts(cells, part)
