// The plan of a KDE that runs in stages: whiten the points, sum by grids, a tree or directly, repeat for each
// mirror image of the queries in the bounds, and normalise. A query's sum is that of weight * f(r) over the
// samples, where f(0) and the largest weight are both 1. Sums are stored as logarithms.

#include "kde/staged_kde.hpp"

#include <cmath>

#include "core/text.hpp"
#include "kde/arguments.hpp"
#include "kde/direct/direct.hpp"
#include "kde/grid/box.hpp"
#include "kde/grid/grid_sum.hpp"
#include "kde/tree/tree_sum.hpp"
#include "kde/whitener.hpp"
#include "ogive/range.hpp"

namespace ogive::detail {
namespace {

/// Up to this r from the centre, rounding whitened samples to float32 uses half of the float32 error bound.
constexpr double max_float32_radius = 50;
/// With `log`, grids serve densities down to about this fraction of the peak. Lower ones go to the tree.
constexpr double log_grid_floor = 1e-4;
/// The fraction of the allowed error that skipped mirror images may use.
constexpr double image_share = 1e-3;
constexpr double float64_bound = 1e-12;  ///< the relative error that docs/contract.md allows
/// Two values of a log sum: one that underflows to a density of zero, and one so high that the weights
/// flagged by RelativeWeights::any_tiny cannot change a digit.
constexpr double log_underflow = -760;
constexpr double log_above_tiny = -540;

class StagedKde {
 public:
  StagedKde(const Workspace& workspace, const ArrayView& samples, const Whitener& whitener,
            const KdeOptions& options)
      : workspace_(workspace),
        options_(options),
        weights_(workspace, options.weights, samples.shape()[0]),
        whitened_(whitener.whiten(samples)),
        samples_(whitened_.view) {
    samples_.weights = weights_.values.data();
    const ArrayView faults(whitened_.faults.data(), DType::uint8, {samples_.count},
                           {.device = workspace.queue().device()});
    const auto worst = static_cast<PointFault>(
        std::get<std::uint64_t>(sample_range(workspace.queue(), faults).value_or(SampleRange{}).highest));
    if (worst > PointFault::outside) throw_data_errors(sample_not_finite);
    if (worst == PointFault::outside)
      refuse("samples", "values within the bounds", "one outside", "remove it, or widen the bounds");

    const double others = weights_.below_one + (weights_.at_one - 1);
    if (options.leave_one_out && others == 0) {
      refuse("leave_one_out", "at least two samples of positive weight", "one", "pass more samples");
    }
    // Leaving out a heavy sample shrinks the divisor, which magnifies any error in the sum.
    tolerance_ = options.log ? -std::expm1(-options.tolerance)
                             : options.tolerance * (options.leave_one_out ? others / weights_.total() : 1);
  }

  const WhitenedBuffer& whitened_samples() const { return whitened_; }

  /// Switches the direct sums to float32, if rounding the samples stays within the error bound.
  void try_float32() {
    if (tolerance_ > 0) return;
    const Scratch<float> squares = workspace_.scratch<float>(samples_.count);
    Scratch<float> points = to_float32(samples_, squares);
    const SampleRange range = sample_range(workspace_.queue(), squares.view()).value_or(SampleRange{});
    if (std::get<double>(range.highest) <= max_float32_radius * max_float32_radius)
      float32_samples_ = std::move(points);
  }

  /// Sets `log_sums` to the sums over all mirror images. `queries` is `points` after whitening.
  void sum(Whitener whitener, const ArrayView& points, const WhitenedPoints& queries,
           const Scratch<double>& log_sums) {
    const bool bounded = !options_.bounds.empty();
    const auto start = [&] {
      workspace_.run(PointStage{Fill{log_sums.data(), log_sums.size(), -infinity<double>}});
      add(queries, bounded ? tolerance_ / 2 : tolerance_, log_sums.data());
    };
    start();
    // Only the direct sum reads the original weights, in which tiny ones are not clamped.
    if (tolerance_ > 0 && options_.log && weights_.any_tiny && lowest(log_sums) < log_above_tiny) {
      tolerance_ = 0;
      start();
    }
    if (!bounded) return;

    // Skip a mirror image if its largest possible contribution is below the error allowed in the least sum.
    const double least = options_.log     ? lowest(log_sums)
                         : tolerance_ > 0 ? 0
                                          : std::max(lowest(log_sums), log_underflow);
    const double allowed = image_share * std::max(tolerance_, float64_bound);
    const std::int64_t images = whitener.find_images(std::log(weights_.total() / allowed) - least);
    for (std::int64_t image = 1; image < images; ++image)
      add(whitener.whiten(points, image).view, tolerance_ / 2 / static_cast<double>(images), log_sums.data());
  }

  void finish(const Scratch<double>& log_sums, const PointFault* faults, double log_height,
              const ArrayView& density) const {
    const ArrayView contiguous = workspace_.queue().allocate(density.dtype(), {density.size()});
    workspace_.run(PointStage{FinishDensities{
        log_sums.data(), faults, samples_, log_sums.size(), weights_.below_one, weights_.at_one, log_height,
        options_.leave_one_out, options_.log, density.dtype() == DType::float32, contiguous.data()}});
    workspace_.queue().copy(contiguous, density).wait();
  }

