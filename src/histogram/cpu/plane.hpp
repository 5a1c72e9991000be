#pragma once

// The 2-D histograms that simd_plane.cpp counts in one loop.

#include <algorithm>

#include "histogram/cpu/simd_histogram.hpp"
#include "histogram/job.hpp"

namespace ogive::cpu {

/// Whether a job is two plain arrays of Value on even axes, and no more.
template <class Value>
bool is_plane_of(const detail::HistogramJob& job) {
  return job.axes.size() == 2 && job.masks.empty() && job.batches.channels == 1 &&
         std::ranges::all_of(job.axes, [](const detail::Binning& axis) {
           return axis.samples.dtype() == dtype_of<Value> && axis.samples.elements.dense() && !axis.flow &&
                  axis.plan->tables<Value>().locator.method == detail::Method::even;
         });
}

template <class Value>
void count_plane(const detail::HistogramJob& job, std::int64_t first, std::int64_t count,
                 std::uint32_t* table) {
  const auto from_first = [&](const detail::Binning& axis) {
    return PlaneAxis<Value>{axis.plan->tables<Value>().locator, axis.rule(axis.plan->map()),
                            reinterpret_cast<const Value*>(axis.samples.elements.data) + first};
  };
  std::get<PlaneKernel<Value>>(best_plane_kernels())(from_first(job.axes[0]), from_first(job.axes[1]), count,
                                                     job.part_cells(), table);
}

using PlaneCounter = void (*)(const detail::HistogramJob&, std::int64_t, std::int64_t, std::uint32_t*);

/// Null for any other job.
inline PlaneCounter plane_counter(const detail::HistogramJob& job) {
  if (is_plane_of<float>(job)) return count_plane<float>;
  return is_plane_of<double>(job) ? count_plane<double> : nullptr;
}

}  // namespace ogive::cpu
