#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/axis.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"

namespace ogive {

struct HistogramOptions {
  bool accumulate = false;  ///< add to `counts` instead of overwriting it
  Events after{};
};

/// Counts the samples in each bin of `axis`. `samples` has any shape and strides; NaN and outlying samples
/// are in no bin. `counts` is int64 with one element per bin.
Event histogram(const Queue& queue, const ArrayView& samples, const Axis& axis, const ArrayView& counts,
                const HistogramOptions& options = {});

/// The same between `edges` of any real dtype, which may lie on the queue's device and still be being
/// computed: they are read there, after the events. NaN or falling ones leave `counts` unchanged, and are an
/// error that a GPU queue reports at Event::wait.
Event histogram(const Queue& queue, const ArrayView& samples, const ArrayView& edges, LastEdge last,
                const ArrayView& counts, const HistogramOptions& options = {});

/// The first form on every core of the CPU.
std::vector<std::int64_t> histogram(const ArrayView& samples, const Axis& axis);

/// The sample types of histogram, sample_range and covering_axis.
std::vector<DType> histogram_dtypes();

/// A sample's exact value.
using Number = std::variant<double, std::int64_t, std::uint64_t>;

struct SampleRange {
  Number lowest;
  Number highest;
};

/// The least and greatest sample, or nothing if there are none. NaN is an error. Blocks.
std::optional<SampleRange> sample_range(const Queue& queue, const ArrayView& samples,
                                        const Events& after = {});

/// Even bins over the range of the samples, rounded outward so that each is counted. As in NumPy, no
/// samples give [0, 1] and equal ones are widened by 0.5 each way. Blocks.
Axis covering_axis(const Queue& queue, const ArrayView& samples, std::int64_t bins, const Events& after = {});

}  // namespace ogive
