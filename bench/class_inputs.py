"""Draws the inputs of a benchmark job from a seed, as NumPy arrays or PyTorch tensors.

Only `NumPyArrays` and `TorchArrays` know the library. Other code uses what both libraries spell alike.
"""

import dataclasses
import importlib
import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

import ogive

T = TypeVar("T")
#: Samples are made and checked in chunks of this many, which bounds the float64 temporaries.
CHUNK = 1 << 25
#: The share of the samples that lies beyond each end of an axis.
OUTLIERS = 0.001
#: For each sample dtype: its size in bytes, the most bins that are drawn for it, and the range of its axis.
DTYPES = {
    "float32": (4, math.inf, (-3, 4)),
    "float64": (8, math.inf, (-3, 4)),
    "float16": (2, 2000, (-3, 4)),
    "bfloat16": (2, 256, (-3, 4)),
    "uint8": (1, 256, (0, 256)),
    "int16": (2, 30_000, (0, 30_000)),
    "int32": (4, math.inf, (0, 10**9)),
    "int64": (8, math.inf, (0, 10**9)),
}


class NumPyArrays:
    """Makes and converts NumPy arrays. `dtypes` are those that the jobs draw from."""

    def __init__(self, dtypes: Sequence[str]) -> None:
        self.xp: Any = np
        self.device, self.dtypes = "cpu", dtypes

    def seed(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def uniform(self, n: int) -> Any:
        return self._random.random(n)

    def normal(self, n: int) -> Any:
        return self._random.standard_normal(n)

    def zeros(self, shape: int | tuple[int, ...], dtype: str) -> Any:
        return self.xp.zeros(shape, dtype=getattr(self.xp, dtype), device=self.device)

    def arange(self, start: int, stop: int, dtype: str = "int64") -> Any:
        return self.xp.arange(start, stop, dtype=getattr(self.xp, dtype), device=self.device)

    def cast(self, array: Any, dtype: str) -> Any:
        """A contiguous array of this library on its device, from one of its own or of NumPy's."""
        return np.ascontiguousarray(array, dtype)

    def download(self, array: Any) -> np.ndarray:
        return array

    def synchronize(self) -> None:
        pass

    def release_memory(self) -> None:
        pass


class TorchArrays(NumPyArrays):
    """The same for PyTorch tensors on one device."""

    def __init__(self, device: str) -> None:
        self.xp = importlib.import_module("torch")
        self.device, self.dtypes = device, list(DTYPES)

    def seed(self, seed: int) -> None:
        self.xp.manual_seed(seed)

    def uniform(self, n: int) -> Any:
        return self.xp.rand(n, dtype=self.xp.float64, device=self.device)

    def normal(self, n: int) -> Any:
        return self.xp.randn(n, dtype=self.xp.float64, device=self.device)

    def cast(self, array: Any, dtype: str) -> Any:
        if isinstance(array, np.ndarray):
            array = self.xp.from_numpy(array.copy())  # PyTorch warns of read-only arrays
        return array.to(device=self.device, dtype=getattr(self.xp, dtype)).contiguous()

    def download(self, array: Any) -> np.ndarray:
        return array.cpu().numpy()

    def synchronize(self) -> None:
        if self.device != "cpu":
            self.xp.cuda.synchronize()

    def release_memory(self) -> None:
        """Ogive allocates its own scratch, so PyTorch's cache must not take the whole device."""
        cuda = self.xp.cuda
        if self.device != "cpu" and cuda.memory_reserved() > cuda.get_device_properties(0).total_memory / 2:
            cuda.empty_cache()


@dataclasses.dataclass
class Axis:
    """`bins` bins over `range`. They are even unless `irregular` holds their edges."""

    bins: int
    range: tuple[int, int]
    irregular: ogive.Edges | None = None

    def reusable(self) -> ogive.Edges:
        return self.irregular or ogive.Even(self.bins, *self.range)


@dataclasses.dataclass
class Problem:
    """The inputs of a histogram. Columns and weights have one shape, and the mask broadcasts to it."""

    description: str
    columns: list[Any]
    axes: list[Axis]
    #: Each input once. The gaps of a strided column count, since they share its cache lines.
    input_bytes: int
    weights: Any = None
    where: Any = None
    #: The (n, d) array that the columns are views of, if there is one.
    table: Any = None
    #: The dimension that numbers separate histograms (rows or channels), if there is one.
    kept: int | None = None

    def part(self, start: int, stop: int) -> "Problem":
        """A slice along the first dimension."""
        optional = {name: getattr(self, name) for name in ("weights", "where", "table")}
        sliced = {name: array[start:stop] for name, array in optional.items() if array is not None}
        return dataclasses.replace(self, columns=[column[start:stop] for column in self.columns], **sliced)


class Draw:
    """The random choices of one job. They depend only on the seed, the job's class and its number."""

    def __init__(self, arrays: NumPyArrays, seed: int, class_name: str, number: int, size: int) -> None:
        self.arrays, self.number = arrays, number
        self.random = np.random.default_rng([seed, zlib.crc32(class_name.encode()), number])
        arrays.seed(int(self.random.integers(1 << 62)))
        #: The sample dtypes to draw from, and whether columns may have gaps.
        self.dtypes, self.strided = arrays.dtypes, True
        #: The bytes of input to aim at.
        self.size = int(size * self.random.uniform(0.85, 1.1))

    def choice(self, options: Sequence[T]) -> T:
        return options[self.random.integers(len(options))]

    def in_turn(self, options: Sequence[T]) -> T:
        """Successive jobs take successive options, so that even a short run covers them."""
        return options[self.number % len(options)]

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def between(self, low: int, high: int) -> int:
        """An integer with a uniform logarithm."""
        return round(low * (high / low) ** self.random.random())

    def dtype(self, bins: int = 1) -> str:
        """A dtype with enough values for `bins` bins. float32 is the commonest, as in real work."""
        return self.choice(["float32"] * 2 + [name for name in self.dtypes if bins <= DTYPES[name][1]])

    def distribution(self) -> str:
        return self.choice(["uniform", "normal", "Zipf", "sorted"])

    def bins(self, low: int, high: int, dimensions: int) -> list[int]:
        """The bins of each axis, with about `low` to at most `high` cells in all."""
        cells, bins = self.between(max(low, 3**dimensions), high), []
        for left in range(dimensions, 1, -1):
            bins.append(max(2, round(cells ** (1 / left) * self.random.uniform(0.7, 1.4))))
            cells //= bins[-1]
        return [*bins, cells]

    def axis(self, bins: int, dtype: str, irregular: bool) -> Axis:
        lo, hi = DTYPES[dtype][2]
        if not irregular:
            return Axis(bins, (lo, hi))
        # Widths either grow geometrically, as on a log axis, or are random.
        widths = np.geomspace(1, 100, bins) if self.chance(0.5) else 0.1 + self.random.exponential(1, bins)
        ends = np.append(0, np.cumsum(widths))
        return Axis(bins, (lo, hi), ogive.Edges(lo + (hi - lo) * ends / ends[-1]))

    def fill(self, out: Any, values: Callable[[int, int], Any]) -> Any:
        """Sets each chunk `out[start:stop]` to `values(start, stop)`, converted to the dtype of `out`."""
        for start in range(0, len(out), CHUNK):
            stop = min(start + CHUNK, len(out))
            out[start:stop] = values(start, stop)
        return out

    def samples(self, out: Any, distribution: str, axis: Axis, outliers: bool = True) -> Any:
        """Fills the 1-D array `out` with samples over the range of `axis`."""
        arrays, (lo, hi) = self.arrays, axis.range
        margin = OUTLIERS if outliers and out.itemsize > 1 else 0  # uint8 has no values outside its range

        def values(start: int, stop: int) -> Any:
            n = stop - start
            if distribution == "sorted":
                share = arrays.arange(start, stop, "float64") / len(out)
            elif distribution == "normal":
                share = (0.5 + arrays.normal(n) / 8).clip(0, 1 - 1e-9)
            elif distribution == "Zipf":
                # Rank r has a probability near 1 / r. Multiplying by a prime scatters the ranks over bins.
                rank = arrays.cast(arrays.xp.exp(arrays.uniform(n) * math.log(axis.bins + 1)), "int64")
                share = (arrays.uniform(n) + rank * 2_654_435_761 % axis.bins) / axis.bins
            else:
                share = arrays.uniform(n)
            return lo + (hi - lo) * (share * (1 + 2 * margin) - margin)

        return self.fill(out, values)

    def weights(self, n: int, dtype: str) -> Any:
        source = self.choice([self.arrays.uniform, self.arrays.normal])
        return self.fill(self.arrays.zeros(n, dtype), lambda start, stop: source(stop - start))

    def mask(self, n: int) -> tuple[Any, str]:
        """A bool mask and its description. It keeps scattered samples, or runs of them as a region does."""
        arrays, share = self.arrays, self.random.uniform(0.3, 0.95)
        period = self.between(200, 5000) if self.chance(0.5) else 0

        def values(start: int, stop: int) -> Any:
            if period:
                return arrays.arange(start, stop) % period < int(share * period)
            return arrays.uniform(stop - start) < share

        name = f"mask of {share:.0%} {'in runs' if period else 'scattered'}"
        return self.fill(arrays.zeros(n, "bool"), values), name

    def columns(
        self, low: int, high: int, *, weighted: bool = False, samples: int = 0, plain: bool = False
    ) -> Problem:
        """1 to 4 columns, for `low` to `high` cells, of `samples` samples or else of `size` bytes.

        A `plain` problem is one contiguous float32 column with even bins and no mask.
        """
        d = 1 if plain else self.choice([1, 1, 1, 2, 2, 3, 4])
        bins = self.bins(low, high, d)
        layout = self.choice(
            ["contiguous"] * 3 + ["strided"] * self.strided + ["one (n, d) array"] * 3 * (d > 1)
        )
        mixed = layout != "one (n, d) array" and self.chance(0.4)
        dtypes = [self.dtype(count) for count in bins] if mixed else [self.dtype(max(bins))] * d
        irregular, masked = [self.chance(0.3 / d**0.5) for _ in bins], self.chance(0.3)
        if plain:
            layout, dtypes, irregular, masked = "contiguous", ["float32"], [False], False
        step = self.choice([2, 3]) if layout == "strided" else 1
        weight_dtype = self.choice(["float32", "float64"])
        width = step * sum(DTYPES[name][0] for name in dtypes) + masked + weighted * DTYPES[weight_dtype][0]
        n = samples or self.size // width | 1

        table = self.arrays.zeros((n, d), dtypes[0]) if layout == "one (n, d) array" else None
        distribution, axes, columns = self.distribution(), list(map(self.axis, bins, dtypes, irregular)), []
        for i, axis in enumerate(axes):
            out = self.arrays.zeros(n * step, dtypes[i])[::step] if table is None else table[:, i]
            # A sorted table is sorted by its first column only.
            columns.append(
                self.samples(out, "uniform" if i and distribution == "sorted" else distribution, axis)
            )
        where, mask_name = self.mask(n) if masked else (None, "")
        weights = self.weights(n, weight_dtype) if weighted else None
        words = [
            f"{n:,} {distribution} {' + '.join(dtypes)}",
            f"stride {step}" if step > 1 else layout,
            " x ".join(map(describe_axis, axes)) + " bins",
            mask_name,
            f"{weight_dtype} weights" * weighted,
        ]
        return Problem(", ".join(filter(None, words)), columns, axes, n * width, weights, where, table)

    def batch(
        self, shape: tuple[int, ...], kept: int, dtype: str, axis: Axis, outliers: bool = True
    ) -> Problem:
        """An array that has a histogram for each index along dimension `kept`."""
        distribution, flat = self.distribution(), self.arrays.zeros(math.prod(shape), dtype)
        x = self.samples(flat, distribution, axis, outliers).reshape(shape)
        description = f"{shape} {distribution} {dtype}, {describe_axis(axis)} bins"
        return Problem(description, [x], [axis], x.nbytes, kept=kept)

    def integers(self, low: int, high: int, *, weighted: bool, samples: int = 0) -> Problem:
        """One column of bin numbers, for `bincount`."""
        bins = self.between(low, high)
        dtype = self.choice([name for name in DTYPES if "int" in name and bins <= DTYPES[name][1]])
        step, weight_dtype = self.choice([1, 1, 1, 2]), self.choice(["float32", "float64"])
        width = step * DTYPES[dtype][0] + weighted * DTYPES[weight_dtype][0]
        n, axis, distribution = samples or self.size // width | 1, Axis(bins, (0, bins)), self.distribution()
        x = self.samples(self.arrays.zeros(n * step, dtype)[::step], distribution, axis, outliers=False)
        description = f"{n:,} {distribution} {dtype}, stride {step}, {bins:,} bins"
        description += f", {weight_dtype} weights" * weighted
        return Problem(
            description, [x], [axis], n * width, self.weights(n, weight_dtype) if weighted else None
        )


def describe_axis(axis: Axis) -> str:
    return f"{axis.bins:,} {'irregular' if axis.irregular else 'even'}"
