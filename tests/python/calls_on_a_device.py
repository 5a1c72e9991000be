"""A call for each way in which Ogive uses the array library of its arguments.

Each entry takes a function that puts a NumPy array on a device, does any setting up, and returns the call.
"""

import functools

import numpy as np

import ogive

VALUES = np.float32([0.5, 1.5, 1.75, 3, 2.25, 0.25])
WEIGHTS = np.float32([1, 2, 3, 1, 2, 1])
POINTS = np.stack([VALUES, WEIGHTS])


def flattened(result):
    return (
        [part for each in result for part in flattened(each)] if type(result) in (list, tuple) else [result]
    )


def call(function, *arguments, **options):
    def prepare(put):
        def placed(value):
            if isinstance(value, tuple):
                return tuple(map(placed, value))
            return put(value) if isinstance(value, np.ndarray) else value

        named = {name: placed(value) for name, value in options.items()}
        return functools.partial(function, *placed(arguments), **named)

    return prepare


def of_estimate(method, **options):
    return lambda put: functools.partial(method, call(ogive.gaussian_kde, POINTS, **options)(put)())


def filled(samples):
    histogram = ogive.Histogram(ogive.Even(4, 0, 4))
    histogram.fill(samples)
    return histogram


CALLS = {
    "histogram": call(ogive.histogram, VALUES, 4, (0, 4)),
    "histogram, automatic range": call(ogive.histogram, VALUES),
    "histogram, edges on the device": call(ogive.histogram, VALUES, np.float32([0, 1, 4])),
    "histogram, range on the device": call(ogive.histogram, VALUES, 4, (np.array(0.0), np.array(4.0))),
    "histogram, density": call(ogive.histogram, VALUES, 4, (0, 4), density=True),
    "histogram2d": call(ogive.histogram2d, VALUES, WEIGHTS, 2, weights=WEIGHTS, density=True),
    "bincount": call(ogive.bincount, np.array([0, 2, 2])),
    "digitize": call(ogive.digitize, VALUES, np.float32([1, 2])),
    "adjacent_difference": call(ogive.adjacent_difference, VALUES),
    "diff, a number prepended": call(ogive.diff, VALUES, prepend=0.5),
    "diff, promoted": call(ogive.diff, np.int8([1, 5, 2]), append=VALUES),
    "kde": call(ogive.kde, VALUES, WEIGHTS, bandwidth=np.array(0.5)),
    "kde_grid": call(ogive.kde_grid, VALUES, 8),
    "Histogram.fill": call(lambda x: filled(x).values(), VALUES),
    "Histogram.values": lambda put: filled(put(VALUES)).values,
    "gaussian_kde": call(
        lambda x, factor, w: ogive.gaussian_kde(x, lambda _: factor, w)(x), VALUES, np.array([0.5]), WEIGHTS
    ),
    "gaussian_kde.weights": of_estimate(lambda estimate: estimate.weights),
    "gaussian_kde.resample": of_estimate(lambda estimate: estimate.resample(5, seed=1), weights=WEIGHTS),
    "gaussian_kde.marginal": of_estimate(lambda estimate: estimate.marginal([1]).dataset),
}
