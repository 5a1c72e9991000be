"""What `h[index] = value` writes, and where."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive._api.indexing import Span
from ogive._errors import bad_value
from ogive._histogram.cells import Cells
from ogive._histogram.given_cells import are_counts, host_numbers


def block_of_numbers(spans: Sequence[Span], numbers: Any) -> tuple[list[int], Cells]:
    """The first bins and the cells of a block. Each variance is the size of its value, as for a count."""
    values = host_numbers("value", numbers)
    sliced = [span for span in spans if not span.is_single]
    if values.ndim > len(sliced):
        raise bad_value(
            "value", f"at most {len(sliced)} dimensions, one for each slice", f"shape {values.shape}"
        )
    lengths = iter([1] * (len(sliced) - values.ndim) + list(values.shape))
    first, shape, given = [], [], []
    for span in spans:
        bins, flow = span.stop - span.start, span.open_below + span.open_above
        length = 1 if span.is_single else next(lengths)
        if length not in (1, bins, bins + flow):
            with_flow = f", or {bins + flow} with flow bins" if flow else ""
            raise bad_value("value", f"a length of {bins}{with_flow}", f"{length} in shape {values.shape}")
        has_flow = length not in (1, bins)
        first.append(span.start - (has_flow and span.open_below))
        shape.append(length if has_flow else bins)
        given.append(length)
    values = np.broadcast_to(values.reshape(given), shape)
    is_count = values.dtype == np.int64 and are_counts(values)
    return first, Cells(values, None if is_count else np.abs(values.astype(np.float64)))


def block_of_cells(spans: Sequence[Span], cells: Cells) -> tuple[list[int], Cells]:
    """The same for another histogram's cells, whose flow bins are written only at open ends."""
    wanted = tuple(span.stop - span.start for span in spans if not span.is_single)
    if (found := tuple(length - 3 for length in cells.values.shape)) != wanted:
        raise bad_value("value", f"a histogram of shape {wanted}", str(found))
    part = tuple(
        None if span.is_single else slice(0 if span.open_below else 1, None if span.open_above else -2)
        for span in spans
    )
    variances = None if cells.variances is None else cells.variances[part]
    return [span.start - span.open_below for span in spans], Cells(cells.values[part], variances)
