// Launches exact weighted sums (sum_cells.hpp). They go to an accumulator's limbs, or else to limbs in
// scratch that are then rounded. Those cover the whole range of the weights' type if that fits under the cap
// on scratch. Otherwise the host waits for a pass that finds the limbs in use, and then reads the samples
// once for each slab, a range of cells that fits.

#include <algorithm>
#include <vector>

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/rounded_output.hpp"
#include "histogram/gpu/strategy.hpp"
#include "histogram/magnitudes.hpp"

namespace ogive::gpu {

struct CarryLimbs {
  static constexpr std::uint32_t max_group_size = 256;

  detail::LimbArray sums;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, sums.cells, [&](std::int64_t place) { sums.carry(place); });
  }
};

namespace {

using detail::LimbArray;
using detail::LimbSpan;

std::vector<detail::FlatArray> weights_of(const detail::HistogramJob& job) {
  std::vector<detail::FlatArray> arrays(job.sums.size());
  std::ranges::transform(job.sums, arrays.begin(), [](const detail::Sum& sum) { return sum.source.weights; });
  return arrays;
}

template <class Weight>
class WeightSummer {
 public:
  using Limbs = detail::Limbs<Weight>;

  WeightSummer(Submission& submission, const detail::HistogramJob& job)
      : submission_(submission),
        job_(job),
        finder_(submission, job.axes, job.masks, weights_of(job), sizeof(WeightColumn)),
        slab_(job.cells()) {
    for (const detail::Sum& sum : job.sums) {
      columns_.push_back(WeightColumn::of(sum.source.power, sum.limbs.value_or(LimbArray{})));
      if (sum.limbs) {
        submission.hold(sum.totals->owner());
      } else {
        outputs_.emplace_back(submission, *sum.totals, job.accumulate, job.axes[0].given.has_value());
      }
    }
    if (!outputs_.empty()) allocate_limbs();
  }

  void run() {
    const detail::Tuning tuning = finder_.tuning();
    int limbs = 0;
    for (const WeightColumn& column : columns_) limbs = std::max(limbs, column.totals.limb_count);
    const auto sums = static_cast<std::uint32_t>(columns_.size());
    const std::int64_t part_bytes =
        std::int64_t{4} * sums * std::min(limbs, LimbWindow::max_words) * job_.part_cells();
    Passes passes(job_, detail::parts_per_pass(job_.batches, part_bytes, tuning));
    const detail::SumStrategy strategy = detail::choose_summing(
        {finder_.block(), passes.size, passes.cells, limbs, Limbs::reach, sums}, tuning);
    if (strategy.window.hashed) passes = Passes(job_, job_.batches.parts);

    if (outputs_.empty()) return add_parts(0, job_.batches.parts, passes, strategy);
    for (std::int64_t first_cell = 0; first_cell < job_.cells(); first_cell += slab_) {
      const std::int64_t cells = std::min(slab_, job_.cells() - first_cell);
      for (WeightColumn& column : columns_) {
        LimbArray& totals = column.totals;
        totals.first_cell = static_cast<std::uint32_t>(first_cell);
        totals.row_stride = totals.cells = static_cast<std::uint32_t>(cells);
        submission_.steps().zero(totals.limbs, (totals.limb_count + 1) * sizeof(std::uint64_t) * cells);
      }
      add_parts(first_cell / job_.part_cells(), detail::ceil_div(first_cell + cells, job_.part_cells()),
                passes, strategy);
      for (std::size_t i = 0; i < outputs_.size(); ++i) outputs_[i].round(columns_[i].totals, Limbs::unit);
    }
    for (const RoundedOutput& output : outputs_) output.commit();
  }

 private:
  void allocate_limbs() {
    const auto room = static_cast<std::int64_t>(submission_.tuning().counter_bytes / sizeof(std::uint64_t));
    const bool all_fit =
        std::int64_t{Limbs::starts + Limbs::reach} * job_.cells() * std::ssize(columns_) <= room;
    std::int64_t cell_limbs = 0;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const LimbSpan span = all_fit ? LimbSpan{0, Limbs::starts} : find_span(job_.sums[i].source);
      columns_[i].totals = {nullptr, 0, 1, span.begin, span.size() + Limbs::reach, 0, 0, true};
      cell_limbs += columns_[i].totals.limb_count;
    }
    slab_ = detail::ceil_div<std::int64_t>(job_.cells(), detail::ceil_div(cell_limbs * job_.cells(), room));
    for (WeightColumn& column : columns_)
      column.totals.limbs = submission_.scratch<std::uint64_t>((column.totals.limb_count + 1) * slab_);
  }

  /// The limbs at which the terms start, of which there is at least one. May wait for the device.
  LimbSpan find_span(const detail::WeightSource& source) const {
    if constexpr (Limbs::floating) {
      if (job_.samples() == 0) return {0, 1};
      if (!source.power || source.power->centre == 0) {
        const detail::KeyRange keys = key_range(submission_, {source.weights, job_.masks, true});
        const LimbSpan span =
            detail::Magnitudes::of(source.weights.dtype(), keys).raised(source.power).span<Weight>();
        return span.empty() ? LimbSpan{0, 1} : span;
      }
    }
    return {0, Limbs::starts};
  }

  void add_parts(std::int64_t first_part, std::int64_t end_part, const Passes& passes,
                 const detail::SumStrategy& strategy) {
    const std::int64_t end = end_part * job_.batches.part_size;
    const std::int64_t most_uncarried =
        std::min(detail::Sum::max_uncarried, submission_.tuning().samples_per_flush);
    std::int64_t uncarried = 0;
    for (std::int64_t first = first_part * job_.batches.part_size; first < end; first += finder_.block()) {
      const std::int64_t count = std::min(finder_.block(), end - first);
      if (uncarried + count > most_uncarried) {
        for (const WeightColumn& column : columns_)
          submission_.launch(submission_.grid_over(column.totals.cells), CarryLimbs{column.totals});
        uncarried = 0;
      }
      uncarried += count;
      finder_.seek(first, count);
      for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].weights = finder_.other(i);
      Grid grid = strategy.grid;
      const CellSource source = finder_.source(passes, grid, std::as_bytes(std::span(columns_)));
      const GroupShares shares = strategy.window.hashed ? passes.shares(first, count, grid.groups)
                                                        : passes.turns(first, count, grid);
      const auto launch = [&](auto float64) {
        submission_.launch(grid, SumCells<Weight, decltype(float64)::value>{source, shares, strategy.window});
      };
      if constexpr (std::is_same_v<Weight, double>) {
        launch(std::true_type{});
      } else {
        with_float64_support(submission_, launch);
      }
    }
  }

  Submission& submission_;
  const detail::HistogramJob& job_;
  CellFinder finder_;
  std::int64_t slab_;
  std::vector<WeightColumn> columns_;
  std::vector<RoundedOutput> outputs_;  ///< empty for an accumulator
};

}  // namespace

void sum(Submission& submission, const detail::HistogramJob& job) {
  const detail::Sum& first = job.sums[0];
  if (!first.limbs && first.source.in_integers()) return WeightSummer<std::uint64_t>(submission, job).run();
  if (!first.limbs && !first.source.power && first.source.weights.dtype() != DType::float64)
    return WeightSummer<float>(submission, job).run();
  submission.require_float64("weights");
  WeightSummer<double>(submission, job).run();
}

}  // namespace ogive::gpu
