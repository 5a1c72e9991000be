// Where a histogram job starts on a GPU: chooses the family of kernels, and the memory that they count into.

#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/rounded_output.hpp"

namespace ogive::gpu {

void histogram(Submission& submission, const detail::HistogramJob& job) {
  if (!job.sums.empty()) return sum(submission, job);
  const detail::Tuning& tuning = submission.tuning();
  const bool partition =
      detail::choose_partition(job.samples(), job.part_cells(), job.batches.parts, tuning).has_value();
  const bool bytes = !partition && suits_raw_bytes(job, tuning);
  const bool wide = job.counts->dtype() == DType::int64;
  if (!partition && wide && job.by_slot() && job.batches.parts == 1 && job.axes[0].samples.elements.dense() &&
      job.axes[0].samples.elements.width > 1)
    return count_slots(submission, job);
  const auto count_into = partition ? count_partitioned : bytes ? count_bytes : count_cells;
  if (wide && !job.axes[0].given) {
    const Output output(submission, *job.counts, job.accumulate);
    count_into(submission, job, static_cast<std::uint64_t*>(output.data()), !job.accumulate);
    return output.commit();
  }
  const RoundedOutput output(submission, *job.counts, job.accumulate, job.axes[0].given.has_value());
  const auto counts =
      detail::LimbArray::of_counts(submission.scratch<std::uint64_t>(job.cells()), job.cells());
  count_into(submission, job, counts.limbs, true);
  output.round(counts, 0);
  output.commit();
}

}  // namespace ogive::gpu
