"""The CPU's classes of work for kernel density estimates."""

from typing import Any

import numpy as np
from class_inputs import Draw
from class_jobs import Job, Rival, WorkClass
from class_oracle import require
from kde_oracle import LOG_PROFILES, log_density, unit_kernel
from timing import rival

import ogive

kdepy, special, threadpoolctl = rival("KDEpy"), rival("scipy.special"), rival("threadpoolctl")

KDEPY_KERNELS = {"epanechnikov": "epa", "tophat": "box", "triangular": "tri"}
CHECKED = 12
GRID_TOLERANCE = 1e-4


def samples(draw: Draw, n: int, d: int, dtype: str) -> tuple[np.ndarray, str]:
    distribution = draw.choice(["normal", "uniform", "clustered"])
    x = draw.random.uniform(-2, 2, (n, d)) if distribution == "uniform" else draw.random.normal(size=(n, d))
    if distribution == "clustered":
        x += 2 * draw.random.normal(size=(20, d))[draw.random.integers(20, size=n)]
    return x.astype(dtype), f"{distribution} {dtype}"


def grid_job(draw: Draw) -> Job:
    kernel, d = draw.in_turn([(kernel, 1 + (i + i // 6) % 2) for i, kernel in enumerate(2 * [*LOG_PROFILES])])
    n = draw.size // 40 | 1
    data, described = samples(draw, n, d, draw.choice(["float32", "float64"]))
    bandwidth = float(data.std() * n ** (-1 / (d + 4)))  # KDEpy takes only one number

    def call() -> Any:
        return ogive.kde_grid(data, bandwidth=bandwidth, kernel=kernel, tolerance=GRID_TOLERANCE, threads=1)

    points = np.stack(np.meshgrid(*call()[1], indexing="ij"), -1).reshape(-1, d)

    def check(result: Any) -> None:
        found = result[0].ravel()
        chosen = np.r_[found.argmax(), draw.random.choice(found.size, CHECKED)]
        expected = np.exp(log_density(data, points[chosen], bandwidth**2 * np.eye(d), kernel))
        require(abs(found[chosen] - expected).max() <= GRID_TOLERANCE * expected.max(), "densities")

    def by_fft() -> Any:
        # KDEpy scales each kernel to unit variance in one dimension. This gives it the same width in two.
        width = bandwidth * unit_kernel(kernel, 1)[0] / unit_kernel(kernel, d)[0]
        return kdepy.FFTKDE(KDEPY_KERNELS.get(kernel, kernel), width).fit(data).evaluate(points)

    description = f"{kernel} kernel, {n:,} {described} points to a {d}-D grid"
    return Job(description, call, check, data.nbytes, [Rival("KDEpy", kdepy and by_fft)])


def direct_job(draw: Draw) -> Job:
    d, m = draw.between(32, 768), draw.between(200, 2000)
    n = max(d + 1, draw.size // 4 // m)
    both, described = samples(draw, n + m, d, draw.in_turn(["float32", "float64"]))
    data, points, bandwidth = both[:n], both[n:], float(draw.random.uniform(0.5, 2))

    def check(found: Any) -> None:
        expected = log_density(data, points[:CHECKED], bandwidth**2 * np.eye(d))
        require(
            np.allclose(found[:CHECKED], expected, rtol=1e-5 if data.itemsize == 4 else 1e-12), "densities"
        )

    def by_product() -> Any:
        with threadpoolctl.threadpool_limits(1):
            exponents = (points / bandwidth**2) @ data.T
            exponents -= np.einsum("ij,ij->i", data, data) / (2 * bandwidth**2)
            return special.logsumexp(exponents, 1) - np.einsum("ij,ij->i", points, points) / (
                2 * bandwidth**2
            )

    return Job(
        f"{m:,} x {n:,} {described} points in {d} dimensions",
        lambda: ogive.kde(data, points, bandwidth=bandwidth, log=True, threads=1),
        check,
        both.nbytes,
        [Rival("NumPy's matrix product and logsumexp", special and threadpoolctl and by_product)],
    )


CPU_CLASSES = {
    "kde-grid": WorkClass("A KDE of 10^6 points on a 1-D or 2-D grid, with any kernel", grid_job),
    "kde-direct": WorkClass("A direct KDE in 32 to 768 dimensions", direct_job),
}
