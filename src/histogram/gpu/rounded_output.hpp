#pragma once

#include "histogram/limb_array.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// Rounds limbs into an array of totals. If a kernel may find an error (bad edges or integer overflow), the
/// totals go to scratch, and commit() copies them to the output only if there was none.
class RoundedOutput {
 public:
  RoundedOutput(Submission& submission, const detail::FlatArray& totals, bool accumulate, bool checks_edges);

  /// `unit` is the exponent of limb 0's unit.
  void round(const detail::LimbArray& sums, int unit) const;
  void commit() const;

 private:
  Submission& submission_;
  DType dtype_;
  bool accumulate_;
  std::uint32_t* errors_;
  Output output_;
  std::size_t bytes_;
  void* totals_;
};

}  // namespace ogive::gpu
