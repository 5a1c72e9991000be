#pragma once

#include <limits>

namespace ogive::detail {

/// Holds every float64, int64 and uint64, so it compares any two of them as real numbers.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

}  // namespace ogive::detail
