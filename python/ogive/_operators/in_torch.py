"""Registers the operators with PyTorch as `torch.ops.ogive`, and gives the `Framework` that calls them."""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

from ogive import _core
from ogive._errors import argument_error, argument_names, bad_value
from ogive._extras import require
from ogive._operators.arguments import bincount_length
from ogive._operators.framework import Call, Framework, Operator, no_second_derivative
from ogive._operators.table import OPERATORS

torch = require("torch", "torch", "ogive.torch")
if not _core.use_tensors(torch.Tensor, torch.int64, torch.float32, torch.float64):
    raise ImportError(f"ogive.torch needs PyTorch 2.10 or later, found {torch.__version__}")
guard_or_false = importlib.import_module("torch.fx.experimental.symbolic_shapes").guard_or_false

_DTYPES = {dtype.name: getattr(torch, dtype.name) for dtype in _core.DType if dtype is not _core.DType.time64}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_LIBRARY = torch.library.Library("ogive", "DEF")
#: An `autograd.Function` for each operator that has gradients.
_FUNCTIONS: dict[str, Any] = {}


@torch.compiler.substitute_in_graph(argument_error)  # type: ignore[untyped-decorator]
def _traced_error(
    argument: str, reason: str, kind: type[Exception] = ValueError, expected: str = "", found: str = ""
) -> Exception:
    """`torch.compile` cannot trace an error that has attributes, and would lose its message."""
    return kind(f"{argument}: {reason}")


def _refuse_capture(argument: str, like: Any, advice: str) -> None:
    if like.is_cuda and not torch.compiler.is_compiling() and torch.cuda.is_current_stream_capturing():
        reason = f"a CUDA graph cannot capture a copy to or from the host; {advice}"
        raise argument_error(argument, reason, _core.DeviceError)


def _has_floats(values: Any) -> bool:
    return any(map(_has_floats, values)) if isinstance(values, list | tuple) else isinstance(values, float)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_with_gradients(name: str, arrays: list[Any], settings: list[Any], numbers: list[float]) -> Any:
    """torch.func.grad takes an autograd.Function, but not the gradient that an operator has itself."""
    return _FUNCTIONS[name].apply(lambda: (settings, numbers), *arrays)


class Torch(Framework):
    xp = torch

    def call(self, name: str, arrays: list[Any], settings: list[Any], numbers: list[float]) -> Any:
        # Also under no_grad: the bare operator would silently drop a forward-mode derivative.
        if OPERATORS[name].has_gradients(settings):
            return _call_with_gradients(name, arrays, settings, numbers)
        return getattr(torch.ops.ogive, name)(arrays, settings, numbers)

    def is_array(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor)

    def is_device_value(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor)

    def dtype_name(self, array: Any) -> str:
        return _NAMES.get(array.dtype) or str(array.dtype)

    def is_below(self, length: Any, least: int) -> bool:
        return bool(guard_or_false(length < least))

    def greater(self, length: Any, least: int) -> Any:
        return torch.sym_max(length, least)

    def cast(self, array: Any, dtype: str) -> Any:
        return array.to(_DTYPES[dtype])

    def detached(self, array: Any) -> Any:
        return array.detach()

    def constant(self, argument: str, values: Any, like: Any) -> Any:
        _refuse_capture(argument, like, "make it a tensor on the GPU before the capture")
        host = torch.tensor(values, dtype=torch.float64 if _has_floats(values) else None, device="cpu")
        return host.to(like.device, non_blocking=True)

    def full(self, shape: tuple[Any, ...], value: float, like: Any, dtype: str) -> Any:
        return torch.full(shape, value, dtype=_DTYPES[dtype], device=like.device)

    def bincount_length(self, x: Any, where: Any, least: int) -> Any:
        return torch.ops.ogive.bincount_bins(x, where, least).shape[0]

    def on_host(self, argument: str, array: Any) -> Any:
        _refuse_capture(argument, array, "give Python numbers")
        return array.tolist()

    def take(self, values: Any, indices: Any) -> Any:
        return values.gather(-1, indices)

    def moveaxis(self, array: Any, source: Any, destination: Any) -> Any:
        return array.movedim(source, destination)

    def vmap(self, function: Callable[[Any], Any]) -> Any:
        return torch.vmap(function)

    def matmul(self, left: Any, right: Any) -> Any:
        return left @ right

    def whiten(self, covariance: Any, points: list[Any]) -> tuple[Any, list[Any]]:
        factor, fault = torch.linalg.cholesky_ex(covariance)
        factor = torch.where(fault == 0, factor, torch.nan)
        identity = torch.eye(factor.shape[0], dtype=factor.dtype, device=factor.device)
        inverse = torch.linalg.solve_triangular(factor, identity, upper=False)
        return factor, [each @ inverse.T for each in points]


TORCH = Torch()


