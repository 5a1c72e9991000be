#include "kde/direct/direct.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "kde/point_stages.hpp"
#include "kde/subset.hpp"

namespace ogive::detail {
namespace {

/// In more dimensions, the rounding of a float32 squared distance could exceed the error bound.
constexpr std::int64_t max_float32_dimensions = 1024;

/// A power of two to multiply coordinates by. It brings a large width below 1, so that a squared distance
/// overflows only where the log density does. It raises a tiny width just enough that squares do not
/// underflow, since more could overflow the coordinates.
double prescale_for(Exact width, bool in_float64) {
  const int exponent = ilogb(width);
  const int highest = in_float64 ? 1021 : 125;
  return std::ldexp(
      1.0, std::clamp(std::clamp(exponent, in_float64 ? -400 : -40, -1) - exponent, -highest, highest));
}

}  // namespace

KdeJob direct_job(const ArrayView& samples, const ArrayView& queries, const ArrayView& result, Kernel kernel,
                  Exact width) {
  const bool in_float64 = result.dtype() == DType::float64 || samples.shape()[1] > max_float32_dimensions ||
                          width < 0x1p-150 || width > 0x1p150;
  const double prescale = prescale_for(width, in_float64);
  const Exact scaled = width * prescale;
  return {.samples = samples,
          .queries = queries,
          .density = result,
          .kernel = kernel,
          .in_float64 = in_float64,
          .prescale = prescale,
          .rate = static_cast<double>(1 / Exact::ln2() / (2 * scaled * scaled))};
}

ArrayView view_of(const Workspace& workspace, const WhitenedPoints& whitened) {
  return ArrayView(whitened.points, {whitened.count, whitened.dimensions}, workspace.queue().device());
}

KdeJob whitened_job(const Workspace& workspace, const WhitenedPoints& samples, const WhitenedPoints& queries,
                    Kernel kernel, const ArrayView& log_sums) {
  const auto column = [&](const double* values) {
    return ArrayView(values, {samples.count}, workspace.queue().device());
  };
  KdeJob job = direct_job(view_of(workspace, samples), view_of(workspace, queries), log_sums, kernel,
                          Exact{1} / samples.scale);
  job.log_weights = samples.log_weights != nullptr;
  if (samples.weights != nullptr)
    job.weights = column(job.log_weights ? samples.log_weights : samples.weights);
  if (samples.stretches != nullptr) job.stretches = column(samples.stretches);
  job.weight_unit = 1;
  return job;
}

void add_direct_sums(const Workspace& workspace, const WhitenedPoints& samples, const WhitenedPoints& queries,
                     const SumRequest& request, double* log_sums) {
  const Subset wanted = Subset::of_queries(workspace, queries, request.wanted);
  if (wanted.count == 0) return;
  const Subset weighted(workspace, samples, nullptr);
  if (weighted.count == 0) return;
  const auto positions =
      request.leave_one_out ? empty_positions(workspace, samples) : Scratch<std::int64_t>();
  std::optional<Gathered> sources;
  if (request.leave_one_out || weighted.count < samples.count)
    sources.emplace(workspace, samples, weighted.list(), positions.data());
  const Scratch<Entry> list = wanted.list();
  std::optional<Gathered> targets;
  if (wanted.count < queries.count) targets.emplace(workspace, wanted.source, list, nullptr);
  Scratch<std::int64_t> excluded;
  if (request.leave_one_out) {
    excluded = workspace.scratch<std::int64_t>(list.size());
    workspace.run(PointStage{FindExcluded{list.data(), list.size(), positions.data(), excluded.data()}});
  }
  const Scratch<double> added = workspace.scratch<double>(list.size());
  KdeJob job = whitened_job(workspace, sources ? sources->view : samples, targets ? targets->view : queries,
                            request.kernel, added.view());
  job.excluded = excluded.data();
  backend_of(workspace.queue()).kde(job, {}).wait();
  workspace.run(PointStage{AddToListed{list.data(), list.size(), added.data(), log_sums}});
}

}  // namespace ogive::detail
