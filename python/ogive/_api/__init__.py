"""The public functions and classes. Each resolves units and names, then calls the Dask or in-memory code."""