def _allocate(operator: Operator, arrays: list[Any], settings: list[Any], numbers: list[float]) -> list[Any]:
    results = operator.results(Call(TORCH, arrays, settings, numbers))
    return [arrays[0].new_empty(shape, dtype=_DTYPES[dtype]) for shape, dtype in results]


@argument_names(samples="input", edges="bins")
def _run(operator: Operator, arrays: list[Any], settings: list[int], numbers: list[float]) -> list[Any]:
    results = _allocate(operator, arrays, settings, numbers)
    _core.run_on_tensors(operator.name, arrays, results, settings, numbers)
    return results


def _map(
    name: str, _: Any, dimensions: Any, arrays: list[Any], settings: list[Any], numbers: list[float]
) -> Any:
    """Makes the mapped dimension the first of each array, and calls the operator once."""
    moved = [
        each[None] if i is None else each.movedim(i, 0) for each, i in zip(arrays, dimensions[0], strict=True)
    ]
    results = getattr(torch.ops.ogive, name)(moved, settings, numbers)
    return results, [0] * len(results)


def _keep_for_gradients(operator: Operator, context: Any, inputs: Any, output: Sequence[Any]) -> None:
    arrays, context.settings, context.numbers = inputs
    context.count = len(arrays)
    # No gradient needs the first result, so the caller may change that in place.
    context.save_for_backward(*arrays, *output[1:])
    if operator.gradients is not no_second_derivative:
        context.mark_non_differentiable(*output[1:])


def _find_gradients(operator: Operator, context: Any, incoming: Any, needed: Sequence[bool]) -> list[Any]:
    assert operator.gradients is not None
    saved = context.saved_tensors
    call = Call(TORCH, saved[: context.count], context.settings, context.numbers)
    found = operator.gradients(call, saved[context.count :], incoming, needed)
    return [found.get(i) for i in range(context.count)]


def _function_for(operator: Operator) -> Any:
    """Its first argument is a function that returns the settings and numbers, hiding them from `vmap`."""

    class Function(torch.autograd.Function):  # type: ignore[name-defined,misc]
        generate_vmap_rule = True

        @staticmethod
        def forward(constants: Any, *arrays: Any) -> Any:
            return tuple(getattr(torch.ops.ogive, operator.name)(list(arrays), *constants()))

        @staticmethod
        def setup_context(context: Any, inputs: Any, output: Any) -> None:
            _keep_for_gradients(operator, context, (inputs[1:], *inputs[0]()), output)

        @staticmethod
        def backward(context: Any, incoming: Any, *_: Any) -> Any:
            return None, *_find_gradients(operator, context, incoming, context.needs_input_grad[1:])

    return Function


def _register(operator: Operator) -> None:
    name = f"ogive::{operator.name}"
    _LIBRARY.define(f"{operator.name}(Tensor[] arrays, SymInt[] settings, float[] numbers) -> Tensor[]")
    _LIBRARY.impl(operator.name, functools.partial(_run, operator), "CompositeExplicitAutograd")
    torch.library.register_fake(name, functools.partial(_allocate, operator), lib=_LIBRARY)
    torch.library.register_vmap(name, functools.partial(_map, operator.name), lib=_LIBRARY)
    if operator.gradients is None:
        return

    def keep(ctx: Any, inputs: Any, output: Any) -> None:
        _keep_for_gradients(operator, ctx, inputs, output)

    def backward(context: Any, incoming: Sequence[Any]) -> Any:
        gradients = _find_gradients(operator, context, incoming[0], context.needs_input_grad[0])
        return gradients, None, None if context.numbers else []

    torch.library.register_autograd(name, backward, setup_context=keep, lib=_LIBRARY)
    _FUNCTIONS[operator.name] = _function_for(operator)


for _operator in OPERATORS.values():
    _register(_operator)


def _bincount_bins(x: Any, where: Any, least: int) -> Any:
    """An empty tensor with a row for each bin: `torch.compile` can trace a size that is in a shape."""
    _refuse_capture("length", x, "give the length of the result")
    return x.new_empty((max(bincount_length(x, where), least), 0))


def _refuse_map(*_: Any, **__: Any) -> Any:
    raise bad_value("length", "a number under vmap, where every result must have one shape", "None")


_LIBRARY.define(
    "bincount_bins(Tensor x, Tensor? where, SymInt least) -> Tensor", tags=torch.Tag.cudagraph_unsafe
)
_LIBRARY.impl("bincount_bins", _bincount_bins, "CompositeExplicitAutograd")
torch.library.register_fake(
    "ogive::bincount_bins",
    lambda x, *_: x.new_empty((torch.library.get_ctx().new_dynamic_size(), 0)),
    lib=_LIBRARY,
)
torch.library.register_vmap("ogive::bincount_bins", _refuse_map, lib=_LIBRARY)
