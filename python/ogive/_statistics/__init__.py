"""Statistics of each bin, and quantiles: their arguments and results, for arrays in memory."""
