"""The public functions and classes. Each settles units and names, then chooses Dask or arrays in memory."""
