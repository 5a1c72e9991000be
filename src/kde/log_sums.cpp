// The plan of an evaluation: whiten the queries, sum by grids, a tree or directly, repeat for each image of
// the queries, and normalise.

#include "kde/log_sums.hpp"

#include <cmath>

#include "core/text.hpp"
#include "kde/grid/grid_sum.hpp"
#include "kde/grid/plan.hpp"
#include "kde/whitening/periods.hpp"

namespace ogive::detail {
namespace {

/// With `log`, grids serve densities down to about this fraction of the peak. Lower ones go to the tree.
constexpr double log_grid_floor = 1e-4;
constexpr double float32_bound = 1e-5;  ///< the relative error that docs/contract.md allows
/// Two values of a log sum: one that underflows to a density of zero, and one so high that heights which have
/// been raised to the least normal number cannot change a digit.
constexpr double log_underflow = -760;
constexpr double log_above_tiny = -540;
/// Queries far from the samples may need more images than the limit, but not this many.
constexpr std::int64_t most_images = 100 * Images::limit;

/// The cost of a direct sum, as a share of that of one in float64 from differences.
double direct_share(bool like_cpu, bool float32, bool product_form) {
  return (!float32 ? 1 : like_cpu ? 0.35 : 0.2) * (product_form && (like_cpu || float32) ? 0.3 : 1);
}

/// Whether a method with a tolerance could repay even its passes over these numbers of points.
bool passes_may_pay(const Queue& queue, std::int64_t samples, std::int64_t queries, std::int64_t dimensions,
                    bool float32) {
  const Tuning& tuning = backend_of(queue).tuning;
  if (tuning.kde_method) return true;
  const bool like_cpu = queue.device() == Device{} || tuning.limits.is_cpu;
  const GridCosts& costs = like_cpu ? cpu_grid_costs : gpu_grid_costs;
  const auto d = static_cast<double>(dimensions);
  const double pair =
      costs.pair * (1 + d / 10) * direct_share(like_cpu, float32, dimensions >= least_product_dimensions);
  return pair * static_cast<double>(samples) * static_cast<double>(queries) >
         costs.call + 2 * costs.point * d * static_cast<double>(samples + queries);
}

class Summation {
 public:
  Summation(const FittedKde& fit, const ArrayView& queries, const Evaluation& evaluation, LogSums& result)
      : fit_(fit),
        workspace_(fit.workspace()),
        samples_(fit.samples()),
        queries_(queries),
        evaluation_(evaluation),
        result_(result),
        log_sums_(result.values.data()),
        request_{fit.kernel(), evaluation.leave_one_out} {
    const RelativeWeights& weights = fit.weights();
    const double others = weights.below_one + (weights.at_one - 1);
    if (evaluation.leave_one_out && others == 0)
      refuse("leave_one_out", "at least two samples of positive weight", "one", "pass more samples");
    // Leaving out a heavy sample shrinks the divisor, which magnifies any error in the sum.
    tolerance_ = evaluation.log
                     ? -std::expm1(-evaluation.tolerance)
                     : evaluation.tolerance * (evaluation.leave_one_out ? others / weights.total() : 1);
    // A density that matters beside the peak has a sample within r^2 / 2 = ln(samples), which bounds
    // float32's error.
    const double float32_error = float32_bound * (1 + std::log(static_cast<double>(samples_.count)));
    in_float32_ = evaluation.float32 ||
                  (!evaluation.log && fit.kernel() == Kernel::gaussian && tolerance_ >= 4 * float32_error);
    may_approximate_ = tolerance_ > 0 && passes_may_pay(workspace_.queue(), samples_.count,
                                                        queries.shape()[0], samples_.dimensions, in_float32_);
  }

  void run() {
    workspace_.run(PointStage{Fill{log_sums_, result_.values.size(), -infinity<double>}});
    for_each_image([&](const WhitenedPoints& image, double tolerance) {
      if (may_approximate_ && add_approximately(image, tolerance)) return;
      result_.left_to_job = evaluation_.exact_job.has_value();
      if (!result_.left_to_job) add_exactly(image);
    });
    if (result_.left_to_job || !may_approximate_ || !evaluation_.log || !fit_.has_tiny_heights()) return;
    // Only the direct sum reads the logarithms of the heights.
    const auto marks = workspace_.scratch<std::uint8_t>(result_.values.size());
    workspace_.run(PointStage{ClearLowSums{log_sums_, marks.size(), log_above_tiny, marks.data()}});
    if (Subset::of_queries(workspace_, result_.queries.view, marks.data()).count == 0) return;
    for_each_image([&](const WhitenedPoints& image, double) {
      add_direct_sums(workspace_, samples_, image, only(marks.data()), log_sums_);
    });
  }

