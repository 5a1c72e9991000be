"""Whole Python calls on a CUDA device beside PyTorch's, each timed until its result is ready."""

import math
from collections.abc import Callable

import torch
from timing import heading, median_seconds, rate, ratio, row

import ogive

GIB = 1 << 30


def timed(*calls: Callable[[], object], loops: int = 1) -> list[float | None]:
    return median_seconds(
        [lambda call=call: (call(), torch.cuda.synchronize()) for call in calls], loops=loops
    )


def histogram_row(x: torch.Tensor, bins: int, target: str) -> None:
    axis = ogive.Even(bins, -3, 4)
    counts, edges = ogive.histogram(x, axis)
    assert torch.equal(
        counts, torch.bincount(torch.bucketize(x.double(), edges[1:-1], right=True), minlength=bins)
    )
    ours, theirs = timed(lambda: ogive.histogram(x, axis), lambda: torch.histc(x, bins, -3, 4))
    row(
        f"float32, even, {bins:,} bins (GB/s)",
        rate(GIB / 1e9, ours),
        f"histc {rate(GIB / 1e9, theirs)}",
        ratio(theirs, ours),
        target,
    )


def kde_row(dtype: torch.dtype, d: int, target: str) -> None:
    data, points = (torch.randn(size, d, dtype=dtype, device="cuda") for size in (1 << 20, 16384))
    h = len(data) ** (-1 / (d + 4))

    def by_cdist() -> torch.Tensor:
        sums = [
            torch.cdist(part, data).square_().mul_(-0.5 / h**2).exp_().mean(dim=1)
            for part in points.split(512)
        ]
        return torch.cat(sums) / (h * math.sqrt(2 * math.pi)) ** d

    assert torch.allclose(ogive.kde(data, points, bandwidth=h), by_cdist(), rtol=1e-2)
    ours, theirs = timed(lambda: ogive.kde(data, points, bandwidth=h), by_cdist)
    pairs = len(data) * len(points) / 1e9
    name = f"KDE, {str(dtype).removeprefix('torch.')}, d = {d} (billion pairs a second)"
    row(name, rate(pairs, ours), f"cdist {rate(pairs, theirs)}", ratio(theirs, ours), target)


def main() -> None:
    print(torch.cuda.get_device_name())
    heading("Case", "Ogive", "PyTorch", "To PyTorch", "Target")
    x = torch.rand(GIB // 4, device="cuda") * 7 - 3
    for bins, target in [(256, "none"), (4096, "none"), (65536, "none"), (1 << 20, "1.2x")]:
        histogram_row(x, bins, target)
    kde_row(torch.float32, 1, "none")
    kde_row(torch.float32, 3, "none")
    kde_row(torch.float64, 3, "10x")
    few = x[:10_000]
    ours, theirs = timed(
        lambda: ogive.histogram(few, 256, (-3, 4)), lambda: torch.histc(few, 256, -3, 4), loops=200
    )
    row(
        "One call, 10,000 samples (microseconds)",
        f"{ours * 1e6:.0f}",
        f"histc {theirs * 1e6:.0f}",
        ratio(theirs, ours),
        "1x",
    )


if __name__ == "__main__":
    main()
