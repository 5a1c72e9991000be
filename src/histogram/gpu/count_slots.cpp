// Launches the kernels of count_slots.hpp.

#include "histogram/gpu/count_slots.hpp"
#include "core/storage.hpp"
#include "histogram/gpu/device_plan.hpp"
#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/strategy.hpp"

namespace ogive::gpu {
namespace {

template <class Sample, detail::Method How>
void count_samples(Submission& submission, const detail::CountStrategy& strategy,
                   SampleStream<Sample> samples, const DevicePlan<detail::ValueOf<Sample>>& plan,
                   SlotTotals totals) {
  const auto launch = [&](auto reader, auto counters) {
    submission.launch(strategy.grid, CountSamples<decltype(reader), How, decltype(counters)>{
                                         reader, plan.locator, plan.fitted, strategy.thresholds,
                                         strategy.guide, counters, totals});
  };
  if constexpr (Stream::may_be_cpu && sizeof(Sample) >= 4) {
    if (strategy.grid.group_size == 1 && strategy.counters == detail::Counters::privatised)
      return launch(SampleRuns<Sample>{samples.data, samples.size}, strategy.privatised);
  }
  strategy.with_counters([&](auto counters) { launch(samples, counters); });
}

template <class Sample>
void count_as(Submission& submission, const detail::HistogramJob& job) {
  const detail::Binning& axis = job.axes[0];
  const auto plan = device_plan<Sample>(submission, axis);
  const Output output(submission, job.counts, job.accumulate || axis.given);
  const SlotTotals totals{static_cast<std::uint64_t*>(output.data()), plan.map};
  // Clear the output only after all scratch is allocated, so that a failure leaves it unchanged.
  const auto clear = [&] {
    if (job.accumulate) return;
    if (!axis.given) return submission.zero(totals.counts, sizeof(std::uint64_t) * plan.map.bins);
    submission.launch(submission.grid_over(plan.map.bins),
                      ClearUnlessFailed{totals.counts, plan.map.bins, submission.errors()});
  };
  if (job.samples() == 0) clear();

  detail::CountProblem problem{0,
                               sizeof(Sample),
                               totals.map.slots,
                               plan.threshold_count,
                               sizeof(*plan.locator.thresholds),
                               plan.guide_size};
  submission.for_each_sample_block<Sample>(
      submission.operand(axis.samples), job.samples(), [&](SampleStream<Sample> samples, std::int64_t first) {
        if (first == 0) clear();
        problem.samples = samples.size;
        const detail::CountStrategy strategy = detail::choose_counting(problem, submission.tuning());
        detail::with_method(plan.locator, [&](auto how) {
          count_samples<Sample, decltype(how)::value>(submission, strategy, samples, plan, totals);
        });
      });
  output.commit();
}

}  // namespace

void count_slots(Submission& submission, const detail::HistogramJob& job) {
  detail::with_storage(job.axes[0].samples.dtype(), [&]<class Sample>(Sample) {
    if constexpr (sizeof(Sample) > 1) count_as<Sample>(submission, job);
  });
}

}  // namespace ogive::gpu
