"""What the operators need of PyTorch or JAX, and what those need to know of an operator."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

#: The shape of a result, and the name of its dtype.
Result = tuple[tuple[Any, ...], str]


class Framework(Protocol):
    #: The module of array functions. Only those that `torch` and `jax.numpy` share are used.
    xp: Any

    def call(self, name: str, arrays: list[Any], settings: list[Any], numbers: list[float]) -> Sequence[Any]:
        """Runs an operator, so that the framework can compile, map and differentiate it."""

    def is_array(self, value: Any) -> bool: ...

    def is_device_value(self, value: Any) -> bool:
        """Whether it is an array whose values the host should not ask for."""

    def dtype_name(self, array: Any) -> str: ...

    def is_below(self, length: Any, least: int) -> bool:
        """False for a traced length that is not known yet, which the operator then checks when it runs."""

    def greater(self, length: Any, least: int) -> Any:
        """`max`, for a length that may not be known yet."""

    def cast(self, array: Any, dtype: str) -> Any:
        """JAX narrows a 64-bit dtype here, and in a `Result`, unless it has been told to use those."""

    def detached(self, array: Any) -> Any:
        """The same values, with no gradient."""

    def constant(self, argument: str, values: Any, like: Any) -> Any:
        """An array on the device of `like`, from numbers on the host. Floats keep 64 bits if they can."""

    def full(self, shape: tuple[Any, ...], value: float, like: Any, dtype: str) -> Any: ...

    def bincount_length(self, x: Any, where: Any, least: int) -> Any:
        """The bins for every selected value. Raises if those are not known yet, or cannot be waited for."""

    def on_host(self, argument: str, array: Any) -> Any:
        """A number or a list of them. Raises if the values are not known yet, or cannot be waited for."""

    def take(self, values: Any, indices: Any) -> Any:
        """The values at `indices`, along the last dimension."""

    def moveaxis(self, array: Any, source: Any, destination: Any) -> Any: ...

    def vmap(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]: ...

    def matmul(self, left: Any, right: Any) -> Any:
        """The product at the full precision of its dtype."""

    def whiten(self, covariance: Any, points: list[Any]) -> tuple[Any, list[Any]]:
        """The Cholesky factor L, which is NaN if there is none, and each array of rows x as L^-1 x."""


class Call(NamedTuple):
    """The arguments of an operator, below any `vmap`."""

    framework: Framework
    arrays: Sequence[Any]
    settings: Sequence[Any]
    numbers: Sequence[float]

    @property
    def sets(self) -> tuple[Any, ...]:
        """The dimensions that `vmap` added. An array that it did not map has a length of 1 there."""
        sets = list(self.arrays[0].shape[: self.arrays[0].ndim - self.settings[0]])
        for array in self.arrays[1:]:
            sets = [array.shape[i] if length == 1 else length for i, length in enumerate(sets)]
        return tuple(sets)

    def shape(self, number: int = 0) -> tuple[Any, ...]:
        """The shape of one set of an array."""
        return tuple(self.arrays[number].shape[self.arrays[0].ndim - self.settings[0] :])

    def dtype(self, number: int = 0) -> str:
        return self.framework.dtype_name(self.arrays[number])

    def gradient_of(self, number: int, gradient: Any) -> Any:
        """A gradient in the shape and dtype of an array, summed wherever that was broadcast."""
        array = self.arrays[number]
        spread = tuple(i for i in range(array.ndim) if _is_broadcast(self.framework, array, gradient, i))
        return self.framework.cast(
            gradient.sum(spread, keepdims=True) if spread else gradient, self.dtype(number)
        )


def _is_broadcast(framework: Framework, array: Any, gradient: Any, i: int) -> bool:
    return framework.is_below(array.shape[i], 2) and array.shape[i] != gradient.shape[i]


def no_second_derivative(*_: Any) -> dict[int, Any]:
    """The gradients of an operator that itself gives gradients."""
    raise NotImplementedError("only first derivatives of a KDE or a quantile are available")


@dataclasses.dataclass(frozen=True)
class Operator:
    name: str
    results: Callable[[Call], list[Result]]
    #: From the results after the first, the gradient by the first, and which arrays need one: the gradients
    #: of some arrays, by their numbers. None if the operator has no gradient.
    gradients: Callable[[Call, Sequence[Any], Any, Sequence[bool]], dict[int, Any]] | None = None
    #: Whether only weights have a gradient. The last setting but one then says if there are any.
    only_by_weights: bool = False

    def has_gradients(self, settings: Sequence[Any]) -> bool:
        return self.gradients is not None and (not self.only_by_weights or bool(settings[-2]))
