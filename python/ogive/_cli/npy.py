"""The reader for NumPy's .npy files, which it memory-maps."""

import tokenize
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._cli.table import Batch, NotNumbers

BATCH_BYTES = 1 << 22


class Npy:
    """The columns are the fields of a structured array, or else are numbered from 0."""

    def __init__(self, name: str, path: str) -> None:
        self._name, self._path = name, path
        self.notes: list[str] = []
        array = self._map()
        if array.ndim not in ((1,) if array.dtype.names else (1, 2)):
            raise ValueError(f"{name}: expected rows of numbers or of fields, found shape {array.shape}")
        width = array.shape[1] if array.ndim == 2 else 1
        self.names = list(array.dtype.names or map(str, range(width)))
        self._rows = len(array)
        self._step = max(BATCH_BYTES // max(array.itemsize * width, 8), 1)

    def is_text(self, column: int) -> bool:
        return False

    def batches(self, columns: list[int], labels: int | None = None) -> Iterator[tuple[Batch, float]]:
        for start in range(0, self._rows, self._step):
            # Mapping the file anew releases the pages of the previous batch, which bounds resident memory.
            rows = self._map()[start : start + self._step]
            batch = [np.ma.asarray(self._column(rows, i)) for i in columns]
            if labels is not None:
                texts = self._column(rows, labels, "biufmMSU")
                batch.append(
                    np.ma.masked_array(
                        texts.astype(str), np.isnan(texts) if texts.dtype.kind in "fmM" else False
                    )
                )
            yield batch, (start + len(rows)) / self._rows

    def _map(self) -> NDArray[Any]:
        try:
            return np.asarray(np.lib.format.open_memmap(self._path, "r"))
        except (ValueError, tokenize.TokenError, SyntaxError, OSError) as error:
            # Windows reports a map that passes the end of the file as a lack of memory.
            raise ValueError(f"{self._name}: expected a whole .npy file of numbers: {error}") from None

    def _column(self, rows: NDArray[Any], i: int, kinds: str = "biufmM") -> NDArray[Any]:
        column: NDArray[Any] = rows[self.names[i]] if rows.dtype.names else rows.reshape(len(rows), -1)[:, i]
        if column.ndim != 1 or column.dtype.kind not in kinds:
            found = rows.dtype[i] if rows.dtype.names else rows.dtype
            raise NotNumbers(self.names[i], f"expected numbers or times, found {found}")
        return column
