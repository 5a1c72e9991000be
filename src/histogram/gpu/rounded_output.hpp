#pragma once

#include "histogram/gpu/sum_stages.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// The totals of a job, written from limbs. If the data can hold an error, they wait in scratch until
/// commit(), and then reach the output only if it held none.
class RoundedOutput {
 public:
  RoundedOutput(Submission& submission, const detail::HistogramJob& job);

  /// `unit` is the power of two that limb 0 counts.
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
