// Sums are of weight * f(r), with the largest weight and f(0) both 1, and are kept as logarithms. Each mirror
// image of the queries adds to them, and the last stage scales them to densities.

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

/// Whitened samples within this r of the centre can be rounded to float32 for half of its error bound.
constexpr double max_float32_radius = 50;
/// Grids serve log densities down to about this share of the peak, and lower ones are summed one by one.
constexpr double log_grid_depth = 1e-4;
/// The images that are left out may give this share of the error that is allowed.
constexpr double image_share = 1e-3;
constexpr double float64_bound = 1e-12;
/// Logarithms of a sum: one that is zero as a density, and one so high that no tiny weight changes a digit.
constexpr double underflow = -760;
constexpr double above_tiny_weights = -540;

class Estimate {
 public:
  Estimate(const Workspace& workspace, const ArrayView& samples, const Frame& frame,
           const KdeOptions& options)
      : workspace_(workspace),
        options_(options),
        weights_(workspace, options.weights, samples.shape()[0]),
        whitened_(frame.whiten(samples)),
        samples_(whitened_.cloud) {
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
    // Leaving out a heavy sample magnifies an error in the rest.
    tolerance_ = options.log ? -std::expm1(-options.tolerance)
                             : options.tolerance * (options.leave_one_out ? others / weights_.total() : 1);
  }

  const Whitened& whitened_samples() const { return whitened_; }

  /// Takes the direct sums in float32, if rounding the samples keeps to its bound.
  void try_float32() {
    if (tolerance_ > 0) return;
    const Scratch<float> squares = workspace_.scratch<float>(samples_.count);
    Scratch<float> points = narrowed(samples_, squares);
    const SampleRange range = sample_range(workspace_.queue(), squares.view()).value_or(SampleRange{});
    if (std::get<double>(range.highest) <= max_float32_radius * max_float32_radius)
      narrow_ = std::move(points);
  }

  /// Sets the sums at `queries`, which are `points` whitened, over all their images.
  void sum(Frame frame, const ArrayView& points, const Cloud& queries, const Scratch<double>& log_sums) {
    const bool bounded = !options_.bounds.empty();
    const auto start = [&] {
      workspace_.run(PointStage{Fill{log_sums.data(), log_sums.size(), -infinity<double>}});
      add(queries, bounded ? tolerance_ / 2 : tolerance_, log_sums.data());
    };
    start();
    // Only the direct sum knows the true size of a tiny weight.
    if (tolerance_ > 0 && options_.log && weights_.any_tiny && lowest(log_sums) < above_tiny_weights) {
      tolerance_ = 0;
      start();
    }
    if (!bounded) return;

    // An image is needed while all the weight in it could matter beside the least sum that must be right.
    const double least = options_.log     ? lowest(log_sums)
                         : tolerance_ > 0 ? 0
                                          : std::max(lowest(log_sums), underflow);
    const double allowed = image_share * std::max(tolerance_, float64_bound);
    const std::int64_t images = frame.find_images(std::log(weights_.total() / allowed) - least);
    for (std::int64_t image = 1; image < images; ++image)
      add(frame.whiten(points, image).cloud, tolerance_ / 2 / static_cast<double>(images), log_sums.data());
  }

  void finish(const Scratch<double>& log_sums, const PointFault* faults, double log_height,
              const ArrayView& density) const {
    const ArrayView plain = workspace_.queue().allocate(density.dtype(), {density.size()});
    workspace_.run(PointStage{FinishDensities{
        log_sums.data(), faults, samples_, log_sums.size(), weights_.below_one, weights_.at_one, log_height,
        options_.leave_one_out, options_.log, density.dtype() == DType::float32, plain.data()}});
    workspace_.queue().copy(plain, density).wait();
  }

 private:
  double lowest(const Scratch<double>& values) const {
    return std::get<double>(sample_range(workspace_.queue(), values.view()).value_or(SampleRange{}).lowest);
  }