 private:
  SumRequest only(const std::uint8_t* wanted) const {
    return {request_.kernel, request_.leave_one_out, wanted};
  }

  /// Calls `add(image, its share of the tolerance)`.
  template <class Add>
  void for_each_image(Add add) {
    const Whitener& whitener = fit_.whitener();
    add(result_.queries.view, whitener.has_images() ? tolerance_ / 2 : tolerance_);
    if (!whitener.has_images()) return;
    // Skip an image if its largest possible contribution is below the error allowed in the least sum.
    const double lowest = std::get<double>(
        sample_range(workspace_.queue(), result_.values.view()).value_or(SampleRange{}).lowest);
    const double least = evaluation_.log ? lowest : tolerance_ > 0 ? 0 : std::max(lowest, log_underflow);
    const Exact log_drop = least_log_drop(tolerance_) + std::log(fit_.total_height()) - least;
    const Images& images = result_.images.emplace(fit_.images(log_drop, most_images));
    for (std::int64_t image = 1; image < images.count(); ++image) {
      add(whitener.whiten(queries_, workspace_.upload(images.at(image)).data()).view,
          tolerance_ / 2 / static_cast<double>(images.count()));
    }
  }

  /// Returns false if the direct sum is predicted to be faster. The tree takes the queries and samples that
  /// grids do not.
  bool add_approximately(const WhitenedPoints& queries, double tolerance) const {
    const bool gaussian = request_.kernel == Kernel::gaussian && samples_.stretches == nullptr;
    const bool product_form = gaussian && samples_.dimensions >= least_product_dimensions;
    const double share = direct_share(workspace_.like_cpu(), in_float32_, product_form);
    std::optional<GridSums> grids;
    if (gaussian && samples_.dimensions <= max_grid_dimensions)
      grids = sum_on_grids(workspace_, samples_, queries,
                           tolerance * (evaluation_.log ? log_grid_floor : 0.5), share);
    if (!grids) return fit_.tree().add(queries, {request_, tolerance, evaluation_.log, share}, log_sums_);

    const auto taken = workspace_.scratch<std::uint8_t>(queries.count);
    const auto not_taken = workspace_.scratch<std::uint8_t>(queries.count);
    const double least = evaluation_.log ? grids->error_bound * (1 + 2 / tolerance) : 0;
    workspace_.run(
        PointStage{TakeGridSums{samples_, queries, grids->sums.data(), grids->left_over.data(),
                                request_.leave_one_out, least, log_sums_, taken.data(), not_taken.data()}});
    if (evaluation_.log)
      add_some(fit_.tree(), samples_, queries,
               {.sums = only(not_taken.data()), .tolerance = tolerance, .relative = true, .sparse = true});
    if (grids->left_over.data() == nullptr) return true;
    const WhitenedPoints left_over{samples_.points, samples_.count, samples_.dimensions, samples_.scale,
                                   grids->left_over.data()};
    add_some(SampleTree(workspace_, left_over), left_over, queries,
             {.sums = only(taken.data()),
              .tolerance = tolerance / 3,
              .relative = evaluation_.log,
              .sparse = true});
    return true;
  }

  void add_some(const SampleTree& tree, const WhitenedPoints& samples, const WhitenedPoints& queries,
                const TreeRequest& request) const {
    if (!tree.add(queries, request, log_sums_))
      add_direct_sums(workspace_, samples, queries, request.sums, log_sums_);
  }

