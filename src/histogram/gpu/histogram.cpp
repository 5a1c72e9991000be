// Where a histogram job starts on a GPU: chooses the family of kernels, and the memory that they count into.

#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/rounded_output.hpp"

namespace ogive::gpu {

void histogram(Submission& submission, const detail::HistogramJob& job) {
  if (job.weight_source) return sum(submission, job, *job.weight_source);
  const bool partition =
      detail::choose_partition(job.samples(), job.part_cells(), job.batches.parts, submission.tuning())
          .has_value();
  const bool wide = job.totals->dtype() == DType::int64;
  if (!partition && wide && job.by_slot() && job.batches.parts == 1) return count_slots(submission, job);
  const auto count_into = [&](std::uint64_t* counts, bool clear) {
    partition ? count_partitioned(submission, job, counts, clear)
              : count_cells(submission, job, counts, clear);
  };
  if (wide && !job.axes[0].given) {
    const Output output(submission, *job.totals, job.accumulate);
    count_into(static_cast<std::uint64_t*>(output.data()), !job.accumulate);
    return output.commit();
  }
  const RoundedOutput output(submission, job);
  const auto cells = static_cast<std::uint32_t>(job.totals->size());
  const LimbTotals counts{submission.scratch<std::uint64_t>(cells), nullptr, 0, 1, 0, cells};
  count_into(counts.limbs, true);
  output.round(counts, 0);
  output.commit();
}

}  // namespace ogive::gpu
