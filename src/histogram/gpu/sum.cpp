// Launches exact weighted sums (sum_kernels.hpp). They go to limbs in scratch, which are then rounded or
// added to an accumulator. Those cover the whole range of the weights' type if that fits under the cap on
// scratch. Otherwise the host waits for a pass that finds the limbs in use, unless the job is prepared. It
// then reads the samples once for each slab, a range of cells that fits. A small fill adds straight to the
// accumulator's limbs instead.

#include <algorithm>
#include <optional>
#include <vector>

#include "core/interrupt.hpp"
#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/rounded_output.hpp"
#include "histogram/gpu/sorter.hpp"
#include "histogram/gpu/sum_kernels.hpp"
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

/// A fill goes through scratch only with this many samples for each cell, which repay clearing and reading
/// it.
constexpr std::int64_t min_samples_per_scratch_cell = 128;

/// More sums in one launch would crowd their windows with their descriptors.
constexpr std::size_t max_sums_per_launch = 8;

/// Adds a job's weights to limbs that the caller provides. The constructor allocates all the other scratch.
template <class Weight, class Sums = WeightColumn>
class WeightSummer {
 public:
  WeightSummer(Submission& submission, const detail::HistogramJob& job)
      : submission_(submission),
        job_(job),
        arrays_(submission.host_memory()),
        columns_(submission.host_memory()) {
    columns_.reserve(job.sums.size());
    for (const detail::Sum& sum : job.sums) {
      for (const int i : {0, 1}) {
        if (array_number(sum, i) == arrays_.size()) arrays_.push_back(array_of(sum, i));
      }
      columns_.push_back(Sums::of(sum.source));
    }
    const int width =
        std::ranges::max(arrays_, {}, [](const auto& array) { return array.elements.width; }).elements.width;
    partition_ = Sorter::choose(
        submission, {job.samples(), job.part_cells(), job.batches.parts, detail::Limbs<Weight>::reach,
                     static_cast<std::uint32_t>(arrays_.size()), Payload::sorted_width(width)});
    if (partition_) {
      sorter_.emplace(submission, job, *partition_, arrays_);
      return;
    }
    const std::size_t most = std::min(
        {job.sums.size(), max_sums_per_launch, submission.tuning().limits.shared_bytes / 4 / sizeof(Sums)});
    finder_.emplace(submission, job.axes, job.masks, arrays_, most * sizeof(Sums));
    tuning_ = finder_->tuning();
    per_launch_ = detail::sums_per_launch(most, job.part_cells(), detail::Limbs<Weight>::reach, tuning_);
  }

  /// Has the kernel add to `counts` too, if there is room for that beside the sums. Returns whether there is.
  bool count_into(std::uint64_t* counts) {
    if (!finder_) return false;
    const CellFinder& finder = *finder_;
    const auto fits = [&](const detail::Tuning& tuning) {
      return !plan(finder, tuning, LimbWindow::max_words).second.window.hashed;
    };
    if (!fits(tuning_)) return false;
    // Less shared memory never gives a pass more cells.
    const std::uint32_t bytes =
        4 * (plan(finder, tuning_, LimbWindow::max_words).first.cells + LimbWindow::spare_columns);
    detail::Tuning rest = tuning_;
    rest.limits.shared_bytes -= std::min(bytes, rest.limits.shared_bytes / 2);
    if (bytes > tuning_.limits.shared_bytes / 2 || !fits(rest)) return false;
    tuning_ = rest;
    counts_ = counts;
    return true;
  }

  bool is_partitioned() const { return partition_.has_value(); }

