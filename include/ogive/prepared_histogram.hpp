#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "ogive/detail/export.hpp"
#include "ogive/histogram.hpp"

namespace ogive {

/// A histogram call that is checked and planned once, and then run any number of times on other arrays of the
/// same dtypes, shapes and strides. A run only enqueues work: it allocates nothing and never waits for the
/// device or queries it, so it can be captured into a CUDA or HIP graph.
///
/// It is immutable and cheap to copy. Threads may run it at once, each with its own scratch and totals. It
/// owns the tables that its kernels read, so it must outlive its runs and any graph that holds one.
class OGIVE_EXPORT PreparedHistogram {
 public:
  /// Prepares histogramdd with these arguments, and throws as that would. The arrays serve as examples: they
  /// must be on the queue's device, but are not read, written or kept. `options.after` must be empty.
  PreparedHistogram(const Queue& queue, const std::vector<Coordinate>& coordinates, const ArrayView& totals,
                    const HistogramOptions& options = {});

  /// The same for bincount.
  static PreparedHistogram bincount(const Queue& queue, const ArrayView& x, std::int64_t length,
                                    const ArrayView& totals, const HistogramOptions& options = {});

  /// The bytes of memory on the device that a run needs. They may hold anything before it, and may be 0.
  std::size_t scratch_bytes() const;

  /// Enqueues one run on `queue`, which is on the device that it was prepared for, after that queue's earlier
  /// work. A SYCL queue must be in order. A CPU queue finishes the work before it returns.
  ///
  /// `inputs` has the address of each coordinate's samples, then of the weights, of `where` and of each of
  /// `nulls`, for those that the call has. Each address, and `totals`, is what ArrayView::data would give,
  /// and must be aligned for its dtype. `scratch` is aligned to 64 bytes. Nothing checks that the memory is
  /// there, or that the inputs, totals and scratch are apart.
  void run(const Queue& queue, std::span<const void* const> inputs, void* totals,
           std::span<std::byte> scratch = {}) const;
  void run(const Queue& queue, std::initializer_list<const void*> inputs, void* totals,
           std::span<std::byte> scratch = {}) const {
    run(queue, std::span(inputs.begin(), inputs.size()), totals, scratch);
  }

  /// Blocks until the queue's work has finished. Throws InvalidArgument if an integer sum overflowed in the
  /// last run on `scratch`, which then left the totals unchanged. On a CPU queue, the run itself throws that.
  void wait(const Queue& queue, std::span<const std::byte> scratch = {}) const;

 private:
  struct State;

  explicit PreparedHistogram(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace ogive
