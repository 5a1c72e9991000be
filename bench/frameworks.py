"""`ogive.torch` and `ogive.jax` on a CUDA GPU beside the frameworks' own operations.

A call is timed until its result is ready. The first argument is the seed from which the small calls are
drawn.
"""

import math
import os
import statistics
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from timing import attempt, finish, heading, median_seconds, ratio, row

import ogive
import ogive.torch as ot

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # JAX shares the GPU with PyTorch here
SMALL_JOBS = 9
RANGE = (-3.0, 4.0)


def timed(*calls: Callable[[], Any], rounds: int = 7, loops: int = 1) -> list[Any]:
    return median_seconds(
        [lambda call=call: (call(), torch.cuda.synchronize()) for call in calls], rounds, loops
    )


def small_calls(seed: int) -> None:
    heading(
        f"Small calls, seed {seed} (microseconds)",
        "ogive.torch",
        "ogive",
        "torch.histc",
        "To histc",
        "Plain, to histc",
    )
    rng = np.random.default_rng(seed)
    for limits in (RANGE, None):
        ratios = []
        for _ in range(SMALL_JOBS):
            size, bins = int(10 ** rng.uniform(4, 6)), int(2 ** rng.uniform(4, 11))
            ratios.append(
                small_call(
                    torch.randn(size, device="cuda", dtype=rng.choice([torch.float32, torch.float64])),
                    bins,
                    limits,
                )
            )
        for name, summary in (("median", statistics.median), ("worst", min)):
            row(f"**{name}**", "", "", "", *(f"{summary(each):.2f}x" for each in zip(*ratios, strict=True)))


def small_call(x: Any, bins: int, limits: Any) -> tuple[float, float]:
    expected, ends = np.histogram(x.cpu().numpy(), bins, limits)[0], limits or (0, 0)
    for function in (ot.histogram, ogive.histogram):
        assert np.array_equal(function(x, bins, limits)[0].cpu(), expected), "wrong counts"
    calls = (
        lambda: ot.histogram(x, bins, limits),
        lambda: ogive.histogram(x, bins, limits),
        lambda: torch.histc(x, bins, *ends),
    )
    ours, plain, theirs = times = timed(*calls, loops=100)
    name = f"{len(x):,} {str(x.dtype)[6:]}, {bins} bins, {'a range' if limits else 'no range'}"
    row(name, *(f"{each * 1e6:.1f}" for each in times), ratio(theirs, ours), ratio(theirs, plain))
    return theirs / ours, theirs / plain


def small_jax_calls() -> None:
    import jax

    heading(
        "JAX, 10,000 float32 in 256 bins (microseconds)",
        "ogive.jax, in jit",
        "ogive",
        "jnp.histogram, in jit",
    )
    x = jax.random.normal(jax.random.key(0), (10_000,))
    for limits in (RANGE, None):
        functions = [
            lambda x, f=f, r=limits: f(x, 256, r)
            for f in (ogive.jax.histogram, ogive.histogram, jax.numpy.histogram)
        ]
        functions[::2] = map(jax.jit, functions[::2])
        assert np.array_equal(functions[0](x)[0], np.histogram(np.asarray(x), 256, limits)[0]), "wrong counts"
        times = median_seconds([lambda f=f: jax.block_until_ready(f(x)) for f in functions], 7, 100)
        row("A range" if limits else "No range", *(f"{each * 1e6:.0f}" for each in times))


def large_calls() -> None:
    heading("1 GiB of float32 (milliseconds)", "ogive.torch", "ogive")
    x = torch.randn(1 << 28, device="cuda")
    rows, edges, nine = (
        x.view(256, -1),
        torch.linspace(*RANGE, 257, device="cuda"),
        [i / 10 for i in range(1, 10)],
    )
    cases: dict[str, Callable[[Any], Any]] = {
        "256 bins, a range": lambda o: o.histogram(x, 256, RANGE)[0],
        "256 bins, no range": lambda o: o.histogram(x, 256)[0],
        "256 bins, weights": lambda o: o.histogram(x, 256, RANGE, weights=x)[0],
        "256 rows, each with its own range": lambda o: (
            torch.vmap(lambda r: o.histogram(r, 256)[0])(rows)
            if o is ot
            else torch.stack([o.histogram(r, 256)[0] for r in rows])
        ),
        "digitize, 257 edges": lambda o: o.digitize(x, edges),
        "Median": lambda o: o.quantile(x, 0.5),
        "Nine quantiles": lambda o: o.quantile(x, nine),
    }
    for name, call in cases.items():
        assert torch.equal((ours := call(ot)), call(ogive).to(ours.dtype)), f"{name}: the results differ"
        row(
            name,
            *(
                f"{each * 1e3:.2f}"
                for each in timed(lambda call=call: call(ot), lambda call=call: call(ogive))
            ),
        )


def by_cdist(data: Any, points: Any, bandwidth: Any, weights: Any) -> Any:
    exponents = torch.cdist(points, data).square() * (-0.5 / bandwidth**2) + (weights / weights.sum()).log()
    return exponents.logsumexp(1) - data.shape[1] * (bandwidth * math.sqrt(2 * math.pi)).log()


def by_ogive(data: Any, points: Any, bandwidth: Any, weights: Any) -> Any:
    return ot.kde(data, points, bandwidth=bandwidth, weights=weights, log=True)


def kde_gradients(n: int, m: int, d: int) -> None:
    """The log density and its gradients by all four inputs. cdist runs only where its matrices fit."""
    inputs = [torch.randn(n, d), torch.randn(m, d), torch.tensor(0.3 * d**0.5), torch.rand(n) + 0.1]
    inputs = [each.cuda().requires_grad_() for each in inputs]
    cells, results = [], []
    for function in (by_ogive, by_cdist)[: 2 if n * m <= 1 << 30 else 1]:
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        results.append(torch.autograd.grad(function(*inputs).mean(), inputs))
        peak = torch.cuda.max_memory_allocated() - before
        (seconds,) = timed(
            lambda function=function: torch.autograd.grad(function(*inputs).mean(), inputs), rounds=5
        )
        cells += [f"{seconds * 1e3:,.1f}", f"{peak / 2**20:,.0f}"]
    for ours, theirs in zip(results[0], results[-1], strict=True) if len(results) > 1 else ():
        assert (ours - theirs).norm() <= 0.02 * theirs.norm(), "wrong gradients"
    row(
        f"{n:,} samples, {m:,} points, d = {d}", *(cells if len(cells) == 4 else [*cells, "does not fit", ""])
    )


def main() -> None:
    print(f"PyTorch {torch.__version__}, {torch.cuda.get_device_name()}")
    with attempt("small calls"):
        small_calls(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    with attempt("large calls"):
        large_calls()
    heading("A KDE and its gradients, float32", "Ogive, ms", "Ogive, MiB", "cdist, ms", "cdist, MiB")
    for size in (
        (2_000, 500, 2),
        (50_000, 20_000, 2),
        (50_000, 20_000, 10),
        (50_000, 20_000, 64),
        (1_000_000, 100_000, 2),
    ):
        with attempt(f"KDE {size}"):
            kde_gradients(*size)
    torch.cuda.empty_cache()
    with attempt("JAX"):
        small_jax_calls()
    finish()


if __name__ == "__main__":
    main()
