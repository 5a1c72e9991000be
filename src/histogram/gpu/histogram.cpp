// Where a histogram job starts on a GPU: chooses the family of kernels, and the memory that they count into.

#include <algorithm>
#include <optional>

#include "core/interrupt.hpp"
#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/rounded_output.hpp"
#include "histogram/gpu/sorter.hpp"

namespace ogive::gpu {
namespace {

/// Whether a job may last long enough for an interrupt to matter. The host's arrays arrive far more slowly.
bool is_long(const Submission& submission, const detail::HistogramJob& job) {
  constexpr std::int64_t host_slowdown = 64;
  const bool from_host = std::ranges::any_of(
      job.axes, [](const detail::Binning& axis) { return axis.samples.array->device() == Device{}; });
  return job.samples() > submission.samples_between_polls() / (from_host ? host_slowdown : 1);
}

}  // namespace

void histogram(Submission& submission, const detail::HistogramJob& job) {
  if (!job.sums.empty()) return sum(submission, job);
  // An interrupt must leave totals that are being added to as they were, so a long job counts apart from
  // them.
  const bool apart = job.accumulate && detail::interruptible() && is_long(submission, job);
  std::optional<detail::Interruptible> ignoring;
  if (job.accumulate && !apart) ignoring.emplace(nullptr);
  const bool in_place = job.counts.dtype() == DType::int64 && !apart;

  const auto partition = Sorter::choose(submission, {job.samples(), job.part_cells(), job.batches.parts});
  const detail::Elements& first_column = job.axes[0].samples.elements;
  if (!partition && in_place && job.by_slot() && job.axes[0].is_plain() && job.batches.parts == 1 &&
      first_column.dense() && first_column.width > 1)
    return count_slots(submission, job);
  const auto count_into = [&](std::uint64_t* counts, bool clear) {
    if (partition) return count_buckets(submission, job, *partition, counts, clear);
    (suits_raw_bytes(job, submission.tuning()) ? count_bytes : count_cells)(submission, job, counts, clear);
  };
  if (in_place && !job.axes[0].given) {
    const Output output(submission, job.counts, job.accumulate);
    count_into(static_cast<std::uint64_t*>(output.data()), !job.accumulate);
    return output.commit();
  }
  const RoundedOutput output(submission, job.counts, job.accumulate, job.axes[0].given.has_value());
  const auto counts =
      detail::LimbArray::of_counts(submission.scratch<std::uint64_t>(job.cells()), job.cells());
  count_into(counts.limbs, true);
  output.round(counts, 0);
  output.commit();
}

}  // namespace ogive::gpu
