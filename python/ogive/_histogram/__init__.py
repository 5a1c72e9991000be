"""Histograms of arrays in memory."""
