"""Lazy results for Dask arrays, as task graphs whose tasks run the code for arrays in memory."""
