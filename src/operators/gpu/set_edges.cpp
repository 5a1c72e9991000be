// Launches the kernels of set_kernels.hpp. Counts of one column take CountInSets alone, unless they are many
// and share their edges. Any other job goes to the histogram's own kernels, which plan shared edges on the
// device, and take the bins that LocateInSets finds in place of samples whose edges are not shared.

#include <algorithm>
#include <vector>

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"
#include "kde/gpu/operations.hpp"
#include "operators/gpu/operations.hpp"
#include "operators/gpu/set_kernels.hpp"
#include "statistics/gpu/operations.hpp"

namespace ogive::gpu {
namespace {

using detail::EdgeSource;
using detail::SetAxis;

/// More copies of the counters would cost a small call more to clear than they save.
constexpr std::int64_t max_counter_copies = 8;
/// Finding a row's thresholds costs as much as counting this many samples for each.
constexpr std::int64_t samples_per_threshold = 16;
/// With this many rows for each work-group, giving each row to a single work-group still balances the load.
constexpr std::int64_t min_rows_to_own = 4;

SetEdges edges_of(const SetAxis& axis) {
  const auto rule = detail::EvenSetEdges::Rule::of(axis);
  return {detail::in_c_order(axis.edges),
          axis.count(),
          axis.source >= EdgeSource::given,
          rule,
          {rule, {}},
          nullptr};
}

/// The edges, with the extremes that an automatic range needs.
SetEdges with_extremes(Submission& submission, const SetAxis& axis, const Selection& selection) {
  SetEdges edges = edges_of(axis);
  if (axis.source != EdgeSource::automatic) return edges;
  const std::int64_t sets = axis.sets();
  auto* words = submission.scratch<std::uint64_t>(3 * sets);
  submission.zero(words, 3 * sets * sizeof *words);
  edges.extremes = reinterpret_cast<Ends<std::uint64_t>*>(words);
  if (axis.samples.size() == 0) return edges;
  const HistogramOptions options{.selection = selection, .batch_dimensions = axis.edges.ndim() - 1};
  const detail::FlatOrder order = detail::order_of({}, options, &axis.samples);
  const ArrayView counts(words + 2 * sets, DType::int64, {sets},
                         {.device = axis.samples.device(), .writable = true});
  detail::HistogramJob cells = detail::job_of({}, options, order);
  cells.counts = detail::flat(counts);
  cells.accumulate = true;
  find_extremes(submission, {{cells, order.over(axis.samples)}, words, {}});
  return edges;
}

/// Returns false, having done nothing, if the job does not suit CountInSets.
template <class Key>
bool try_count_in_sets(Submission& submission, const detail::SetHistogramJob& job) {
  using Kernel = CountInSets<Key>;
  const SetAxis& axis = job.axes[0];
  const detail::Tuning& tuning = submission.tuning();
  const std::int64_t samples = axis.samples.size();
  const std::int64_t count = axis.count();
  const std::int64_t rows = job.totals.size() / (count - 1);
  if (samples == 0 ||
      (axis.is_shared() && samples + samples_per_threshold * rows * count >= tuning.planned_samples))
    return false;
  const detail::FlatOrder order(axis.samples, job.options.batch_dimensions);
  const detail::FlatArray values = order.over(axis.samples);
  const std::pmr::vector<detail::Mask> masks = detail::masks_of(job.options.selection, order);
  CellFinder finder(submission, {}, masks, {&values, 1});
  const std::int64_t table_bytes = 2 * sizeof(typename Kernel::State) +
                                   SetThresholds<Key>::place(static_cast<std::uint32_t>(count)) * sizeof(Key);
  const std::int64_t copies = (finder.tuning().limits.shared_bytes - table_bytes) / (4 * (count + 1));
  if (copies < 1) return false;

  const std::int64_t length = samples / rows;
  const Grid whole =
      grid_over_rows(submission, std::min(samples, finder.block()), length, Kernel::max_group_size);
  const bool owns = samples <= finder.block() &&
                    (length <= tuning.one_launch_samples || rows >= min_rows_to_own * whole.groups);
  const SharedCounters counters{static_cast<std::uint32_t>(count + 1),
                                std::bit_floor(static_cast<std::uint32_t>(std::clamp<std::int64_t>(
                                    length / count / 4, 1, std::min(copies, max_counter_copies))))};
  const auto state_offset =
      detail::round_up<std::uint32_t>(4 * counters.cells * counters.copies, alignof(typename Kernel::State));
  const SetEdges edges =
      owns && rows == axis.sets() ? edges_of(axis) : with_extremes(submission, axis, job.options.selection);
  auto* counts = reinterpret_cast<std::uint64_t*>(job.totals.data());
  if (!owns) submission.zero(counts, job.totals.size() * sizeof *counts);
  Passes passes;
  passes.size = length;
  for (std::int64_t first = 0; first < samples; first += finder.block()) {
    const std::int64_t taken = std::min(finder.block(), samples - first);
    finder.seek(first, taken);
    Grid grid = whole;
    if (owns) grid.groups = static_cast<std::uint32_t>(std::min<std::int64_t>(grid.groups, rows));
    grid.shared_bytes = static_cast<std::uint32_t>(4 * counters.cells * counters.copies + table_bytes);
    const CellSource source = finder.source({}, grid);
    submission.launch(grid, Kernel{source,
                                   owns ? passes.shares(first, taken, grid.groups, length)
                                        : passes.turns(first, taken, grid),
                                   {finder.other(0), detail::WideKeyCode<Key>::of(axis.samples.dtype())},
                                   edges,
                                   static_cast<std::uint32_t>(rows / axis.sets()),
                                   owns,
                                   counters,
                                   state_offset,
                                   counts});
  }
  return true;
}

/// Writes the indices plus `offset`, and returns the state of each set's edges.
template <class Key>
const EdgeState* locate_as(Submission& submission, const detail::SetDigitizeJob& job, std::int64_t offset) {
  const SetAxis& axis = job.axis;
  const std::int64_t sets = axis.is_shared() ? 1 : axis.sets();
  const std::int64_t pitch = SetThresholds<Key>::place(static_cast<std::uint32_t>(axis.count())) + 1;
  const FindSetThresholds<Key> found{edges_of(axis), sets,
                                     job.side,       submission.scratch<Key>(sets * pitch),
                                     pitch,          submission.scratch<EdgeState>(sets)};
  submission.zero(found.states, sets * sizeof(EdgeState));
  run_tasks(submission, found);
  const detail::FlatArray values = detail::flat(axis.samples);
  CellFinder finder(submission, {}, {}, {&values, 1});
  Passes passes;
  passes.size = values.elements.size / sets;
  for (std::int64_t first = 0; first < values.elements.size; first += finder.block()) {
    const std::int64_t count = std::min(finder.block(), values.elements.size - first);
    finder.seek(first, count);
    const Grid grid = grid_over_rows(submission, count, passes.size, LocateInSets<Key>::max_group_size);
    submission.launch(grid,
                      LocateInSets<Key>{passes.turns(first, count, grid),
                                        {finder.other(0), detail::WideKeyCode<Key>::of(axis.samples.dtype())},
                                        found,
                                        offset,
                                        job.indices.data(),
                                        size_of(job.indices.dtype())});
  }
  return found.states;
}

const EdgeState* locate(Submission& submission, const detail::SetDigitizeJob& job, std::int64_t offset) {
  return detail::with_key(job.axis.samples.dtype(),
                          [&]<class Key>(Key) { return locate_as<Key>(submission, job, offset); });
}

}  // namespace

void run_step(Submission& submission, const detail::SetDigitizeJob& job) {
  locate(submission, job, 0);
}

void run_step(Submission& submission, const detail::SetHistogramJob& job) {
  if (job.axes.size() == 1 && !job.options.weights &&
      detail::with_key(job.axes[0].samples.dtype(),
                       [&]<class Key>(Key) { return try_count_in_sets<Key>(submission, job); }))
    return;
  std::vector<ArrayView> bins;
  std::vector<detail::PlannedCoordinate> coordinates;
  std::vector<const EdgeState*> states;
  bins.reserve(job.axes.size());
  for (const SetAxis& axis : job.axes) {
    if (axis.source < EdgeSource::given)
      run_tasks(submission, WriteEvenEdges{with_extremes(submission, axis, job.options.selection)});
    const std::int64_t count = axis.count() - 1;
    if (axis.is_shared()) {
      coordinates.push_back(
          {axis.samples, count, nullptr,
           detail::GivenEdges{axis.first_edges(), LastEdge::closed, axis.source != EdgeSource::given}});
      continue;
    }
    const ArrayView& own = bins.emplace_back(submission.scratch<std::int32_t>(axis.samples.size()),
                                             axis.samples.shape(), axis.samples.device());
    states.push_back(locate(submission, {axis, detail::EdgeSide::histogram, own}, -1));
    coordinates.push_back(detail::planned_integers(own, count));
  }
  if (job.totals.size() == 0) return;
  histogram(submission, detail::totalling_job(coordinates, job.totals, job.options));
  const auto totals = detail::FillBits::failed(job.totals);
  for (const EdgeState* own : states)
    run_tasks(submission, MarkBadSets{own, nullptr, totals.count / job.axes[0].sets(), totals});
  if (std::ranges::any_of(
          job.axes, [](const SetAxis& axis) { return axis.is_shared() && axis.source != EdgeSource::range; }))
    run_tasks(submission, MarkBadSets{nullptr, submission.errors(), 1, totals});
}

}  // namespace ogive::gpu
