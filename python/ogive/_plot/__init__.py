"""Draws histograms: `plot` with matplotlib, and `preview` as a small inline SVG for notebooks."""
