"""The kinds of axis, and the conversion of NumPy's times to ticks."""
