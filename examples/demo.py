"""How steep is this land? Differences, a histogram and a KDE of the elevation model that matplotlib ships."""

import math
import sys

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure

import ogive

METRES_PER_DEGREE = 111_200


def main(picture: str) -> None:
    model = cbook.get_sample_data("jacksboro_fault_dem.npz")
    elevation = model["elevation"]
    cell = model["dx"] * METRES_PER_DEGREE * math.cos(math.radians(model["ymin"]))

    # Drop the first column, whose differences cross from one row to the next. Ogive reads the view in place.
    rise = ogive.adjacent_difference(elevation.ravel()).reshape(elevation.shape)[:, 1:]
    counts, edges = ogive.histogram(rise, np.arange(rise.min() - 0.5, rise.max() + 1))
    heights = np.linspace(elevation.min() - 50, elevation.max() + 50, 500)
    density = ogive.kde(elevation.ravel(), heights, bandwidth=8)

    steep = 1 - ogive.histogram(rise, 1, (-0.3 * cell, 0.3 * cell))[0][0] / rise.size
    mass = np.trapezoid(density, heights)
    print(f"Jacksboro fault: {elevation.size:,} elevations from {elevation.min()} to {elevation.max()} m")
    print(f"Differences: from {rise.min()} to {rise.max()} m for each {cell:.0f} m step east")
    print(f"Histogram: {counts.sum():,} steps in {len(counts)} bins; {steep:.1%} are steeper than 30%")
    print(f"KDE: peak at {heights[density.argmax()]:.0f} m; it integrates to {mass:.6f}")
    print(f"Devices: {', '.join(ogive.devices())}")

    figure = Figure(figsize=(13, 3.8), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    figure.colorbar(left.imshow(rise, cmap="RdBu_r", vmin=-40, vmax=40), label="m")
    left.set(title="Adjacent difference, west to east", xticks=[], yticks=[])
    middle.stairs(counts, edges, fill=True)
    middle.set(title="Histogram of the differences", xlabel="rise per step (m)", ylabel="steps")
    right.plot(heights, density)
    right.set(title="KDE of the elevations", xlabel="elevation (m)", ylabel="density (1/m)", ylim=0)
    figure.savefig(picture, dpi=100)
    print(f"Saved {picture}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "demo.png")