 private:
  double lowest(const Scratch<double>& values) const {
    return std::get<double>(sample_range(workspace_.queue(), values.view()).value_or(SampleRange{}).lowest);
  }

  /// Adds one image's sums. With a tolerance, the tree takes the queries and samples that the grids do not.
  void add(const WhitenedPoints& queries, double tolerance, double* log_sums) const {
    if (tolerance == 0) return add_directly(queries, log_sums);
    // The peak is at least the largest weight, 1, so an error of `tolerance` is always allowed in a density.
    TreeSumOptions tree{options_.kernel, tolerance, options_.log ? 0.0 : 1.0, options_.leave_one_out,
                        nullptr};
    std::optional<GridSums> grids;
    if (options_.kernel == Kernel::gaussian && samples_.dimensions <= max_grid_dimensions)
      grids = sum_on_grids(workspace_, samples_, queries, tolerance * (options_.log ? log_grid_floor : 0.5));
    if (!grids) return add_tree_sums(workspace_, samples_, queries, tree, log_sums);

    const auto taken = workspace_.scratch<std::uint8_t>(queries.count);
    const auto not_taken = workspace_.scratch<std::uint8_t>(queries.count);
    const double least = options_.log ? grids->error_bound * (1 + 2 / tolerance) : 0;
    workspace_.run(
        PointStage{TakeGridSums{samples_, queries, grids->sums.data(), grids->left_over.data(),
                                options_.leave_one_out, least, log_sums, taken.data(), not_taken.data()}});
    if (options_.log) {
      tree.wanted = not_taken.data();
      add_tree_sums(workspace_, samples_, queries, tree, log_sums);
    }
    WhitenedPoints left_over = samples_;
    left_over.weights = grids->left_over.data();
    tree.tolerance /= 3;
    tree.wanted = taken.data();
    if (left_over.weights != nullptr) add_tree_sums(workspace_, left_over, queries, tree, log_sums);
  }

  Scratch<float> to_float32(const WhitenedPoints& from, const Scratch<float>& squares) const {
    Scratch<float> points = workspace_.scratch<float>(from.count * from.dimensions);
    workspace_.run(PointStage{RoundToFloat32{from, points.data(), squares.data()}});
    return points;
  }

  void add_directly(const WhitenedPoints& queries, double* log_sums) const {
    const Queue& queue = workspace_.queue();
    const bool float32 = float32_samples_.data() != nullptr;
    const Scratch<float> float32_queries =
        float32 ? to_float32(queries, workspace_.scratch<float>(queries.count)) : Scratch<float>();
    const auto view = [&](const WhitenedPoints& from, const Scratch<float>& rounded) {
      return float32 ? ArrayView(rounded.data(), {from.count, from.dimensions}, queue.device())
                     : view_of(workspace_, from);
    };
    const ArrayView added = queue.allocate(float32 ? DType::float32 : DType::float64, {queries.count});
    KdeJob job = direct_job(view(samples_, float32_samples_), view(queries, float32_queries), added,
                            options_.kernel, 1.0L / samples_.scale);
    job.weights = options_.weights;
    job.weight_unit = weights_.largest;
    Scratch<std::int64_t> indices;
    if (options_.leave_one_out) {
      indices = workspace_.scratch<std::int64_t>(queries.count);
      workspace_.run(PointStage{FillIndices{indices.data(), queries.count}});
      job.excluded = indices.data();
    }
    backend_of(queue).kde(job, {}).wait();
    workspace_.run(PointStage{AddLogSums{points_of(added), log_sums}});
  }

  const Workspace& workspace_;
  const KdeOptions& options_;
  RelativeWeights weights_;
  WhitenedBuffer whitened_;
  WhitenedPoints samples_;
  Scratch<float> float32_samples_;
  double tolerance_;
};

bool same_view(const ArrayView& a, const ArrayView& b) {
  return a.data() == b.data() && a.dtype() == b.dtype() && a.shape() == b.shape() &&
         a.strides() == b.strides() && a.swapped() == b.swapped();
}

}  // namespace

void staged_kde(const Workspace& workspace, const ArrayView& samples, const ArrayView& queries,
                const ArrayView& density, const Bandwidth& bandwidth, const KdeOptions& options) {
  const auto wide_integers = [](DType dtype) { return size_of(dtype) == 8 && dtype != DType::float64; };
  const bool float32 = density.dtype() == DType::float32;
  const Whitener whitener(workspace, samples, bandwidth, options,
                          (float32 && options.tolerance == 0) || wide_integers(samples.dtype()) ||
                              wide_integers(queries.dtype()));
  const bool at_samples = same_view(samples, queries);
  const ArrayView device_samples = workspace.on_device(samples);
  StagedKde sums(workspace, device_samples, whitener, options);
  if (density.size() == 0) return;
  // A compact kernel is steep at the edge of its support, which would magnify float32 rounding.
  if (float32 && !is_compact(options.kernel)) sums.try_float32();

  const ArrayView device_queries = at_samples ? device_samples : workspace.on_device(queries);
  const WhitenedBuffer first = at_samples ? sums.whitened_samples() : whitener.whiten(device_queries);
  const Scratch<double> log_sums = workspace.scratch<double>(density.size());
  sums.sum(whitener, device_queries, first.view, log_sums);
  sums.finish(log_sums, first.faults.data(), whitener.log_height(), density);
}

}  // namespace ogive::detail
