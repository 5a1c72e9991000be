#pragma once

#include "histogram/gpu/sum_passes.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// Rounds limbs into a job's totals. If a kernel may find an error (bad edges or integer overflow), the
/// totals go to scratch, and commit() copies them to the output only if there was none.
class RoundedOutput {
 public:
  RoundedOutput(Submission& submission, const detail::HistogramJob& job);

  /// `unit` is the exponent of limb 0's unit.
  void round(const LimbTotals& sums, int unit) const;
  void commit() const;

 private:
  Submission& submission_;
  const detail::HistogramJob& job_;
  std::uint32_t* errors_;
  Output output_;
  std::size_t bytes_;
  void* totals_;
};

}  // namespace ogive::gpu
