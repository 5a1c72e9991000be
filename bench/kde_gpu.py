"""The KDE on PyTorch's float32 CUDA tensors: direct sums, the fit, and sums with a tolerance.

An argument keeps only the rows whose name contains it.
"""

import sys
from collections.abc import Callable

import numpy as np
import torch
from kde_oracle import log_density
from timing import attempt, finish, heading, median_seconds, rate, row

import ogive

FILTER = sys.argv[1] if len(sys.argv) > 1 else ""
QUERIES = 16384
CHECKED = 6
torch.manual_seed(0)


def normal(n: int, d: int) -> torch.Tensor:
    return torch.randn(n, d, device="cuda")


def seconds(*calls: Callable[[], object]) -> list[float]:
    return median_seconds([lambda call=call: (call(), torch.cuda.synchronize()) for call in calls], 3)


def check(found: torch.Tensor, data: torch.Tensor, points: torch.Tensor, covariance: np.ndarray) -> None:
    expected = log_density(data.cpu().numpy(), points[:CHECKED].cpu().numpy(), covariance)
    assert np.allclose(found[:CHECKED].cpu().numpy(), expected, rtol=1e-5, atol=1e-5), "wrong densities"


def direct_row(name: str, d: int, n: int) -> None:
    data, points, h = normal(n, d), normal(QUERIES, d), n ** (-1 / (d + 4))
    density = ogive.Density(data)
    check(ogive.kde(data, points, bandwidth=h, log=True), data, points, h * h * np.eye(d))
    check(density.logpdf(points), data, points, density.covariance)
    few = points[: 2**28 // n]

    def fit_in_pytorch() -> torch.Tensor:
        # Solving for the identity and multiplying is far faster than solving for every sample.
        factor = torch.linalg.cholesky(data.T.cov())
        return data @ torch.linalg.solve_triangular(factor, torch.eye(d, device="cuda"), upper=False).T

    number, scott, own, cdist, fit, theirs = seconds(
        lambda: ogive.kde(data, points, bandwidth=h, log=True),
        lambda: density.logpdf(points),
        lambda: density.logpdf(data[:QUERIES]),
        lambda: torch.cdist(few, data).square_().mul_(-0.5 / h**2).logsumexp(1),
        lambda: ogive.Density(data),
        fit_in_pytorch,
    )
    rates = [rate(QUERIES * n / 1e9, each) for each in (number, scott, own, cdist * QUERIES / len(few))]
    row(name, *rates, f"{fit * 1e3:.1f} / {theirs * 1e3:.1f}")


def tolerance_row(name: str, kernel: str, d: int) -> None:
    data, tolerance = normal(1_000_000, d), 1e-3
    found = ogive.kde(data, kernel=kernel, tolerance=tolerance).cpu().numpy()
    chosen, on_host = np.r_[found.argmax(), :CHECKED], data.cpu().numpy()
    expected = np.exp(log_density(on_host, on_host[chosen], ogive.kde_bandwidth(data), kernel))
    error = abs(found[chosen] - expected).max() / expected.max()
    assert error <= tolerance, "wrong densities"
    part = data[: len(data) // 16]
    ours, direct = seconds(
        lambda: ogive.kde(data, kernel=kernel, tolerance=tolerance),
        lambda: ogive.kde(data, part, kernel=kernel),
    )
    row(name, f"{ours * 1e3:,.1f}", f"{error:.0e}", f"{16 * direct * 1e3:,.0f}")


def run(function: Callable[..., None], name: str, *arguments: object) -> None:
    if FILTER in name:
        with attempt(name):
            function(name, *arguments)


def main() -> None:
    print(torch.cuda.get_device_name())
    heading(
        "Direct sum (billion pairs a second)",
        "A number",
        "Scott's rule",
        "At samples",
        "cdist",
        "Fit / PyTorch's (ms)",
    )
    for d, n in (2, 1_000_000), (10, 1_000_000), (32, 500_000), (128, 200_000), (768, 100_000):
        run(direct_row, f"d = {d}, {n:,} samples", d, n)
    heading("10^6 points at themselves, tolerance 1e-3 (ms)", "Ogive", "Error", "Direct sum")
    cases = [("gaussian", d) for d in (2, 3, 4, 6)] + [
        (kernel, 2) for kernel in ("epanechnikov", "exponential")
    ]
    for kernel, d in cases:
        run(tolerance_row, f"{kernel}, {d}-D", kernel, d)
    finish()


if __name__ == "__main__":
    main()
