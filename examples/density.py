"""The manual's picture of densities: the heights, slopes and directions in matplotlib's elevation model."""

import sys

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure

import ogive

METRES_PER_STEP = 92.6, 74.4  # three arc seconds, to the south and to the east


def main(picture: str) -> None:
    elevation = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"]
    south, east = np.gradient(elevation, *METRES_PER_STEP)
    slope = np.degrees(np.arctan(np.hypot(south, east))).ravel()
    facing = np.degrees(np.arctan2(-east, south)).ravel() % 360
    heights = ogive.Density(elevation.ravel())
    land = ogive.Density(np.c_[facing, slope], [8, 1], period=[360, None], bounds=[None, (0, None)])

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    heights.plot(left)
    for low, high in heights.hdi(0.5, split=True):
        x = np.linspace(low, high, 50)
        left.fill_between(x, heights.pdf(x), color="C0", alpha=0.25)
    left.set(xlabel="elevation (m)", title="The likeliest half is shaded", ylim=0)
    land.plot(right, masses=[0.25, 0.5, 0.95], colors=["C0", "C2", "C3"])
    right.set(xlabel="direction faced (degrees)", ylabel="slope (degrees)", ylim=(0, 32))
    right.set(xticks=range(0, 361, 90), title="Contours that hold a given mass")
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "density.png")
