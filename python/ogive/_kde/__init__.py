"""Kernel density estimates of arrays in memory."""