  /// Adds the samples of every part that has cells in `limbs`, which has one array for each sum.
  void add(std::span<const LimbArray> limbs) {
    for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].totals = limbs[i];
    const std::int64_t part_size = job_.batches.part_size;
    const std::int64_t first = limbs[0].first_cell / job_.part_cells() * part_size;
    const std::int64_t end =
        detail::ceil_div(limbs[0].first_cell + limbs[0].cells, job_.part_cells()) * part_size;
    uncarried_ = 0;
    if (sorter_ && partition_) add_sorted(*sorter_, *partition_, first, end);
    if (finder_) add_in_place(*finder_, first, end);
  }

 private:
  /// A sum's weights (0) or its values (1). A sum with no values has its weights in their place.
  static const detail::FlatArray& array_of(const detail::Sum& sum, int which) {
    return which == 1 && sum.source.values != nullptr ? *sum.source.values : sum.source.weights;
  }

  std::size_t array_number(const detail::Sum& sum, int which) const {
    return std::ranges::find(arrays_, array_of(sum, which).array, &detail::FlatArray::array) -
           arrays_.begin();
  }

  /// The most samples between two carries. Several terms of a product may go to the same limbs.
  std::int64_t max_uncarried() const {
    const std::int64_t sharing = job_.sums[0].source.is_product() ? std::ssize(columns_) : 1;
    return std::min(detail::KeptSums::max_uncarried / sharing, submission_.tuning().samples_per_flush);
  }

  /// Call before `count` more samples are added.
  void carry_if_needed(std::int64_t count) {
    if (uncarried_ + count > max_uncarried()) {
      for (const WeightColumn& column : columns_)
        submission_.launch(submission_.grid_over(column.totals.cells), CarryLimbs{column.totals});
      uncarried_ = 0;
    }
    uncarried_ += count;
  }

  void add_sorted(Sorter& sorter, const detail::PartitionStrategy& strategy, std::int64_t first,
                  std::int64_t end) {
    while (first < end) {
      const std::int64_t count = sorter.sort(first, end);
      carry_if_needed(count);
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        const detail::Sum& sum = job_.sums[i];
        Sums& column = columns_[i];
        for (const int which : {0, 1}) {
          column.array(which).dtype = array_of(sum, which).dtype();
          column.array(which).width = static_cast<std::uint8_t>(array_of(sum, which).elements.width);
        }
        const std::uint32_t words = std::min<std::uint32_t>(strategy.words, column.totals.limb_count);
        submission_.launch(strategy.totalling,
                           SumBuckets<Weight, Sums>{sorter.sorted(), sorter.payload(array_number(sum, 0)),
                                                    sorter.payload(array_number(sum, 1)), column, words});
      }
      first += count;
    }
  }

  /// The passes and the window for sums of up to `limbs` limbs.
  std::pair<Passes, detail::SumStrategy> plan(const CellFinder& finder, const detail::Tuning& tuning,
                                              int limbs) const {
    const std::int64_t part_bytes =
        std::int64_t{4} * per_launch_ * std::min(limbs, LimbWindow::max_words) * job_.part_cells();
    const Passes passes(job_, detail::parts_per_pass(job_.batches, part_bytes, tuning));
    const detail::SumStrategy strategy = detail::choose_summing(
        {finder.block(), passes.size, passes.cells, limbs, detail::Limbs<Weight>::reach, per_launch_},
        tuning);
    return {strategy.window.hashed ? Passes(job_, job_.batches.parts) : passes, strategy};
  }

  void add_in_place(CellFinder& finder, std::int64_t first, std::int64_t end) {
    int limbs = 0;
    for (const WeightColumn& column : columns_) limbs = std::max(limbs, column.totals.limb_count);
    const auto [passes, strategy] = plan(finder, tuning_, counts_ != nullptr ? LimbWindow::max_words : limbs);
    const std::int64_t block = std::min(finder.block(), max_uncarried());
    for (; first < end; first += block) {
      const std::int64_t count = std::min(block, end - first);
      carry_if_needed(count);
      finder.seek(first, count);
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        for (const int which : {0, 1})
          columns_[i].array(which) = finder.other(array_number(job_.sums[i], which));
      }
      for (std::size_t done = 0; done < columns_.size(); done += per_launch_) {
        LimbWindow window = strategy.window;
        window.sums = std::min<std::uint32_t>(per_launch_, columns_.size() - done);
        Grid grid = strategy.grid;
        std::uint64_t* counts = done == 0 ? counts_ : nullptr;
        if (counts != nullptr) grid.shared_bytes += 4 * (passes.cells + LimbWindow::spare_columns);
        const CellSource source =
            finder.source(passes, grid, std::as_bytes(std::span(columns_).subspan(done, window.sums)));
        const GroupShares shares =
            window.hashed ? passes.shares(first, count, grid.groups) : passes.turns(first, count, grid);
        const auto launch = [&](auto float64) {
          submission_.launch(
              grid, SumCells<Weight, Sums, decltype(float64)::value>{source, shares, window, counts});
        };
        if constexpr (std::is_same_v<Weight, double>) {
          launch(std::true_type{});
        } else {
          with_float64_support(submission_, launch);
        }
      }
    }
  }

  Submission& submission_;
  const detail::HistogramJob& job_;
  std::pmr::vector<detail::FlatArray> arrays_;
  std::pmr::vector<Sums> columns_;
  std::optional<detail::PartitionStrategy> partition_;
  std::optional<Sorter> sorter_;  ///< either this, or else `finder_`
  std::optional<CellFinder> finder_;
  detail::Tuning tuning_;  ///< with the shared memory that is left for the window
  std::uint32_t per_launch_ = 1;
  std::uint64_t* counts_ = nullptr;
  std::int64_t uncarried_ = 0;
};

