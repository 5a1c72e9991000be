#include "kde/distribution/regions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "numeric/exact.hpp"
#include "numeric/floats.hpp"

namespace ogive::detail {
namespace {

/// A quantile is found by one more step once its tail's mass is within this share of the wanted one, since
/// the next error is about its square.
constexpr double last_misfit = 1e-7;
/// Enough to bisect the whole range of float64.
constexpr int max_steps = 2200;
/// The draws place the shortest interval to within this mass, and a golden-section search then to within the
/// second.
constexpr double first_bracket = 0.04;
constexpr double last_bracket = 1e-5;
/// Regions are outlined by this many of the draws, and by the points between those.
constexpr std::size_t outline_draws = 2048;
constexpr int outline_bisections = 24;

/// Newton's method, within a bracket. Where a step would leave that, it bisects, or doubles its reach towards
/// an open end.
struct Root {
  double q;
  double x;
  double low;
  double high;
  double reach;
  std::size_t index;

  /// Returns whether it has converged.
  bool advance(double share, double density, double bandwidth) {
    if (share == q) return true;
    (share < q ? low : high) = x;
    // In a tail, the logarithm of the tail's mass is far nearer to a straight line than the mass itself.
    const double misfit = std::log(q < 0.5 ? q / share : (1 - share) / (1 - q));
    const double step = (q < 0.5 ? share : 1 - share) * misfit / density;
    const bool inside = x + step >= low && x + step <= high && std::isfinite(step);
    if (inside && (std::abs(misfit) <= last_misfit || x + step == x)) {
      x += step;
      return true;
    }
    const double before = x;
    if (inside && std::abs(step) < reach && x + step != low && x + step != high) {
      x += step;
      reach = 0.9 * std::abs(step);
    } else if (std::isfinite(high - low)) {
      x = std::midpoint(low, high);
      reach = high - low;
    } else {
      reach = 2 * std::max({reach, bandwidth, std::abs(x) * epsilon<double>});
      x += share < q ? reach : -reach;
    }
    return x == before || x == low || x == high;
  }
};

}  // namespace

std::vector<double> find_quantiles(const Distribution& distribution, std::span<const double> q) {
  const std::span<const double> draws = distribution.draws;
  std::vector<double> results(q.size());
  std::vector<Root> open;
  for (std::size_t i = 0; i < q.size(); ++i) {
    results[i] = q[i] == 0 ? distribution.low : distribution.high;
    const double start = draws[static_cast<std::size_t>(q[i] * static_cast<double>(draws.size() - 1))];
    if (q[i] > 0 && q[i] < 1)
      open.push_back({q[i], start, distribution.low, distribution.high, 8 * distribution.bandwidth, i});
  }
  for (int step = 0; step < max_steps && !open.empty(); ++step) {
    std::vector<double> points(open.size());
    std::ranges::transform(open, points.begin(), &Root::x);
    const std::vector<double> shares = distribution.cdf(points);
    const std::vector<double> densities = distribution.pdf(points);
    std::vector<Root> still_open;
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (!open[i].advance(shares[i], densities[i], distribution.bandwidth)) still_open.push_back(open[i]);
      results[open[i].index] = open[i].x;
    }
    open = std::move(still_open);
  }
  return results;
}

Interval shortest_interval(const Distribution& distribution, double mass) {
  const std::span<const double> draws = distribution.draws;
  const double period = distribution.periodic ? distribution.high - distribution.low : 0;
  const auto held = static_cast<std::size_t>(mass * static_cast<double>(draws.size() - 1));
  const auto width_from = [&](std::size_t i) {
    return i + held < draws.size() ? draws[i + held] - draws[i]
                                   : draws[i + held - draws.size()] + period - draws[i];
  };
  std::size_t first = 0;
  for (std::size_t i = 1; i < draws.size() - (distribution.periodic ? 0 : held); ++i)
    first = width_from(i) < width_from(first) ? i : first;

  // A candidate is known by the mass below it. With a period, that may be any number.
  Interval best;
  const auto width_at = [&](double below) {
    if (distribution.periodic) below -= std::floor(below);
    const bool wraps = distribution.periodic && below + mass > 1;
    const std::vector<double> ends = find_quantiles(
        distribution, std::vector{below, wraps ? below + mass - 1 : std::min(below + mass, 1.0)});
    const Interval found{ends[0], ends[1] + (wraps ? period : 0)};
    const Exact width = Exact{found.high} - found.low;
    if (width < Exact{best.high} - best.low) best = found;
    return width;
  };
  const double guess = distribution.cdf({draws[first]})[0];
  double low = distribution.periodic ? guess - first_bracket : std::max(guess - first_bracket, 0.0);
  double high = distribution.periodic ? guess + first_bracket : std::min(guess + first_bracket, 1 - mass);
  low = std::min(low, std::max(high - first_bracket, 0.0));
  width_at(low);
  width_at(high);
  double middle = guess > low && guess < high ? guess : std::midpoint(low, high);
  auto least = width_at(middle);
  while (high - low > last_bracket * std::min(1.0, 1 - mass)) {
    double next = std::lerp(middle, high - middle > middle - low ? high : low, 2 - std::numbers::phi);
    if (next == middle) break;
    if (const auto width = width_at(next); width < least) {
      least = width;
      std::swap(next, middle);
    }
    (next < middle ? low : high) = next;
  }
  return best;
}

std::vector<Interval> intervals_above(const Distribution& distribution, double level) {
  const std::span<const double> draws = distribution.draws;
  constexpr double margin =
      40;  // bandwidths past the draws, where the density is below any level that they give
  std::vector<double> points{std::max(distribution.low, draws.front() - margin * distribution.bandwidth)};
  const auto add = [&](double x) { points.insert(points.end(), {std::midpoint(points.back(), x), x}); };
  for (std::size_t i = 0; i < outline_draws; ++i) add(draws[i * (draws.size() - 1) / (outline_draws - 1)]);
  add(std::min(distribution.high, draws.back() + margin * distribution.bandwidth));
  const std::vector<double> densities = distribution.pdf(points);

  // Each end of a region lies between a point inside and one outside.
  std::vector<double> inside;
  std::vector<double> outside;
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (const std::size_t other : {i - 1, i + 1}) {
      const bool exists = other < points.size();
      if (densities[i] < level || (exists && densities[other] >= level)) continue;
      inside.push_back(points[i]);
      outside.push_back(points[exists ? other : i]);
    }
  }
  for (int step = 0; step < outline_bisections; ++step) {
    std::vector<double> middles(inside.size());
    std::ranges::transform(inside, outside, middles.begin(),
                           [](double a, double b) { return std::midpoint(a, b); });
    const std::vector<double> found = distribution.pdf(middles);
    for (std::size_t i = 0; i < middles.size(); ++i) (found[i] >= level ? inside : outside)[i] = middles[i];
  }
  std::vector<Interval> intervals;
  for (std::size_t i = 0; i < inside.size(); i += 2) intervals.push_back({inside[i], inside[i + 1]});
  if (distribution.periodic && intervals.size() > 1 && densities.front() >= level &&
      densities.back() >= level) {
    intervals.back().high =
        static_cast<double>(intervals.front().high) + (distribution.high - distribution.low);
    intervals.erase(intervals.begin());
  }
  return intervals;
}

}  // namespace ogive::detail