  void add(const Cloud& queries, double tolerance, double* log_sums) const {
    if (tolerance == 0) return add_directly(queries, log_sums);
    // In no case is the peak below the largest weight.
    NearbyOptions nearby{options_.kernel, tolerance, options_.log ? 0.0 : 1.0, options_.leave_one_out,
                         nullptr};
    std::optional<GridSums> grids;
    if (options_.kernel == Kernel::gaussian && samples_.dimensions <= max_grid_dimensions)
      grids = sum_on_grids(workspace_, samples_, queries, tolerance * (options_.log ? log_grid_depth : 0.5));
    if (!grids) return add_nearby(workspace_, samples_, queries, nearby, log_sums);

    const auto taken = workspace_.scratch<std::uint8_t>(queries.count);
    const auto not_taken = workspace_.scratch<std::uint8_t>(queries.count);
    const double least = options_.log ? grids->error_bound * (1 + 2 / tolerance) : 0;
    workspace_.run(
        PointStage{TakeGridSums{samples_, queries, grids->sums.data(), grids->left_over.data(),
                                options_.leave_one_out, least, log_sums, taken.data(), not_taken.data()}});
    if (options_.log) {
      nearby.wanted = not_taken.data();
      add_nearby(workspace_, samples_, queries, nearby, log_sums);
    }
    Cloud left_over = samples_;
    left_over.weights = grids->left_over.data();
    nearby.tolerance /= 3;
    nearby.wanted = taken.data();
    if (left_over.weights != nullptr) add_nearby(workspace_, left_over, queries, nearby, log_sums);
  }

  Scratch<float> narrowed(const Cloud& cloud, const Scratch<float>& squares) const {
    Scratch<float> points = workspace_.scratch<float>(cloud.count * cloud.dimensions);
    workspace_.run(PointStage{NarrowPoints{cloud, points.data(), squares.data()}});
    return points;
  }

  void add_directly(const Cloud& queries, double* log_sums) const {
    const Queue& queue = workspace_.queue();
    const bool narrow = narrow_.data() != nullptr;
    const Scratch<float> narrow_queries =
        narrow ? narrowed(queries, workspace_.scratch<float>(queries.count)) : Scratch<float>();
    const auto view = [&](const Cloud& cloud, const Scratch<float>& rounded) {
      return narrow ? ArrayView(rounded.data(), {cloud.count, cloud.dimensions}, queue.device())
                    : view_of(workspace_, cloud);
    };
    const ArrayView added = queue.allocate(narrow ? DType::float32 : DType::float64, {queries.count});
    KdeJob job = direct_job(view(samples_, narrow_), view(queries, narrow_queries), added, options_.kernel,
                            1.0L / samples_.scale);
    job.weights = options_.weights;
    job.weight_unit = weights_.largest;
    Scratch<std::int64_t> numbers;
    if (options_.leave_one_out) {
      numbers = workspace_.scratch<std::int64_t>(queries.count);
      workspace_.run(PointStage{NumberPoints{numbers.data(), queries.count}});
      job.excluded = numbers.data();
    }
    backend_of(queue).kde(job, {}).wait();
    workspace_.run(PointStage{AddLogSums{points_of(added), log_sums}});
  }

  const Workspace& workspace_;
  const KdeOptions& options_;
  RelativeWeights weights_;
  Whitened whitened_;
  Cloud samples_;
  Scratch<float> narrow_;
  double tolerance_;
};

bool same_view(const ArrayView& a, const ArrayView& b) {
  return a.data() == b.data() && a.dtype() == b.dtype() && a.shape() == b.shape() &&
         a.strides() == b.strides() && a.swapped() == b.swapped();
}

}  // namespace

void estimate(const Workspace& workspace, const ArrayView& samples, const ArrayView& queries,
              const ArrayView& density, const Bandwidth& bandwidth, const KdeOptions& options) {
  const auto wide_integers = [](DType dtype) { return size_of(dtype) == 8 && dtype != DType::float64; };
  const bool narrow = density.dtype() == DType::float32;
  const Frame frame(
      workspace, samples, bandwidth, options,
      (narrow && options.tolerance == 0) || wide_integers(samples.dtype()) || wide_integers(queries.dtype()));
  const bool at_samples = same_view(samples, queries);
  const ArrayView near_samples = workspace.on_device(samples);
  Estimate sums(workspace, near_samples, frame, options);
  if (density.size() == 0) return;
  // A compact kernel is steep at its rim, where it would magnify that rounding.
  if (narrow && !is_compact(options.kernel)) sums.try_float32();

  const ArrayView near_queries = at_samples ? near_samples : workspace.on_device(queries);
  const Whitened first = at_samples ? sums.whitened_samples() : frame.whiten(near_queries);
  const Scratch<double> log_sums = workspace.scratch<double>(density.size());
  sums.sum(frame, near_queries, first.cloud, log_sums);
  sums.finish(log_sums, first.faults.data(), frame.log_height(), density);
}

}  // namespace ogive::detail
