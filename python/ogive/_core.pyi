import enum
from collections.abc import Callable, Sequence
from typing import ClassVar, NoReturn, TypeAlias, TypeVar

_Result = TypeVar("_Result")
_Named: TypeAlias = Sequence[tuple[str, ArrayView | None]]

class DeviceError(RuntimeError): ...

class DType(enum.Enum):
    bool = 0
    int8 = 1
    int16 = 2
    int32 = 3
    int64 = 4
    uint8 = 5
    uint16 = 6
    uint32 = 7
    uint64 = 8
    float16 = 9
    bfloat16 = 10
    float32 = 11
    float64 = 12
    time64 = 13
    complex64 = 14
    complex128 = 15

class Side(enum.Enum):
    left = 0
    right = 1

class BinaryOp(enum.Enum):
    subtract = 0
    add = 1
    multiply = 2
    minimum = 3
    maximum = 4
    bitwise_xor = 5

class BinRule(enum.Enum):
    auto = 0
    fd = 1
    doane = 2
    scott = 3
    stone = 4
    rice = 5
    sturges = 6
    sqrt = 7

class ArrayView:
    @staticmethod
    def of_buffer(array: object, dtype: DType, swapped: bool = False) -> ArrayView: ...
    @staticmethod
    def of_pointer(
        address: int,
        dtype: DType,
        shape: Sequence[int],
        strides: Sequence[int] = (),
        device: str = "cpu",
        writable: bool = False,
        owner: object = None,
    ) -> ArrayView: ...
    def restrided(self, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> ArrayView: ...
    @property
    def address(self) -> int: ...
    @property
    def dtype(self) -> DType: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def size(self) -> int: ...
    @property
    def device(self) -> str: ...
    @property
    def writable(self) -> bool: ...

class Event:
    def ready(self) -> bool: ...
    def wait(self) -> None: ...

class Queue:
    def __init__(self, device: str = "cpu", native: int = 0, threads: int = 0) -> None: ...
    @property
    def device(self) -> str: ...
    def allocate(self, dtype: DType, shape: Sequence[int]) -> ArrayView: ...
    def copy(self, source: ArrayView, target: ArrayView, after: Sequence[Event] = ()) -> Event: ...

class Selection:
    def __init__(self, where: ArrayView | None = None, nulls: Sequence[ArrayView] = ()) -> None: ...

class Axis:
    max_bins: ClassVar[int]
    @staticmethod
    def even(bins: int, lo: float, hi: float, closed: bool = True) -> Axis: ...
    @staticmethod
    def from_edges(edges: ArrayView, closed: bool = True) -> Axis: ...
    @staticmethod
    def check_bins(bins: int) -> None: ...
    @property
    def bins(self) -> int: ...
    def edges(self) -> ArrayView: ...

def devices() -> list[str]: ...
def refuse_dtype(argument: str, found: str, supported: Sequence[DType]) -> NoReturn: ...
def in_ieee_mode(function: Callable[..., _Result], /, *arguments: object) -> _Result: ...
def histogram_dtypes() -> list[DType]: ...
def bincount_dtypes() -> list[DType]: ...
def weight_dtypes() -> list[DType]: ...
def sum_dtype(weights: DType) -> DType: ...
def histogram_shape(batches: Sequence[int], bins: Sequence[int], flow: bool = False) -> list[int]: ...
def histogram(
    queue: Queue,
    samples: ArrayView,
    axis: Axis,
    totals: ArrayView,
    accumulate: bool = False,
    after: Sequence[Event] = (),
    weights: ArrayView | None = None,
    selection: Selection = ...,
    batch_dimensions: int = 0,
    flow: bool = False,
    squared: bool = False,
) -> Event: ...
def histogramdd(
    queue: Queue,
    coordinates: Sequence[tuple[ArrayView, Axis]],
    totals: ArrayView,
    accumulate: bool = False,
    after: Sequence[Event] = (),
    weights: ArrayView | None = None,
    selection: Selection = ...,
    batch_dimensions: int = 0,
    flow: bool = False,
    squared: bool = False,
) -> Event: ...
def bincount(
    queue: Queue,
    x: ArrayView,
    length: int,
    totals: ArrayView,
    accumulate: bool = False,
    after: Sequence[Event] = (),
    weights: ArrayView | None = None,
    selection: Selection = ...,
    batch_dimensions: int = 0,
    flow: bool = False,
    squared: bool = False,
) -> Event: ...
def digitize(
    queue: Queue,
    x: ArrayView,
    edges: ArrayView,
    indices: ArrayView,
    right: bool = False,
    after: Sequence[Event] = (),
) -> Event: ...
def sample_range(
    queue: Queue, samples: ArrayView, after: Sequence[Event] = (), selection: Selection = ...
) -> tuple[float, float] | None: ...
def bincount_length(
    queue: Queue, x: ArrayView, after: Sequence[Event] = (), selection: Selection = ...
) -> int: ...
def choose_bins(
    queue: Queue,
    samples: ArrayView,
    rule: BinRule,
    range: tuple[float, float] | None = None,
    after: Sequence[Event] = (),
    selection: Selection = ...,
) -> tuple[int, bool]: ...
def kde_dtypes() -> list[DType]: ...
def kde_result_dtype(samples: DType, queries: DType) -> DType: ...
def kde(
    queue: Queue,
    samples: ArrayView,
    queries: ArrayView,
    density: ArrayView,
    bandwidth: float,
    weights: ArrayView | None = None,
    log: bool = False,
    after: Sequence[Event] = (),
) -> Event: ...
def adjacent_difference_dtypes(op: BinaryOp = ...) -> list[DType]: ...
def adjacent_difference(
    queue: Queue,
    x: ArrayView,
    out: ArrayView,
    side: Side = ...,
    op: BinaryOp = ...,
    after: Sequence[Event] = (),
) -> Event: ...
def check_writable(arrays: _Named, /) -> None: ...
def check_c_contiguous(arrays: _Named, /) -> None: ...
def check_ndim(arrays: _Named, dimensions: int, /) -> None: ...
def check_max_ndim(arrays: _Named, dimensions: int, /) -> None: ...
def check_min_size(arrays: _Named, elements: int, /) -> None: ...
def check_dtype(arrays: _Named, expected: DType, /) -> None: ...
def check_same_dtype(arrays: _Named, /) -> None: ...
def check_same_size(arrays: _Named, /) -> None: ...
def check_on_device(queue: Queue, arrays: _Named, /) -> None: ...
def check_no_overlap(inputs: _Named, outputs: _Named, /) -> None: ...
def check_common(queue: Queue, inputs: _Named, outputs: _Named, /) -> None: ...
