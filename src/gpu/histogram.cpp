#include "gpu/operations.hpp"
#include "ogive/gpu/count.hpp"
#include "storage.hpp"

namespace ogive::gpu {
namespace {

using detail::Counters;

/// The plan's locator, pointing at its tables on the device. They are uploaded once.
template <class Value>
detail::Locator<Value> resident(Submission& submission, const detail::BinPlan& plan,
                                const detail::Tables<Value>& tables) {
  const Stream& stream = submission.stream();
  const std::size_t floor_bytes = tables.floors.size() * sizeof(Value);
  const std::shared_ptr<void> copy = plan.copy_for(stream.context(), [&] {
    std::shared_ptr<void> memory = stream.allocate(floor_bytes + 4 * tables.guide.size());
    stream.copy_now(memory.get(), tables.floors.data(), floor_bytes);
    if (!tables.guide.empty()) {
      stream.copy_now(static_cast<std::byte*>(memory.get()) + floor_bytes, tables.guide.data(),
                      4 * tables.guide.size());
    }
    return memory;
  });
  submission.hold(copy);
  detail::Locator<Value> locator = tables.locator;
  locator.floors = static_cast<const detail::BitsOf<Value>*>(copy.get());
  locator.guide = reinterpret_cast<const std::uint32_t*>(locator.floors + tables.floors.size());
  return locator;
}

template <class Sample, detail::Method How>
void count_samples(Steps& steps, const detail::CountStrategy& strategy, SampleStream<Sample> samples,
                   const detail::Locator<detail::ValueOf<Sample>>& locator, SlotTotals totals) {
  const auto launch_with = [&](auto counters) {
    steps.launch(strategy.grid, CountSamples<Sample, How, decltype(counters)>{
                                    samples, locator, strategy.floors, strategy.guide, counters, totals});
  };
  switch (strategy.counters) {
    case Counters::local: return launch_with(strategy.local);
    case Counters::packed: return launch_with(strategy.packed);
    case Counters::global: return launch_with(strategy.global);
  }
}

template <class Sample>
void count(Submission& submission, const detail::HistogramJob& job) {
  if constexpr (std::is_same_v<Sample, double>) submission.require_float64("samples");
  const auto& tables = job.plan->tables<Sample>();
  const auto locator = resident(submission, *job.plan, tables);
  const Output output(submission, job.counts, job.accumulate);
  const SlotTotals totals{static_cast<std::uint64_t*>(output.data()), job.plan->map()};
  // The output is cleared only once any block has been allocated, so that a failure leaves it unchanged.
  const auto clear = [&] {
    if (!job.accumulate) submission.steps().zero(totals.counts, sizeof(std::uint64_t) * totals.map.bins);
  };
  if (job.samples.size() == 0) clear();

  detail::CountProblem problem{.samples = 0, .sample_bytes = sizeof(Sample), .cells = 256};
  if constexpr (sizeof(Sample) > 1) {
    problem.cells = problem.floor_count = totals.map.slots;
    problem.floor_bytes = sizeof(tables.floors[0]);
    problem.guide_cells = static_cast<std::uint32_t>(tables.guide.size());
  }
  submission.for_each_batch<Sample>(submission.in_any_order(job.samples), [&](SampleStream<Sample> samples,
                                                                              std::int64_t first) {
    if (first == 0) clear();
    problem.samples = samples.size;
    const detail::CountStrategy strategy = detail::choose_counting(problem, submission.tuning());
    if constexpr (sizeof(Sample) == 1) {
      submission.steps().launch(strategy.grid, CountBytes{samples, strategy.local, {locator, totals}});
    } else {
      detail::with_method(locator, [&](auto how) {
        count_samples<Sample, decltype(how)::value>(submission.steps(), strategy, samples, locator, totals);
      });
    }
  });
  output.commit();
}

}  // namespace

void histogram(Submission& submission, const detail::HistogramJob& job) {
  detail::with_storage(job.samples.dtype(), [&]<class Sample>(Sample) { count<Sample>(submission, job); });
}

}  // namespace ogive::gpu
