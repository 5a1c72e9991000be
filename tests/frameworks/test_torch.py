"""What only PyTorch has: opcheck, Inductor, `backward`, CUDA graphs and streams."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import ogive
import ogive.torch as ot


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "ogive":
            self.calls.append((operator, args))
        return operator(*args, **(kwargs or {}))


CALLS = {
    "histogram": lambda x, w: ot.histogram(x, 50, axis=0)[0],
    "weighted": lambda x, w: ot.histogram(x, 50, (-2, 2), weights=w[:, None])[0],
    "range on the device": lambda x, w: ot.histogram(x, 50, (-w.max(), w.max()))[0],
    "histogramdd": lambda x, w: ot.histogramdd(x, [5, 6], weights=w)[0],
    "bincount": lambda x, w: ot.bincount((x[:, 0] * 3).long(), w, length=5),
    "digitize": lambda x, w: ot.digitize(x, w[:9].cumsum(0)),
    "quantile": lambda x, w: ot.quantile(x, [0.1, 0.5], 0),
    "kde": lambda x, w: ot.kde(x, x[:7], weights=w, bandwidth=w[:2] + 0.5),
    "kde with a number": lambda x, w: ot.kde(x, x[:7], bandwidth=0.5, log=True),
    "kde with a rule": lambda x, w: ot.kde(x, x[:7]),
    "diff": lambda x, w: ot.diff(x, 3, 0),
}


def inputs(kind, size=60, seed=0, **options):
    generator = torch.Generator().manual_seed(seed)
    x, w = torch.randn(size, 2, generator=generator), torch.rand(size, generator=generator)
    return [each.to(kind).requires_grad_(options.get("requires_grad", False)) for each in (x, w)]


@pytest.mark.parametrize("name", CALLS)
def test_opcheck_passes_on_every_operator_that_a_call_and_its_gradient_use(kind, name):
    with Recorder() as recorder:
        result = CALLS[name](*inputs(kind, requires_grad=True))
        if result.requires_grad:
            result.sum().backward()
    assert recorder.calls
    for operator, (arrays, settings, numbers) in recorder.calls:
        is_last = "gradient" in operator.name()
        leaves = [each.detach().requires_grad_(each.requires_grad and not is_last) for each in arrays]
        torch.library.opcheck(operator, (leaves, settings, numbers))


def test_opcheck_passes_on_the_length_of_a_bincount(kind):
    torch.library.opcheck(torch.ops.ogive.bincount_bins, (torch.tensor([3, 1], device=kind), None, 2))


@pytest.mark.parametrize("name", [name for name in CALLS if name != "range on the device"])
def test_vmap_makes_one_call(kind, name):
    x, w = inputs(kind)
    with Recorder() as recorder:
        torch.vmap(CALLS[name])(x.expand(9, -1, -1), w.expand(9, -1))
    assert len(recorder.calls) == 1


def everything(x, w):
    return [call(x, w) for call in CALLS.values()]


def with_gradients(function, x, w):
    results = function(x, w)
    loss = sum((each * each).sum() for each in results if each.requires_grad)
    return [*results, *torch.autograd.grad(loss, (x, w))]


def test_inductor_compiles_one_graph_for_every_size_with_its_gradients(kind):
    torch.compiler.reset()
    compiled = torch.compile(everything, fullgraph=True, dynamic=True)
    for size, stance in ((60, "default"), (1001, "fail_on_recompile")):
        given = inputs(kind, size, requires_grad=True)
        with torch.compiler.set_stance(stance):
            found = with_gradients(compiled, *given)
        assert_close(found, with_gradients(everything, *given), rtol=1e-4, atol=1e-3)


def test_a_bincount_with_no_length_compiles(kind):
    compiled = torch.compile(ot.bincount, fullgraph=True, dynamic=True, backend="aot_eager")
    for values in ([1, 1, 4], [0, 7, 2, 2]):
        assert compiled(torch.tensor(values, device=kind)).tolist() == np.bincount(values).tolist()


def test_export_keeps_the_operator():
    class Model(torch.nn.Module):
        def forward(self, x):
            return ot.histogram(x, 4)[0]

    program = torch.export.export(Model(), (torch.rand(9),))
    assert program.module()(torch.arange(9.0)).tolist() == [2, 2, 2, 3]


def test_a_tensor_whose_storage_was_freed_is_refused(kind):
    x = torch.ones(1000, device=kind)[4:]
    x.untyped_storage().resize_(0)
    with pytest.raises(TypeError, match="with memory"):
        ot.histogram(x)


def test_a_second_derivative_of_a_kde_is_refused():
    x, _ = inputs("cpu", requires_grad=True)
    (gradient,) = torch.autograd.grad(ot.kde(x, bandwidth=1).sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="only first derivatives"):
        gradient.square().sum().backward()


def test_forward_mode_is_refused_under_no_grad_too():
    with torch.no_grad(), pytest.raises(NotImplementedError):
        torch.func.jvp(ot.diff, (torch.ones(3),), (torch.ones(3),))


def test_an_error_in_a_compiled_call_keeps_its_message():
    with pytest.raises(Exception, match="bins: expected 1 to"):
        torch.compile(lambda x: ot.histogram(x, 0), fullgraph=True, backend="eager")(torch.ones(3))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ot.quantile(x[x > 0], 0.5),
        lambda x: ot.kde(x[x > 0], x, bandwidth=1.0),
        lambda x: ot.diff(x[x > 0]),
        lambda x: ot.bincount(x.long().abs(), x),
    ],
    ids=["quantile", "kde", "diff", "bincount"],
)
def test_a_length_that_depends_on_the_data_compiles_with_its_gradient(function):
    x = torch.linspace(-2, 3, 20, requires_grad=True)
    found, expected = torch.compile(function, fullgraph=True, backend="aot_eager")(x), function(x)
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad((each**2).sum(), x) for each in (found, expected)))


def test_plain_functions_take_a_parameter_only_where_no_gradient_is_lost(kind):
    x = torch.nn.Parameter(torch.tensor([0.5, 1.5, 1.75, 3.0], device=kind))
    assert ogive.histogram(x, 3, (0, x.max()))[0].tolist() == [1, 2, 1]
    assert ogive.histogramdd([x, x], 1)[0].tolist() == [[4]]
    assert ogive.digitize(x, x).tolist() == [1, 2, 3, 4]
    assert ogive.Histogram(ogive.Even(2, 0, 4)).fill(x).values().tolist() == [3, 1]
    assert ogive.summarize(x, x.detach(), ["max"], 1)[0]["max"].tolist() == [3]
    lossy = [
        lambda: ogive.histogram(x, weights=x),
        lambda: ogive.median(x),
        lambda: ogive.kde(x),
        lambda: ogive.diff(x),
    ]
    for call in [*lossy, lambda: ogive.summarize(x, x, ["mean"])]:
        with pytest.raises(ValueError, match=r"needs no gradient.*ogive\.torch"):
            call()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.float8_e4m3fn])
@pytest.mark.parametrize("limits", [None, (-1, 2.5), (1e7, 1e7 + 1)])
def test_a_small_plain_call_has_the_results_of_the_cpu(cuda, dtype, limits):
    for x in (torch.randn(30_001), torch.zeros(3), torch.tensor([100, 100.00001])):
        found = ogive.histogram(x.to(dtype).to(cuda), 64, limits)
        assert_close(
            [each.cpu() for each in found], list(ogive.histogram(x.to(dtype), 64, limits)), rtol=0, atol=0
        )
    with pytest.raises(ValueError, match="a: an automatic range needs finite samples"):
        ogive.histogram(torch.tensor([1, torch.nan], device=cuda).to(dtype), 64)


def captured(function, *arguments):
    """A graph of the call, and its results. cuBLAS and cuSOLVER must have started before a capture."""
    function(*arguments)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = function(*arguments)
    return graph, results


@pytest.mark.parametrize("size", [100, 100_000, 9_000_000])
def test_a_graph_replays_on_new_data_with_its_gradients(cuda, size):
    def step(x, w):
        leaves = [each.detach().requires_grad_() for each in (x, w)]
        return [each.detach() for each in (*with_gradients(everything, *leaves), *ot.histogram(x, 99))]

    held = inputs(cuda, size)
    graph, results = captured(step, *held)
    for seed in (1, 2):
        for own, new in zip(held, inputs(cuda, size, seed), strict=True):
            own.copy_(new * seed)
        graph.replay()
        assert_close(results, step(*held))


def test_a_replay_marks_bad_data_and_the_next_one_is_clean(cuda):
    x = torch.arange(4.0, device=cuda)
    graph, (counts, edges) = captured(ot.histogram, x, 2)
    x[0] = torch.nan
    graph.replay()
    assert (counts.tolist(), edges.isnan().all().item()) == ([-1, -1], True)
    x[0] = -1
    graph.replay()
    assert (counts.tolist(), edges.tolist()) == ([1, 3], [-1, 1, 3])


def test_what_cannot_be_captured_leaves_the_capture_whole(cuda):
    x, graph = torch.arange(4, device=cuda), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for argument, call in {
            "length": lambda: ot.bincount(x),
            "bins": lambda: ot.digitize(x, [1, 2]),
            "q": lambda: ot.quantile(x, x[0]),
            "a": lambda: ogive.histogram(x.float(), 2, (0, 1)),
        }.items():
            with pytest.raises(ogive.DeviceError, match=f"^{argument}: "):
                call()
        counts = ot.bincount(x, length=2)
    graph.replay()
    assert counts.tolist() == [1, 1]


def test_calls_do_not_wait_and_follow_the_current_stream(cuda):
    x, w = inputs(cuda, 100_000)
    expected = everything(x, w)
    with torch.cuda.stream(torch.cuda.Stream()):
        everything(x, w)
        torch.cuda.synchronize()
        late = torch.zeros_like(x)
        torch.cuda._sleep(2_000_000_000)
        found = everything(late.add_(x), w)
        assert not torch.cuda.current_stream().query()
        assert_close(found, expected)


def test_compiled_graphs_replay(cuda):
    torch.compiler.reset()
    compiled = torch.compile(everything, fullgraph=True, mode="reduce-overhead")
    for seed in range(4):
        given = inputs(cuda, 50_000, seed)
        assert_close(compiled(*given), everything(*given), rtol=1e-4, atol=1e-3)
