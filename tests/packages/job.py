"""The main job of a Python user. Prints the gaps between events, their counts and their density, as JSON."""

import json

import numpy as np

import ogive

gaps = ogive.adjacent_difference(np.array([0.5, 1.0, 2.5, 2.75, 4.5, 5.0]))
counts, _ = ogive.histogram(gaps, bins=2, range=(0, 2))
density = ogive.kde(gaps, [0.5], bandwidth=0.25)
print(json.dumps([gaps.tolist(), counts.tolist(), density.item()]))
