#include "ogive/kde/density.hpp"

#include <algorithm>
#include <cmath>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "kde/density_state.hpp"
#include "kde/distribution/distribution.hpp"
#include "kde/distribution/regions.hpp"
#include "kde/grid_points.hpp"
#include "kde/log_sums.hpp"
#include "quantile/search_pass.hpp"

namespace ogive {

using detail::DensityState;
using detail::refuse;

namespace {

/// Levels and intervals start from this many random points, or in many dimensions from fewer, to bound their
/// memory.
constexpr std::int64_t most_draws = std::int64_t{1} << 17;
constexpr std::int64_t most_drawn_coordinates = std::int64_t{1} << 25;
constexpr double level_tolerance = 1e-3;

ArrayView copy_to(const Queue& queue, const ArrayView& array) {
  ArrayView copy = queue.allocate(array.dtype(), array.shape());
  queue.copy(array, copy).wait();
  return copy;
}

/// The values of a column on the host.
std::vector<double> as_doubles(const ArrayView& column) {
  const detail::Points points = detail::points_of(column);
  std::vector<double> values(points.count);
  for (std::int64_t i = 0; i < points.count; ++i) values[i] = points.read<double>(i, 0);
  return values;
}

/// Checks the arguments of an evaluation with `width` results for each query, and returns the queries as (m,
/// d).
ArrayView checked_queries(const DensityState& state, const ArrayView& queries, const ArrayView& result,
                          std::int64_t width, const Events& after) {
  const DType dtype = kde_result_dtype(state.samples.dtype(), queries.dtype());
  ArrayView points = detail::check_queries(state.samples, queries);
  detail::check_result(state.workspace.queue(), {"queries", queries}, {"result", result}, dtype,
                       points.shape()[0] * width);
  if (!after.empty()) detail::join_events(state.workspace.queue(), after, {}).wait();
  return points;
}

void evaluate(const DensityState& state, const ArrayView& queries, const ArrayView& result, bool log,
              double tolerance, const Events& after) {
  const detail::IeeeMode ieee;
  const ArrayView points = checked_queries(state, queries, result, 1, after);
  const Queue& queue = state.workspace.queue();
  auto job = detail::job_in_place(state.samples, points, result, state.options);
  if (job) job->log = log;
  if (job && !detail::tolerance_may_pay(queue, *job, tolerance))
    return detail::backend_of(queue).kde(*job, {}).wait();
  detail::write_densities(state.fit(queries.dtype(), tolerance), state.workspace.on_device(points), false,
                          result, {result.dtype() == DType::float32, log, false, tolerance, job});
}

void check_one_dimension(const DensityState& state, std::string_view function) {
  if (const std::int64_t d = state.samples.shape()[1]; d != 1)
    refuse("samples", {"one dimension for ", function}, d, "fit one column for its marginal distribution");
}

void check_mass(std::string_view name, double mass) {
  if (!(mass > 0 && mass < 1)) refuse(name, "a share of the mass above 0 and below 1, such as 0.95", mass);
}

std::int64_t draw_count(const DensityState& state) {
  return std::clamp<std::int64_t>(most_drawn_coordinates / state.samples.shape()[1], 1024, most_draws);
}

/// The ends of the support in one dimension.
std::pair<double, double> support_of(const DensityState& state, const detail::FittedKde& fit) {
  const detail::AxisExtent& axis = fit.whitener().axes()[0];
  detail::ExactInterval reached{-detail::infinity<double>, detail::infinity<double>};
  if (detail::is_compact(fit.kernel()) && axis.map.period == 0) {
    const auto on_host = [&](const std::optional<ArrayView>& column) {
      if (!column) return std::vector<double>(state.samples.size(), 1);
      const ArrayView copy = cpu_queue().allocate(column->dtype(), column->shape());
      state.workspace.queue().copy(*column, copy).wait();
      return as_doubles(copy);
    };
    const std::vector<double> samples = on_host(state.samples);
    const std::vector<double> weights = on_host(state.options.weights);
    const std::vector<double> factors = on_host(state.options.factors);
    std::swap(reached.low, reached.high);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (weights[i] == 0) continue;
      const detail::Exact radius = axis.radius * factors[i];
      reached = {std::min(reached.low, samples[i] - radius), std::max(reached.high, samples[i] + radius)};
    }
  }
  return {static_cast<double>(std::max(reached.low, axis.ends.low)),
          static_cast<double>(std::min(reached.high, axis.ends.high))};
}

detail::Distribution distribution_of(const Density& density, const DensityState& state) {
  const detail::FittedKde& fit = state.fit(DType::float64, 0);
  const std::vector<double>& draws = state.draws.get([&] {
    std::vector<double> points(draw_count(state));
    density.sample(0, points);
    std::ranges::sort(points);
    return points;
  });
  const auto on_host = [exact = density.with_tolerance(0)](auto function) {
    return [exact, function](const std::vector<double>& points) {
      std::vector<double> values(points.size());
      (exact.*function)(points, values, {});
      return values;
    };
  };
  const auto [low, high] = support_of(state, fit);
  return {on_host(&Density::pdf),
          on_host(&Density::cdf),
          draws,
          low,
          high,
          state.options.bandwidth.deviations(1)[0] * fit.least_factor(),
          fit.whitener().axes()[0].map.period > 0};
}

}  // namespace