/// The limbs in scratch for each of a job's sums, for one slab at a time.
template <class Weight>
class ScratchLimbs {
 public:
  using Limbs = detail::Limbs<Weight>;

  /// Chooses the limbs and the slab, for about `bytes` of scratch. May wait for the device.
  ScratchLimbs(Submission& submission, const detail::HistogramJob& job, std::size_t bytes)
      : submission_(submission), job_(job), limbs_(submission.host_memory()) {
    const auto room = static_cast<std::int64_t>(bytes / sizeof(std::uint64_t));
    const bool all_fit =
        std::int64_t{Limbs::starts + Limbs::reach} * job.cells() * std::ssize(job.sums) <= room;
    limbs_.reserve(job.sums.size());
    std::int64_t cell_limbs = 0;
    for (const detail::Sum& sum : job.sums) {
      const LimbSpan span = all_fit || submission.is_prepared() ? LimbSpan{0, Limbs::starts} : find_span(sum);
      cell_limbs +=
          limbs_.emplace_back(LimbArray{nullptr, 0, 1, span.begin, span.size() + Limbs::reach, 0, 0, true})
              .limb_count;
    }
    slab_ = detail::ceil_div<std::int64_t>(job.cells(), detail::ceil_div(cell_limbs * job.cells(), room));
    words_ = (cell_limbs + std::ssize(limbs_)) * slab_;
  }

  std::int64_t slab() const { return slab_; }

  /// Zeros for the slab that starts at `first_cell`. The first call allocates them.
  std::span<const LimbArray> start(std::int64_t first_cell) {
    if (memory_ == nullptr) memory_ = submission_.scratch<std::uint64_t>(words_);
    const std::int64_t cells = std::min(slab_, job_.cells() - first_cell);
    std::int64_t used = 0;
    for (LimbArray& array : limbs_) {
      array.limbs = memory_ + used;
      array.first_cell = static_cast<std::uint32_t>(first_cell);
      array.row_stride = array.cells = static_cast<std::uint32_t>(cells);
      used += (array.limb_count + 1) * cells;
    }
    submission_.zero(memory_, used * sizeof(std::uint64_t));
    return limbs_;
  }

 private:
  /// The limbs at which the terms start, of which there is at least one.
  LimbSpan find_span(const detail::Sum& sum) {
    if constexpr (Limbs::floating) {
      const LimbSpan span =
          spans_.template of<Weight>(job_, sum, [&](const auto& job) { return key_range(submission_, job); });
      return span.empty() ? LimbSpan{0, 1} : span;
    }
    return {0, Limbs::starts};
  }

