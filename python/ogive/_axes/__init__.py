"""Axes, and edges for numbers and times."""