DensityState::DensityState(const Queue& queue, const ArrayView& points, const KdeOptions& given)
    : workspace(queue, given.after), samples(copy_to(queue, points)), options(given) {
  if (options.weights) options.weights = copy_to(queue, *options.weights);
  if (options.factors) options.factors = copy_to(queue, *options.factors);
  options = resolved(workspace, samples, std::move(options));
  fit(samples.dtype(), options.tolerance);
}

const detail::FittedKde& DensityState::fit(DType queries, double tolerance) const {
  const auto needs = WhiteningNeeds::of(options.bandwidth, samples.dtype(), queries, tolerance);
  return fits.at((needs.compensated ? 2 : 0) + (needs.centred ? 1 : 0)).get([&] {
    return FittedKde(workspace, samples, options, needs);
  });
}

Density::Density(const Queue& queue, const ArrayView& samples, const KdeOptions& options)
    : tolerance_(options.tolerance) {
  const detail::IeeeMode ieee;
  const ArrayView points = detail::check_samples(queue, samples, options.weights);
  if (options.log) refuse("log", "false for a Density", "true", "logpdf gives the logarithm");
  if (options.leave_one_out) refuse("leave_one_out", "false for a Density", "true", "kde scores the samples");
  detail::check_options(queue, points, options);
  state_ = std::make_shared<const DensityState>(queue, points, options);
}

const Queue& Density::queue() const {
  return state_->workspace.queue();
}

const ArrayView& Density::samples() const {
  return state_->samples;
}

KdeOptions Density::options() const {
  KdeOptions options = state_->options;
  options.tolerance = tolerance_;
  return options;
}

Density Density::with_tolerance(double tolerance) const {
  detail::check_tolerance(tolerance);
  Density other = *this;
  other.tolerance_ = tolerance;
  return other;
}

void Density::pdf(const ArrayView& queries, const ArrayView& result, const Events& after) const {
  evaluate(*state_, queries, result, false, tolerance_, after);
}

void Density::logpdf(const ArrayView& queries, const ArrayView& result, const Events& after) const {
  evaluate(*state_, queries, result, true, tolerance_, after);
}

void Density::grid(const std::vector<GridAxis>& axes, const ArrayView& result, bool log) const {
  const detail::IeeeMode ieee;
  const DType dtype = kde_result_dtype(samples().dtype(), samples().dtype());
  detail::check_result(queue(), {}, {"result", result}, dtype, detail::check_grid_axes(axes, samples()));
  detail::write_densities(state_->fit(dtype, tolerance_), detail::grid_points(state_->workspace, axes), false,
                          result, {dtype == DType::float32, log, false, tolerance_});
}