  /// Sums every pair. In float32, queries that are too far out for its rounding are then summed again.
  void add_exactly(const WhitenedPoints& queries) const {
    if (!in_float32_) return add_direct_sums(workspace_, samples_, queries, request_, log_sums_);
    const RoundedSamples& samples = fit_.rounded_samples();
    RoundedPoints rounded = samples;
    if (queries.points != samples_.points) {
      rounded = {workspace_.scratch<float>(queries.count * queries.dimensions),
                 workspace_.scratch<float>(queries.count)};
      workspace_.run(PointStage{
          RoundToFloat32{queries, samples.centre.data(), rounded.points.data(), rounded.squares.data()}});
    }
    const auto added = workspace_.scratch<float>(queries.count);
    KdeJob job = fit_.float32_job(rounded.points.data(), queries.count, added.data());
    Scratch<std::int64_t> indices;
    if (request_.leave_one_out) {
      indices = workspace_.scratch<std::int64_t>(queries.count);
      workspace_.run(PointStage{FillIndices{indices.data(), queries.count}});
      job.excluded = indices.data();
    }
    backend_of(workspace_.queue()).kde(job, {}).wait();
    const auto rejected = workspace_.scratch<std::uint8_t>(queries.count);
    workspace_.run(
        PointStage{AddRoundedSums{added.data(), rounded.squares.data(), queries.count, request_.kernel,
                                  fit_.float32_radius(), log_sums_, rejected.data()}});
    // Those are many kernels from most samples, so the tree is often faster.
    if (fit_.has_tiny_heights())
      return add_direct_sums(workspace_, samples_, queries, only(rejected.data()), log_sums_);
    add_some(fit_.tree(), samples_, queries, {only(rejected.data()), float32_bound / 5, true});
  }

  const FittedKde& fit_;
  const Workspace& workspace_;
  const WhitenedPoints& samples_;
  const ArrayView& queries_;
  const Evaluation& evaluation_;
  LogSums& result_;
  double* log_sums_;
  SumRequest request_;
  double tolerance_;
  bool in_float32_;
  bool may_approximate_;
};

}  // namespace

std::optional<KdeJob> job_in_place(const ArrayView& samples, const ArrayView& queries,
                                   const ArrayView& density, const KdeOptions& options) {
  const std::int64_t d = samples.shape()[1];
  if (options.bandwidth.rule() || !is_isotropic(options.bandwidth, d) || !options.bounds.empty() ||
      has_period(options) || options.adaptive || options.factors || options.leave_one_out)
    return std::nullopt;
  const double deviation = options.bandwidth.deviations(d)[0];
  const KernelShape shape(options.kernel, d);
  KdeJob job = direct_job(samples, queries, density, options.kernel, deviation * shape.width);
  job.weights = options.weights;
  job.log = options.log;
  job.centre = is_wide_integer(samples.dtype()) || is_wide_integer(queries.dtype());
  job.log_norm = static_cast<double>(shape.log_height - static_cast<Exact>(d) * log(Exact{deviation}));
  return job;
}

bool tolerance_may_pay(const Queue& queue, const KdeJob& job, double tolerance) {
  return tolerance > 0 && passes_may_pay(queue, job.samples.shape()[0], job.queries.shape()[0],
                                         job.samples.shape()[1], !job.in_float64);
}

LogSums find_log_sums(const FittedKde& fit, const ArrayView& queries, bool at_samples,
                      const Evaluation& evaluation) {
  LogSums result{fit.workspace().scratch<double>(queries.shape()[0]),
                 at_samples ? fit.whitened_samples() : fit.whitener().whiten(queries),
                 {}};
  if (fit.whitener().has_images()) fit.images(least_log_drop(evaluation.tolerance));
  Summation summation(fit, queries, evaluation, result);
  if (queries.size() > 0) summation.run();
  return result;
}

FinishDensities finishing(const FittedKde& fit, const double* log_sums, const PointFault* faults,
                          std::int64_t count, const Evaluation& evaluation, void* densities) {
  const RelativeWeights& weights = fit.weights();
  return {log_sums,
          faults,
          count,
          weights.values.data(),
          weights.below_one,
          weights.at_one,
          fit.log_height(),
          evaluation.leave_one_out,
          evaluation.log,
          evaluation.float32,
          densities};
}

void write_densities(const FittedKde& fit, const ArrayView& queries, bool at_samples,
                     const ArrayView& density, const Evaluation& evaluation) {
  const LogSums sums = find_log_sums(fit, queries, at_samples, evaluation);
  if (density.size() == 0) return;
  const Queue& queue = fit.workspace().queue();
  if (sums.left_to_job && evaluation.exact_job)
    return backend_of(queue).kde(*evaluation.exact_job, {}).wait();
  const ArrayView contiguous = queue.allocate(density.dtype(), {density.size()});
  fit.workspace().run(PointStage{finishing(fit, sums.values.data(), sums.queries.faults.data(),
                                           density.size(), evaluation, contiguous.data())});
  queue.copy(contiguous, density).wait();
}

}  // namespace ogive::detail
