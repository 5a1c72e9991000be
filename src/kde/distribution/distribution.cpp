#include "kde/distribution/distribution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kde/distribution/stages.hpp"
#include "kde/log_sums.hpp"

namespace ogive::detail {
namespace {

Scratch<double> zeros(const Workspace& workspace, std::int64_t count) {
  Scratch<double> values = workspace.scratch<double>(count);
  workspace.clear(values.data(), count * sizeof(double));
  return values;
}

/// Adds the sums of the stage `make(pairs, first query)` to `totals`, for a slice of the queries at a time.
template <class Make>
void add_pair_sums(const Workspace& workspace, PairSums pairs, double* totals, Make make) {
  // The samples are cut into chunks until there are enough tasks to fill the device.
  const std::int64_t wanted_tasks =
      workspace.like_cpu() ? 1024 : 1024 * std::int64_t{workspace.tuning().limits.compute_units};
  constexpr std::int64_t least_chunk = 512;
  constexpr std::int64_t terms_beside_coordinates = 32;
  constexpr std::int64_t most_sums = std::int64_t{1} << 24;

  const WhitenedPoints queries = pairs.queries;
  const auto [n, d] = std::pair(pairs.samples.count, pairs.samples.dimensions);
  const std::int64_t slice = std::clamp<std::int64_t>(
      workspace.terms_per_stage() / n / (2 * d + terms_beside_coordinates), 1, 1 + most_sums / d);
  for (std::int64_t first = 0; first < queries.count; first += slice) {
    pairs.queries.points = queries.point(first);
    pairs.queries.count = std::min(slice, queries.count - first);
    const std::int64_t chunks = ceil_div(std::min(wanted_tasks, most_sums / d), pairs.queries.count);
    pairs.chunks = {n, round_up(ceil_div(n, chunks), least_chunk)};
    const auto sums = workspace.scratch<double>(pairs.tasks() * d);
    pairs.sums = sums.data();
    workspace.run(DistributionStage{make(pairs, first)});
    workspace.run(DistributionStage{AddChunks{pairs, totals + first * d}});
  }
}

/// The sums of SumShares over all images, and the queries' faults.
std::pair<Scratch<double>, Scratch<PointFault>> sum_shares(const FittedKde& fit, const ArrayView& queries,
                                                           bool from_origin) {
  const Workspace& workspace = fit.workspace();
  WhitenedPoints samples = fit.samples();
  samples.weights = fit.weights().values.data();  // a kernel's mass does not change with its factor
  std::pair result(zeros(workspace, queries.size()), Scratch<PointFault>());
  const Images images = fit.images(least_log_drop(0));
  for (std::int64_t image = 0; image < images.count(); ++image) {
    std::vector<AxisMap> maps = images.at(image);
    if (from_origin) maps[0].origin = {0, 0};
    const WhitenedBuffer whitened = fit.whitener().whiten(queries, workspace.upload(maps).data(), false);
    if (image == 0) result.second = whitened.faults;
    add_pair_sums(workspace, {samples, whitened.view, fit.kernel()}, result.first.data(),
                  [&](const PairSums& pairs, std::int64_t) {
                    return SumShares{pairs, std::copysign(1.0, maps[0].scale)};
                  });
  }
  return result;
}

}  // namespace

Scratch<double> find_gradients(const FittedKde& fit, const ArrayView& queries, bool log) {
  const Workspace& workspace = fit.workspace();
  const Whitener& whitener = fit.whitener();
  const Evaluation exact_logs{.float32 = false, .log = true};
  const LogSums sums = find_log_sums(fit, queries, false, exact_logs);
  Scratch<double> gradients = zeros(workspace, queries.size());
  for (std::int64_t image = 0; image < (sums.images ? sums.images->count() : 1); ++image) {
    const Scratch<AxisMap> maps =
        sums.images && image > 0 ? workspace.upload(sums.images->at(image)) : Scratch<AxisMap>();
    const WhitenedBuffer whitened = image > 0 ? whitener.whiten(queries, maps.data()) : sums.queries;
    const Scratch<double> by_whitened = zeros(workspace, queries.size());
    add_pair_sums(workspace, {fit.samples(), whitened.view, fit.kernel()}, by_whitened.data(),
                  [&](const PairSums& pairs, std::int64_t first) {
                    return SumGradients{pairs, sums.values.data() + first};
                  });
    workspace.run(
        DistributionStage{AddUnwhitened{whitener.whitening(queries, maps.data(), by_whitened.data()),
                                        whitener.scale() * whitener.scale(), gradients.data()}});
  }
  double* log_densities = sums.values.data();
  const std::int64_t m = queries.shape()[0];
  workspace.run(
      PointStage{finishing(fit, log_densities, sums.queries.faults.data(), m, exact_logs, log_densities)});
  workspace.run(
      DistributionStage{FinishGradients{log_densities, m, queries.shape()[1], log, gradients.data()}});
  return gradients;
}

Scratch<double> find_shares(const FittedKde& fit, const ArrayView& queries) {
  const Workspace& workspace = fit.workspace();
  const AxisExtent& axis = fit.whitener().axes()[0];
  const auto [low, high] = axis.ends;
  const bool periodic = axis.map.period > 0;
  double sum_at_low = 0;
  if (isfinite(low)) {
    // A period's start could wrap to its end, so it is given as a distance from the origin.
    const Scratch<double> start =
        workspace.upload(std::vector{periodic ? -axis.map.period / 2 : static_cast<double>(low)});
    sum_at_low =
        workspace.download(sum_shares(fit, as_points("bounds", start.view()), periodic).first.data(), 1)[0];
  }
  const auto [shares, faults] = sum_shares(fit, queries, false);
  workspace.run(DistributionStage{FinishShares{points_of(queries), faults.data(), to_double_double(low),
                                               to_double_double(high), periodic, axis.map.origin.high,
                                               sum_at_low, fit.weights().total(), shares.data()}});
  return shares;
}

Scratch<double> cumulative_weights(const FittedKde& fit) {
  const Scratch<double>& weights = fit.weights().values;
  if (weights.data() == nullptr) return {};
  std::vector<double> sums = fit.workspace().download(weights.data(), weights.size());
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  return fit.workspace().upload(sums);
}

Scratch<double> draw_points(const FittedKde& fit, const ArrayView& samples, const Bandwidth& bandwidth,
                            const double* cumulative, std::uint64_t seed, std::int64_t count) {
  const Workspace& workspace = fit.workspace();
  const std::int64_t d = samples.shape()[1];
  std::vector<double> factor = bandwidth.diagonal() ? bandwidth.deviations(d) : bandwidth.factor(d);
  const auto width = static_cast<double>(KernelShape(fit.kernel(), d).width);
  for (double& element : factor) element *= width;
  std::vector<AxisFold> folds;
  for (const AxisExtent& axis : fit.whitener().axes())
    folds.push_back(
        {static_cast<double>(axis.ends.low), static_cast<double>(axis.ends.high), axis.map.period > 0});
  const Scratch<double> device_factor = workspace.upload(factor);
  const Scratch<AxisFold> device_folds = workspace.upload(folds);
  Scratch<double> points = workspace.scratch<double>(count * d);
  constexpr std::int64_t terms_per_coordinate = 128;
  const std::int64_t slice =
      1 + workspace.terms_per_stage() / (std::ssize(factor) + terms_per_coordinate * d);
  for (std::int64_t first = 0; first < count; first += slice) {
    workspace.run(
        DistributionStage{DrawPoints{points_of(samples), cumulative, fit.samples().stretches, fit.kernel(),
                                     device_factor.data(), bandwidth.diagonal(), device_folds.data(), seed,
                                     first, std::min(slice, count - first), points.data()}});
  }
  return points;
}

void deliver(const Workspace& workspace, const Scratch<double>& values, const ArrayView& result) {
  if (result.dtype() == DType::float64) return workspace.queue().copy(values.view(), result).wait();
  const auto narrow = workspace.scratch<float>(values.size());
  workspace.run(DistributionStage{Narrow{values.data(), values.size(), narrow.data()}});
  workspace.queue().copy(narrow.view(), result).wait();
}

}  // namespace ogive::detail