void Density::gradient(const ArrayView& queries, const ArrayView& result, bool log,
                       const Events& after) const {
  const detail::IeeeMode ieee;
  const detail::Workspace& workspace = state_->workspace;
  const ArrayView points = checked_queries(*state_, queries, result, samples().shape()[1], after);
  detail::deliver(workspace,
                  detail::find_gradients(state_->fit(queries.dtype(), 0), workspace.on_device(points), log),
                  result);
}

void Density::sample(std::uint64_t seed, const ArrayView& result) const {
  const detail::IeeeMode ieee;
  const std::int64_t d = samples().shape()[1];
  if (result.size() % d != 0) refuse("result", {"a multiple of ", d, " elements"}, result.size());
  detail::check_result(queue(), {}, {"result", result},
                       result.dtype() == DType::float32 ? DType::float32 : DType::float64, result.size());
  const detail::FittedKde& fit = state_->fit(samples().dtype(), state_->options.tolerance);
  const auto& cumulative = state_->cumulative_weights.get([&] { return detail::cumulative_weights(fit); });
  detail::deliver(state_->workspace,
                  detail::draw_points(fit, samples(), state_->options.bandwidth, cumulative.data(), seed,
                                      result.size() / d),
                  result);
}

std::vector<double> Density::levels(std::span<const double> masses, bool log) const {
  const detail::IeeeMode ieee;
  for (const double mass : masses) check_mass("masses", mass);
  // Hyndman (1996): the level is a quantile of the density at points drawn from it.
  const std::vector<double>& sorted = state_->log_densities.get([&] {
    const DType dtype = kde_result_dtype(samples().dtype(), samples().dtype());
    // In float32 the draws would fall back on their samples, where those are far from zero.
    const ArrayView points = queue().allocate(DType::float64, {draw_count(*state_), samples().shape()[1]});
    const ArrayView scores = cpu_queue().allocate(dtype, {points.shape()[0]});
    sample(0, points);
    const double tolerance = std::max(level_tolerance, state_->options.tolerance);
    detail::write_densities(state_->fit(dtype, tolerance), points, false, scores,
                            {dtype == DType::float32, true, false, tolerance});
    std::vector<double> values = as_doubles(scores);
    std::ranges::sort(values);
    return values;
  });
  std::vector<double> found;
  for (const double mass : masses) {
    const double level = sorted[std::llround((1 - mass) * static_cast<double>(sorted.size() - 1))];
    found.push_back(log ? level : std::exp(level));
  }
  return found;
}

void Density::cdf(const ArrayView& queries, const ArrayView& result, const Events& after) const {
  const detail::IeeeMode ieee;
  check_one_dimension(*state_, "a cumulative distribution");
  const detail::Workspace& workspace = state_->workspace;
  const ArrayView points = checked_queries(*state_, queries, result, 1, after);
  detail::deliver(workspace,
                  detail::find_shares(state_->fit(queries.dtype(), 0), workspace.on_device(points)), result);
}

std::vector<double> Density::quantiles(std::span<const double> q) const {
  const detail::IeeeMode ieee;
  check_one_dimension(*state_, "quantiles");
  detail::check_quantiles(q);
  return detail::find_quantiles(distribution_of(*this, *state_), q);
}

Interval Density::hdi(double mass) const {
  const detail::IeeeMode ieee;
  check_one_dimension(*state_, "an interval");
  check_mass("mass", mass);
  return detail::shortest_interval(distribution_of(*this, *state_), mass);
}

std::vector<Interval> Density::highest_density_region(double mass) const {
  const detail::IeeeMode ieee;
  check_one_dimension(*state_, "intervals");
  check_mass("mass", mass);
  // A level may be that of a plateau, and above it by its own error.
  return detail::intervals_above(distribution_of(*this, *state_),
                                 levels({&mass, 1})[0] * (1 - level_tolerance));
}

}  // namespace ogive
