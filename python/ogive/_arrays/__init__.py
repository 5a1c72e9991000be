"""Converts a caller's arrays to the `ArrayView`s that the C++ library takes, and makes results to match.

`call` views the arrays of one call and chooses its queue. `arguments` checks scalars and short sequences,
`dtypes` maps element types, and `metadata` reconciles units and dimension names. `libraries` has an adapter
for each array library.
"""
