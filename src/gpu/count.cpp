#include "ogive/gpu/count.hpp"
#include "count_strategy.hpp"
#include "gpu/operations.hpp"
#include "gpu/resident_plan.hpp"
#include "storage.hpp"

namespace ogive::gpu {
namespace {

template <class Sample, detail::Method How>
void count_samples(Steps& steps, const detail::CountStrategy& strategy, SampleStream<Sample> samples,
                   const ResidentPlan<detail::ValueOf<Sample>>& plan, SlotTotals totals,
                   KeySlab<detail::ValueOf<Sample>> slab) {
  strategy.with_counters([&](auto counters) {
    steps.launch(strategy.grid, CountSamples<Sample, How, decltype(counters)>{
                                    samples, plan.locator, plan.fitted, strategy.floors, strategy.guide,
                                    counters, totals, slab});
  });
}

/// Calls `visit(totals, slab)` for each of `passes` runs of the bins, which between them have every key.
template <class Sample, class Visit>
void for_each_slab(const detail::Binning& axis, SlotTotals all, std::uint32_t passes, Visit visit) {
  using Slab = KeySlab<detail::ValueOf<Sample>>;
  if (passes == 1 || !axis.plan || sizeof(Sample) < 4) return visit(all, Slab{});
  const auto& tables = axis.plan->tables<Sample>();
  const auto floor = [&](std::uint32_t slot) {
    return tables.floors.empty() ? tables.locator.key_low + slot : tables.floors[slot];
  };
  const std::uint32_t slots = all.map.slots;
  const std::uint32_t step = detail::ceil_div(slots, passes);
  for (std::uint32_t begin = 0; begin < slots; begin += step) {
    const std::uint32_t end = std::min(slots, begin + step);
    const std::int64_t low = std::max<std::int64_t>(std::int64_t{begin} + all.map.first_bin, 0);
    const std::int64_t high = std::min<std::int64_t>(std::int64_t{end} + all.map.first_bin, all.map.bins);
    if (low >= high) continue;
    Slab slab;
    if (begin > 0) slab.first = floor(begin);
    if (end < slots) slab.last = floor(end) - 1;
    visit(SlotTotals{all.counts + low,
                     {slots, static_cast<std::uint32_t>(high - low),
                      static_cast<std::int32_t>(all.map.first_bin - low)}},
          slab);
  }
}

template <class Sample>
void count(Submission& submission, const detail::HistogramJob& job) {
  const detail::Binning& axis = job.axes[0];
  const auto plan = resident_plan<Sample>(submission, axis);
  const Output output(submission, *job.totals, job.accumulate || axis.given);
  const SlotTotals totals{static_cast<std::uint64_t*>(output.data()), plan.map};
  // The output is cleared only once any block has been allocated, so that a failure leaves it unchanged.
  const auto clear = [&] {
    if (job.accumulate) return;
    if (!axis.given) return submission.steps().zero(totals.counts, sizeof(std::uint64_t) * plan.map.bins);
    submission.steps().launch(submission.grid_over(plan.map.bins),
                              ClearUnlessFailed{totals.counts, plan.map.bins, submission.errors()});
  };
  if (job.samples() == 0) clear();

  detail::CountProblem problem{.samples = 0, .sample_bytes = sizeof(Sample), .cells = 256};
  if constexpr (sizeof(Sample) > 1) {
    problem.cells = totals.map.slots;
    problem.floor_count = plan.floor_count;
    problem.floor_bytes = sizeof(*plan.locator.floors);
    problem.guide_cells = plan.guide_cells;
  }
  submission.for_each_batch<Sample>(
      submission.operand(axis.samples), job.samples(), [&](SampleStream<Sample> samples, std::int64_t first) {
        if (first == 0) clear();
        problem.samples = samples.size;
        const detail::CountStrategy strategy = detail::choose_counting(problem, submission.tuning());
        if constexpr (sizeof(Sample) == 1) {
          submission.steps().launch(strategy.grid,
                                    CountBytes{samples, strategy.local, {plan.locator, plan.fitted, totals}});
        } else {
          for_each_slab<Sample>(axis, totals, strategy.passes, [&](SlotTotals own, auto slab) {
            detail::with_method(plan.locator, [&](auto how) {
              count_samples<Sample, decltype(how)::value>(submission.steps(), strategy, samples, plan, own,
                                                          slab);
            });
          });
        }
      });
  output.commit();
}

}  // namespace

void count_slots(Submission& submission, const detail::HistogramJob& job) {
  detail::with_storage(job.axes[0].samples.dtype(),
                       [&]<class Sample>(Sample) { count<Sample>(submission, job); });
}

}  // namespace ogive::gpu
