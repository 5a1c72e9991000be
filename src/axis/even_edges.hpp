#pragma once

// The even edges that the NumPy-named functions give samples of each dtype, for a rule that tries them out.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "numeric/exact.hpp"
#include "numeric/floats.hpp"

namespace ogive::detail {

/// The nearest value in the dtype of NumPy's edges for these samples.
inline double rounded_as_edge(DType samples, double x) {
  if (samples == DType::float16) return widen(narrow<Float16>(static_cast<float>(x)));
  return samples == DType::float32 || samples == DType::bfloat16 ? static_cast<float>(x) : x;
}

/// numpy.linspace, worked in the precision of `arithmetic` and then cast to that of `result`.
inline std::vector<Exact> linspace(double lo, double hi, std::int64_t bins, DType arithmetic, DType result) {
  const auto rounded = [&](double x) { return rounded_as_edge(arithmetic, x); };
  const double unit = std::isfinite(hi - lo) ? 1 : 2;  // as in Axis::even
  const double step = rounded(rounded(hi / unit - lo / unit) / rounded(static_cast<double>(bins)));
  std::vector<Exact> edges(bins + 1, rounded_as_edge(result, hi));
  for (std::int64_t i = 0; i < bins; ++i) {
    const double offset = rounded(rounded(static_cast<double>(i)) * step);
    edges[i] = rounded_as_edge(result, rounded(offset + lo / unit) * unit);
  }
  return edges;
}

/// Nothing if the edges would not be distinct. `typed_limits` says that the limits are values of the samples'
/// dtype, which makes NumPy compute in that.
inline std::vector<Exact> even_edges(DType dtype, Exact lo, Exact hi, std::int64_t bins, bool typed_limits) {
  const auto sound = [](const std::vector<Exact>& edges) {
    return std::ranges::all_of(edges, [](Exact edge) { return std::isfinite(edge); }) &&
           std::ranges::adjacent_find(edges, std::greater_equal{}) == edges.end();
  };
  std::vector<Exact> edges;
  if (dtype == DType::time64) {
    const Exact step = std::floor((hi - lo) / bins);
    const Exact rest = hi - lo - step * bins;
    for (std::int64_t i = 0; i <= bins; ++i) edges.push_back(lo + i * step + std::floor(i * rest / bins));
  } else {
    const auto first = static_cast<double>(lo);
    const auto last = static_cast<double>(hi);
    edges = linspace(first, last, bins, typed_limits ? dtype : DType::float64, dtype);
    if (!sound(edges)) edges = linspace(first, last, bins, DType::float64, DType::float64);
  }
  if (!sound(edges)) edges.clear();
  return edges;
}

}  // namespace ogive::detail
