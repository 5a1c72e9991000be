// The CPU can read the edges, so it plans each set's on the host, and runs the usual kernels for that set.

#include <algorithm>
#include <array>
#include <vector>

#include "histogram/cpu/operations.hpp"
#include "kde/cpu/operations.hpp"
#include "operators/cpu/operations.hpp"

namespace ogive::cpu {
namespace {

using detail::SetAxis;

/// One set of an array whose first `dimensions` index the sets.
ArrayView of_set(const ArrayView& array, int dimensions, std::int64_t set) {
  std::int64_t offset = 0;
  for (int i = dimensions; i-- > 0; set /= array.shape()[i])
    offset += set % array.shape()[i] * array.strides()[i];
  return array.restrided({array.shape().begin() + dimensions, array.shape().end()},
                         {array.strides().begin() + dimensions, array.strides().end()}, offset);
}

void write_even_edges(const SetAxis& axis, std::int64_t set, const Selection& selection,
                      const ArrayView& samples, const Resources& resources) {
  detail::KeyRange keys;
  if (axis.source == detail::EdgeSource::automatic && samples.size() > 0) {
    const detail::FlatOrder order(samples);
    keys = key_range({order.over(samples), detail::masks_of(selection, order)}, resources);
  }
  const detail::EvenSetEdges edges(detail::EvenSetEdges::Rule::of(axis), keys);
  for (std::int64_t i = 0; i < axis.count(); ++i)
    detail::store_bits(axis.edges.data(), set * axis.count() + i, size_of(axis.edges.dtype()), edges.bits(i));
}

struct SetPlan {
  std::shared_ptr<const detail::BinPlan> plan;  ///< null if the edges are bad
  bool falling;
};

SetPlan plan_of(const SetAxis& axis, std::int64_t set, detail::EdgeSide side, bool for_digitize) {
  const detail::Elements elements = detail::in_c_order(axis.edges);
  const std::int64_t count = axis.count();
  const detail::RisingEdges edges(elements, detail::Format::of(axis.edges.dtype()), set, count, side);
  for (std::int64_t i = 0; i < count; ++i) {
    if (is_bad_edge(edges, i)) return {};
  }
  const ArrayView row = of_set(axis.edges, axis.edges.ndim() - 1, set);
  const DType dtype = axis.samples.dtype();
  if (!for_digitize) return {std::make_shared<detail::BinPlan>(Axis::from_edges(row), dtype), false};
  return {std::make_shared<detail::BinPlan>(detail::rising_edges(row, edges.falling),
                                            first_closed(side, count), dtype),
          edges.falling};
}

/// Calls `visit(set, resources)` for each set: on threads if there are enough sets, and otherwise with them
/// all.
template <class Visit>
void for_each_set(std::int64_t sets, std::int64_t work, const Resources& resources, Visit visit) {
  const int workers = resources.workers_for(work);
  if (sets < std::int64_t{4} * workers) {
    for (std::int64_t set = 0; set < sets; ++set) visit(set, resources);
    return;
  }
  parallel_for(sets, workers, [&](std::int64_t set, int) { visit(set, Resources{1, resources.tuning}); });
}

}  // namespace

void run_step(const detail::SetHistogramJob& job, const Resources& resources) {
  const SetAxis& lead = job.axes[0];
  const bool is_shared = std::ranges::all_of(job.axes, &SetAxis::is_shared);
  // Sets that share their edges are batches of one job.
  const int dimensions = is_shared ? 0 : lead.edges.ndim() - 1;
  const auto count = [&](std::int64_t set, const Resources& own) {
    HistogramOptions options{.batch_dimensions = job.options.batch_dimensions - dimensions};
    if (job.options.weights) options.weights = of_set(*job.options.weights, dimensions, set);
    if (const auto& where = job.options.selection.where)
      options.selection.where = of_set(*where, dimensions, set);
    std::vector<ArrayView> columns;
    std::vector<detail::PlannedCoordinate> coordinates;
    columns.reserve(job.axes.size());
    for (const SetAxis& axis : job.axes) {
      const ArrayView& samples = columns.emplace_back(of_set(axis.samples, dimensions, set));
      for (std::int64_t i = set;
           axis.source < detail::EdgeSource::given && i < (is_shared ? lead.sets() : set + 1); ++i)
        write_even_edges(axis, i, options.selection, samples, own);
      coordinates.push_back(
          {samples, axis.count() - 1, plan_of(axis, set, detail::EdgeSide::histogram, false).plan});
    }
    const ArrayView totals = of_set(job.totals, dimensions, set);
    if (std::ranges::any_of(coordinates, [](const auto& coordinate) { return !coordinate.plan; }))
      return run_tasks(detail::FillBits::failed(totals), own);
    if (totals.size() > 0) histogram(detail::totalling_job(coordinates, totals, options), own);
  };
  for_each_set(is_shared ? 1 : lead.sets(), 4 * lead.samples.size() + 64 * lead.edges.size(), resources,
               count);
}

void run_step(const detail::SetDigitizeJob& job, const Resources& resources) {
  const SetAxis& axis = job.axis;
  const int dimensions = axis.is_shared() ? 0 : axis.edges.ndim() - 1;
  const auto locate = [&](std::int64_t set, const Resources& own) {
    const ArrayView indices = of_set(job.indices, dimensions, set);
    const auto [plan, falling] = plan_of(axis, set, job.side, true);
    if (!plan) return run_tasks(detail::FillBits::failed(indices), own);
    const ArrayView samples = of_set(axis.samples, dimensions, set);
    std::vector<std::int64_t> wide(indices.dtype() == DType::int64 ? 0 : indices.size());
    digitize({{detail::flat(samples), plan, {}, static_cast<std::uint32_t>(axis.count() + 1), 1, true},
              falling,
              wide.empty() ? indices : ArrayView(wide)},
             own);
    std::ranges::transform(wide, reinterpret_cast<std::int32_t*>(indices.data()),
                           [](std::int64_t index) { return static_cast<std::int32_t>(index); });
  };
  for_each_set(axis.is_shared() ? 1 : axis.sets(), 12 * axis.samples.size() + 64 * axis.edges.size(),
               resources, locate);
}

}  // namespace ogive::cpu
