"""Registers the operators' handler with XLA, and gives the `Framework` that calls it."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ogive import _core
from ogive._errors import bad_type, bad_value
from ogive._extras import require
from ogive._operators.arguments import bincount_length
from ogive._operators.framework import Call, Framework
from ogive._operators.table import OPERATORS

jax = require("jax", "jax", "ogive.jax")
jnp = jax.numpy
_TARGET = "ogive"

for _platform, _handler in _core.xla_handlers().items():
    jax.ffi.register_ffi_target(_TARGET, _handler, platform=_platform)


def _own_dtype(name: str) -> Any:
    return jax.dtypes.canonicalize_dtype(jnp.dtype(name))


def _refuse_tracer(argument: str, value: Any, expected: str) -> None:
    if isinstance(value, jax.core.Tracer):
        raise bad_type(argument, expected, "a tracer, whose values are not known yet")


class Jax(Framework):
    xp = jnp

    def call(self, name: str, arrays: list[Any], settings: list[Any], numbers: list[float]) -> Any:
        return _compiled(name, tuple(settings), tuple(numbers), arrays)

    def is_array(self, value: Any) -> bool:
        return isinstance(value, jax.Array | np.ndarray)

    def is_device_value(self, value: Any) -> bool:
        return isinstance(value, jax.Array)

    def dtype_name(self, array: Any) -> str:
        return str(array.dtype.name)

    def is_below(self, length: Any, least: int) -> bool:
        return isinstance(length, int) and length < least

    def greater(self, length: Any, least: int) -> Any:
        return jax.core.max_dim(length, least)

    def cast(self, array: Any, dtype: str) -> Any:
        return jnp.asarray(array).astype(_own_dtype(dtype))

    def detached(self, array: Any) -> Any:
        return jax.lax.stop_gradient(array) if isinstance(array, jax.core.Tracer) else array

    def constant(self, argument: str, values: Any, like: Any) -> Any:
        return jnp.asarray(values)

    def full(self, shape: tuple[Any, ...], value: float, like: Any, dtype: str) -> Any:
        return jnp.full_like(like, value, _own_dtype(dtype), shape)

    def bincount_length(self, x: Any, where: Any, least: int) -> Any:
        for each in (x, where):
            _refuse_tracer(
                "length", each, "a number, since the size of a result cannot depend on traced values"
            )
        return max(bincount_length(x, where), least)

    def on_host(self, argument: str, array: Any) -> Any:
        _refuse_tracer(argument, array, "Python numbers or a NumPy array")
        return array.tolist()

    def take(self, values: Any, indices: Any) -> Any:
        return jnp.take_along_axis(values, indices, -1)

    def moveaxis(self, array: Any, source: Any, destination: Any) -> Any:
        return jnp.moveaxis(array, source, destination)

    def vmap(self, function: Callable[[Any], Any]) -> Any:
        return jax.vmap(function)

    def matmul(self, left: Any, right: Any) -> Any:
        return jnp.matmul(left, right, precision="highest")

    def whiten(self, covariance: Any, points: list[Any]) -> tuple[Any, list[Any]]:
        factor = jnp.linalg.cholesky(covariance)
        identity = jnp.eye(len(factor), dtype=factor.dtype)
        inverse = jax.lax.linalg.triangular_solve(factor, identity, left_side=True, lower=True)
        return factor, [self.matmul(each, inverse.T) for each in points]


JAX = Jax()


def _run(
    name: str, settings: tuple[int, ...], numbers: tuple[float, ...], arrays: Sequence[Any]
) -> list[Any]:
    call = Call(JAX, arrays, settings, numbers)
    size, counts = math.prod(call.shape()), name in ("histogram", "bincount")
    if counts and _own_dtype("int64") != np.int64 and isinstance(size, int) and size >= 2**31:
        advice = "call jax.config.update('jax_enable_x64', True) first"
        raise bad_value(
            name, "fewer than 2**31 samples, so that int32 can count them", f"shape {call.shape()}", advice
        )
    # Zeros like an input have its type under shard_map: they vary over the same axes of the mesh.
    results = [
        jax.typeof(JAX.full(shape, 0, arrays[0], dtype)) for shape, dtype in OPERATORS[name].results(call)
    ]
    return list(
        jax.ffi.ffi_call(_TARGET, results, vmap_method="expand_dims")(
            *arrays, name=name, settings=np.array(settings, np.int64), numbers=np.array(numbers, np.float64)
        )
    )


def _run_and_keep(
    name: str, settings: tuple[int, ...], numbers: tuple[float, ...], primals: Sequence[Any]
) -> Any:
    arrays = [each.value for each in primals]
    results = _differentiable(name, settings, numbers, arrays)
    # What is kept must be arrays, so the keys of a dict say which inputs need a gradient.
    return results, (arrays, results[1:], {i: None for i, each in enumerate(primals) if each.perturbed})


def _find_gradients(
    name: str, settings: tuple[int, ...], numbers: tuple[float, ...], kept: Any, incoming: Any
) -> Any:
    arrays, results, needed = kept
    rule, found = OPERATORS[name].gradients, {}
    if rule is not None and not isinstance(incoming[0], jax.custom_derivatives.SymbolicZero):
        found = rule(
            Call(JAX, arrays, settings, numbers),
            results,
            incoming[0],
            [i in needed for i in range(len(arrays))],
        )
    return ([found.get(i) for i in range(len(arrays))],)


_differentiable = jax.custom_vjp(_run, nondiff_argnums=(0, 1, 2))
_differentiable.defvjp(_run_and_keep, _find_gradients, symbolic_zeros=True)


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _compiled(name: str, settings: tuple[int, ...], numbers: tuple[float, ...], arrays: list[Any]) -> Any:
    # Under shard_map, a call's inputs must all vary over the same axes. XLA removes this `where`, which makes
    # them.
    never = functools.reduce(jnp.logical_or, [JAX.full((), 0, each, "bool") for each in arrays])
    return _differentiable(name, settings, numbers, [jnp.where(never, each, each) for each in arrays])
