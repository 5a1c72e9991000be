#pragma once

// The 2-D histograms that simd_plane.cpp counts in one loop.

#include <algorithm>

#include "histogram/cpu/simd_histogram.hpp"
#include "histogram/job.hpp"

namespace ogive::cpu {

/// Whether the fused 2-D kernel applies: two contiguous arrays of Value on even axes, with no other option.
template <class Value>
bool is_even_2d(const detail::HistogramJob& job) {
  return job.axes.size() == 2 && job.masks.empty() && job.batches.channels == 1 &&
         std::ranges::all_of(job.axes, [](const detail::Binning& axis) {
           return axis.samples.dtype() == dtype_of<Value> && axis.samples.elements.dense() && !axis.flow &&
                  axis.plan->tables<Value>().locator.method == detail::Method::even;
         });
}

template <class Value>
void count_2d(const detail::HistogramJob& job, std::int64_t first, std::int64_t count, std::uint32_t* table) {
  const auto from_first = [&](const detail::Binning& axis) {
    return EvenSamples<Value>{axis.plan->tables<Value>().locator, axis.rule(axis.plan->map()),
                              reinterpret_cast<const Value*>(axis.samples.elements.data) + first};
  };
  std::get<Count2dKernel<Value>>(best_count_2d_kernels())(from_first(job.axes[0]), from_first(job.axes[1]),
                                                          count, job.part_cells(), table);
}

using Count2d = void (*)(const detail::HistogramJob&, std::int64_t, std::int64_t, std::uint32_t*);

/// The fused 2-D kernel for a job, or null if none applies.
inline Count2d choose_count_2d(const detail::HistogramJob& job) {
  if (is_even_2d<float>(job)) return count_2d<float>;
  return is_even_2d<double>(job) ? count_2d<double> : nullptr;
}

}  // namespace ogive::cpu
