"""Differences of arrays in memory."""
