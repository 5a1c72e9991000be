"""Axes that can be passed as `bins=`. Each keeps the plans made for it, so reusing one saves time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._call import Operand, whole_number
from ogive._dtypes import is_time
from ogive._edges import edges_of, real_number
from ogive._times import as_times, ticks_up


class Edges:
    """Bins between given edges, which may repeat or be infinite.

    A sample is in bin i when `edges[i] <= x < edges[i + 1]`. With `closed`, the last bin also takes
    the last edge.
    """

    def __init__(self, edges: Any, *, closed: bool = True) -> None:
        given = Operand("edges", edges, _core.histogram_dtypes)
        values = given.library.to_host(given.array)
        self._edges = values.astype(values.dtype.newbyteorder("="))
        self._closed = bool(closed)
        self._axis = _core.Axis.from_edges(Operand("edges", self._edges).view, self._closed)
        self._edges.flags.writeable = False

    @property
    def edges(self) -> NDArray[Any]:
        return self._edges

    @property
    def closed(self) -> bool:
        return self._closed

    def __len__(self) -> int:
        return self._axis.bins

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Edges):
            return NotImplemented
        timed = is_time(self._edges.dtype) or is_time(other._edges.dtype)
        return self._axis == other._axis and not (timed and self._edges.dtype != other._edges.dtype)

    def __getstate__(self) -> tuple[NDArray[Any], bool]:
        return self._edges, self._closed

    def __setstate__(self, state: tuple[NDArray[Any], bool]) -> None:
        Edges.__init__(self, state[0], closed=state[1])

    def __hash__(self) -> int:
        return hash((len(self), self._closed))

    def __repr__(self) -> str:
        return f"Edges({np.array2string(self._edges, separator=', ', threshold=8)}, closed={self._closed})"

    def _axis_for(self, dtype: Any) -> _core.Axis:
        """The axis for samples of `dtype`. Times are compared in the samples' own ticks."""
        if not is_time(dtype):
            if is_time(self._edges.dtype):
                raise TypeError(
                    f"edges: expected numbers like the samples' {dtype}, found {self._edges.dtype}"
                )
            return self._axis
        if self._edges.dtype == dtype:
            return self._axis
        ticks, whole = ticks_up("edges", as_times("edges", self._edges, dtype), dtype)
        return _core.Axis.from_edges(Operand("edges", ticks).view, self._closed and bool(whole[-1]))


class Even(Edges):
    """`bins` bins of equal width from `lo` to `hi`, with float64 edges whatever the samples' type."""

    def __init__(self, bins: int, lo: float, hi: float, *, closed: bool = True) -> None:
        axis = _core.Axis.even(
            whole_number("bins", bins), float(real_number("lo", lo)), float(real_number("hi", hi))
        )
        super().__init__(edges_of(axis), closed=closed)

    def __repr__(self) -> str:
        return f"Even({len(self)}, {self._edges[0]}, {self._edges[-1]}, closed={self._closed})"