  Submission& submission_;
  const detail::HistogramJob& job_;
  detail::TermSpans spans_;
  std::pmr::vector<LimbArray> limbs_;
  std::int64_t slab_;
  std::int64_t words_;
  std::uint64_t* memory_ = nullptr;
};

/// Sorted samples take scratch too, so they leave the limbs half.
std::size_t limb_bytes(const Submission& submission, bool partitioned) {
  return submission.tuning().counter_bytes / (partitioned ? 2 : 1);
}

template <class Weight>
void sum_and_round(Submission& submission, const detail::HistogramJob& job) {
  WeightSummer<Weight> summer(submission, job);
  std::pmr::vector<RoundedOutput> outputs(submission.host_memory());
  outputs.reserve(job.sums.size());
  for (const detail::Sum& sum : job.sums)
    outputs.emplace_back(submission, sum.totals, job.accumulate, job.axes[0].given.has_value());
  ScratchLimbs<Weight> scratch(submission, job, limb_bytes(submission, summer.is_partitioned()));
  std::optional<detail::Interruptible> ignoring;
  if (job.accumulate && scratch.slab() < job.cells()) ignoring.emplace(nullptr);
  for (std::int64_t first_cell = 0; first_cell < job.cells(); first_cell += scratch.slab()) {
    const std::span<const LimbArray> limbs = scratch.start(first_cell);
    summer.add(limbs);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].round(limbs[i], detail::Limbs<Weight>::unit);
  }
  for (const RoundedOutput& output : outputs) output.commit();
}

/// The limbs of the job's kept sums, with room for all its terms.
std::vector<LimbArray> kept_limbs(Submission& submission, const detail::HistogramJob& job) {
  detail::make_room_for_terms(job, job.samples(),
                              [&](const auto& range) { return key_range(submission, range); });
  std::vector<LimbArray> limbs;
  for (const detail::Sum& sum : job.sums) {
    submission.hold(sum.kept->memory().owner());
    limbs.push_back(sum.kept->limbs());
  }
  return limbs;
}

void sum_into_accumulator(Submission& submission, const detail::HistogramJob& job) {
  WeightSummer<double> summer(submission, job);
  // Going through scratch can save the pass over the weights, and lets an interrupt leave the accumulator as
  // it was.
  if (job.samples() >=
      std::max(submission.tuning().large_fill_samples, min_samples_per_scratch_cell * job.cells())) {
    ScratchLimbs<double> scratch(submission, job, limb_bytes(submission, summer.is_partitioned()));
    if (scratch.slab() == job.cells()) {
      const std::span<const LimbArray> limbs = scratch.start(0);
      summer.add(limbs);
      return add_to_kept(submission, job.sums, limbs);
    }
  }
  const std::vector<LimbArray> limbs = kept_limbs(submission, job);
  const detail::Interruptible ignoring(nullptr);
  summer.add(limbs);
}

void sum_products(Submission& submission, const detail::HistogramJob& job) {
  WeightSummer<double, ProductColumn> summer(submission, job);
  const std::vector<LimbArray> limbs = kept_limbs(submission, job);
  std::optional<detail::Interruptible> ignoring;
  if (!job.is_disposable) ignoring.emplace(nullptr);
  if (job.counts.array != nullptr &&
      !summer.count_into(reinterpret_cast<std::uint64_t*>(submission.operand(job.counts).elements.data))) {
    detail::HistogramJob counting = job;
    counting.sums.clear();
    histogram(submission, counting);
  }
  summer.add(limbs);
}

}  // namespace

void sum(Submission& submission, const detail::HistogramJob& job) {
  const detail::Sum& first = job.sums[0];
  if (first.source.in_integers()) return sum_and_round<std::uint64_t>(submission, job);
  if (first.kept == nullptr && !first.source.power && first.source.weights.dtype() != DType::float64)
    return sum_and_round<float>(submission, job);
  submission.require_float64(first.source.is_product() ? "values" : "weights");
  if (first.source.is_product()) return sum_products(submission, job);
  first.kept != nullptr ? sum_into_accumulator(submission, job) : sum_and_round<double>(submission, job);
}

}  // namespace ogive::gpu
