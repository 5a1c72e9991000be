#pragma once

// The operators that PyTorch and JAX call: python/ogive/_operators/ gives the arguments of each. They differ
// from the other entry points in three ways.
// - The size and dtype of each result follow from those of the inputs, and a GPU only enqueues work.
// - Every array may have leading dimensions that `vmap` added, which index independent sets. An input's
//   dimensions of length 1 are broadcast.
// - Bad data is no error, since nothing can be raised from a graph. Its set's results are NaN, or -1.

#include <cstdint>
#include <memory_resource>
#include <span>
#include <string_view>

#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/queue.hpp"

namespace ogive::detail {

/// Up to these sizes, a plain call for counts in a framework's array goes to the histogram operator, since
/// most of its time would be the host's.
inline constexpr std::int64_t small_call_samples = std::int64_t{1} << 22;
inline constexpr std::int64_t small_call_bins = 4096;

struct OperatorCall {
  std::span<const ArrayView> inputs;
  std::span<const ArrayView> outputs;  ///< contiguous
  std::span<const std::int64_t> settings;
  std::span<const double> numbers;
};

/// Runs an operator on arrays that are all on the queue's device. A GPU takes its scratch from `memory`: see
/// Backend::enqueuing_only.
OGIVE_INTERNAL_EXPORT void run_operator(std::string_view name, const Queue& queue,
                                        std::pmr::memory_resource& memory, const OperatorCall& call);

}  // namespace ogive::detail
