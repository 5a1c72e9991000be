"""Lazy results for Dask arrays, as task graphs over the code for arrays in memory."""
