"""Histograms as UHI records and JSON files."""
