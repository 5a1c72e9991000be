#include "histogram/gpu/rounded_output.hpp"

#include "core/storage.hpp"

namespace ogive::gpu {

RoundedOutput::RoundedOutput(Submission& submission, const detail::HistogramJob& job)
    : submission_(submission),
      job_(job),
      errors_(job.axes[0].given || !is_floating(job.totals->dtype()) ? submission.errors() : nullptr),
      output_(submission, *job.totals, job.accumulate || errors_ != nullptr),
      bytes_(job.totals->size() * size_of(job.totals->dtype())),
      totals_(errors_ != nullptr ? submission.steps().scratch(bytes_) : output_.data()) {
  if (job.totals->dtype() == DType::float64) submission.require_float64("totals");
  if (errors_ != nullptr && job.accumulate) submission.steps().copy(totals_, output_.data(), bytes_, false);
}

void RoundedOutput::round(const LimbTotals& sums, int unit) const {
  detail::with_total(job_.totals->dtype(), [&]<class Total>(Total) {
    submission_.launch(submission_.grid_over(sums.cells),
                       RoundSums<Total>{sums, unit, job_.accumulate, static_cast<Total*>(totals_), errors_});
  });
}

void RoundedOutput::commit() const {
  if (errors_ != nullptr) {
    const auto words = static_cast<std::int64_t>(bytes_ / sizeof(std::uint32_t));
    submission_.launch(submission_.grid_over(words),
                       CopyUnlessFailed{static_cast<std::uint32_t*>(totals_),
                                        static_cast<std::uint32_t*>(output_.data()), words, errors_});
  }
  output_.commit();
}

}  // namespace ogive::gpu
