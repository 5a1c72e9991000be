#pragma once

// Even edges and bin widths, with NumPy's bits except where NumPy's would overflow, wrap or repeat.
// Call these in an IeeeMode.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "numeric/exact.hpp"
#include "ogive/axis.hpp"

namespace ogive::detail {

/// The dtypes that NumPy rounds to as it makes even edges. All but the narrower floats count as float64.
struct EdgeTypes {
  DType lo = DType::float64;  ///< of each limit, in which it is widened if the two are equal
  DType hi = DType::float64;
  DType arithmetic = DType::float64;
  DType result = DType::float64;
};

struct EvenEdges {
  std::vector<double> values;
  DType dtype;  ///< holds each of the values exactly
};

/// numpy.linspace(lo, hi, bins + 1), except that hi - lo may overflow. The edges may repeat.
std::vector<double> linspace(std::int64_t bins, double lo, double hi, const EdgeTypes& types = {});

/// The edges of numpy.histogram, which widens equal limits by 0.5 each way. If those overflow or repeat, the
/// result is float64 edges, and if those repeat too, nothing.
OGIVE_INTERNAL_EXPORT std::optional<EvenEdges> even_edges(std::int64_t bins, double lo, double hi,
                                                          const EdgeTypes& types = {});

/// The edges of Axis::even_ticks. An error calls the ticks those of `unit`.
OGIVE_INTERNAL_EXPORT std::vector<std::int64_t> even_ticks(std::int64_t bins, std::int64_t lo,
                                                           std::int64_t hi, std::string_view unit = "time64");

/// hi - lo, rounded to `dtype` if that is a narrower float and to float64 otherwise, unless that overflows.
Exact rounded_width(DType dtype, Exact lo, Exact hi);

/// The rounded_width of each bin, for edges that were given in `dtype`.
OGIVE_INTERNAL_EXPORT std::vector<double> bin_widths(const Axis& axis, DType dtype);

}  // namespace ogive::detail
