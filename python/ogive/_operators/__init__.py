"""The functions of `ogive.torch` and `ogive.jax`, written once against a `Framework`.

Each function turns its arguments into one call of an `Operator`: arrays, whole numbers that are its settings,
and other numbers. src/operators/ reads them in the same order. The first setting is always how many
dimensions the first array had when the function saw it, so any others are those that `vmap` has put before
them.

`torch.compile` traces this code, so it uses no NumPy and keeps no cache.
"""
