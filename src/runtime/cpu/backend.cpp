// The CPU back end. Every operation blocks, so the Events that it returns are already complete.

#include <array>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "difference/cpu/operations.hpp"
#include "histogram/cpu/operations.hpp"
#include "kde/cpu/operations.hpp"
#include "ogive/queue.hpp"
#include "operators/cpu/operations.hpp"
#include "quantile/cpu/operations.hpp"
#include "runtime/cpu/resources.hpp"
#include "runtime/cpu/scratch.hpp"
#include "statistics/cpu/operations.hpp"

namespace ogive {
namespace cpu {
namespace {

constexpr int max_threads = 4096;

class CpuBackend final : public detail::Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  Device device() const override { return {}; }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    std::shared_ptr<void> memory = allocate_cache_aligned(bytes);
    detail::prefer_huge_pages(memory.get(), bytes);
    return memory;
  }

  Event copy(const ArrayView& from, const ArrayView& to, const Events& after) override {
    start(after);
    const detail::Elements source = detail::in_c_order(from);
    const detail::Elements target = detail::in_c_order(to);
    std::array<std::uint64_t, 512> block;
    for_each_block(0, source.size, block.size(), [&](std::int64_t first, std::int64_t count) {
      detail::gather(source, first, count, block.data());
      detail::scatter(block.data(), target, first, count);
    });
    return {};
  }

  Event join_events(const Events& steps, const detail::Owners& /*owners*/) override {
    start(steps);
    return {};
  }

  Event histogram(const detail::HistogramJob& job, const Events& after) override {
    const Resources resources = start(after);
    if (const std::optional<detail::GivenEdges>& given = job.axes[0].given) {
      detail::HistogramJob planned = job;
      planned.axes[0].plan = std::make_shared<detail::BinPlan>(Axis::from_edges(given->edges, given->last),
                                                               job.axes[0].samples.dtype());
      cpu::histogram(planned, resources);
    } else {
      cpu::histogram(job, resources);
    }
    return {};
  }

  detail::ScratchLayout prepare(const detail::HistogramJob& job) override {
    MeasuredMemory memory;
    cpu::histogram(job, {threads_, tuning, &memory, Purpose::measure});
    return {memory.bytes()};
  }

  void run_prepared(const detail::HistogramJob& job, std::span<std::byte> scratch) override {
    std::pmr::monotonic_buffer_resource memory(scratch.data(), scratch.size());
    cpu::histogram(job, {threads_, tuning, &memory, Purpose::run_prepared});
  }

  detail::KeyRange key_range(const detail::RangeJob& job, const Events& after) override {
    return cpu::key_range(job, start(after));
  }

  Event digitize(const detail::DigitizeJob& job, const Events& after) override {
    cpu::digitize(job, start(after));
    return {};
  }

  Event add_cells(const detail::AddCellsJob& job, const Events& after) override {
    cpu::add_cells(job, start(after));
    return {};
  }

  Event round_cells(const detail::RoundJob& job, const Events& after) override {
    cpu::round_cells(job, start(after));
    return {};
  }

  Event find_extremes(const detail::ExtremesJob& job, const Events& after) override {
    cpu::find_extremes(job, start(after));
    return {};
  }

  Event evaluate(const detail::StatisticJob& job, const Events& after) override {
    cpu::evaluate(job, start(after));
    return {};
  }

  Event pass_over_keys(const detail::KeyPassJob& job, const Events& after) override {
    cpu::pass_over_keys(job, start(after));
    return {};
  }

  Event select_keys(const detail::SelectJob& job, const Events& after) override {
    cpu::select_keys(job, start(after));
    return {};
  }

  Event row_quantiles(const detail::RowQuantilesJob& job, const Events& after) override {
    cpu::row_quantiles(job, start(after));
    return {};
  }

  Event kde(const detail::KdeJob& job, const Events& after) override {
    cpu::kde(job, start(after));
    return {};
  }

  detail::ScratchLayout prepare(const detail::KdeSequence& /*sequence*/) override { return {}; }

  void run_prepared(const detail::KdeSequence& sequence, std::span<std::byte> /*scratch*/) override {
    cpu::run(sequence, start({}));
  }

  Event adjacent_difference(const detail::DifferenceJob& job, const Events& after) override {
    cpu::adjacent_difference(job, start(after));
    return {};
  }

  Event subtract(const detail::SubtractJob& job, const Events& after) override {
    cpu::subtract(job, start(after));
    return {};
  }

  void run(const detail::PointStage& stage) override { cpu::run(stage, start({})); }
  void run(const detail::MomentStage& stage) override { cpu::run(stage, start({})); }
  void run(const detail::GridStage& stage) override { cpu::run(stage, start({})); }
  void run(const detail::TreeStage& stage) override { cpu::run(stage, start({})); }
  void run(const detail::DistributionStage& stage) override { cpu::run(stage, start({})); }
  void run(const detail::OperatorStage& stage) override { cpu::run(stage, start({})); }

 private:
  Resources start(const Events& after) const {
    for (const Event& event : after) event.wait();
    return {threads_, tuning};
  }

  int threads_;
};

}  // namespace
}  // namespace cpu

Queue cpu_queue(int threads) {
  if (threads < 0 || threads > cpu::max_threads) {
    detail::refuse("threads", {"a count of at most ", cpu::max_threads}, threads);
  }
  return Queue(std::make_shared<cpu::CpuBackend>(threads));
}

}  // namespace ogive
