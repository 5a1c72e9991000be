// NumPy's rules for the number of bins. Each computes a bin width from a few statistics of the samples in
// range. The operations are NumPy's, in NumPy's order: the number of bins is a ceiling, so the last bit of
// the width can change it.

#include "ogive/bin_rules.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "axis/even_edges.hpp"
#include "axis/rules/order_statistics.hpp"
#include "axis/unbounded.hpp"
#include "core/float_mode.hpp"
#include "core/text.hpp"

namespace ogive {
namespace {

using detail::Exact;
using detail::OrderStatistics;
using detail::refuse;
using detail::unbounded::difference;
using detail::unbounded::product;
using detail::unbounded::quotient;

constexpr std::array rule_names{"auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt"};

/// How many edges Stone's rule tries in one pass over the samples. Each takes about 100 bytes of scratch.
constexpr std::size_t stone_batch_edges = std::size_t{1} << 20U;

struct Limits {
  Exact lo;
  Exact hi;

  friend bool operator==(const Limits&, const Limits&) = default;
};

Limits limits_of(const SampleRange& range) {
  return {detail::exact(range.lowest), detail::exact(range.highest)};
}

Limits given_limits(const SampleRange& range) {
  const auto [lo, hi] = limits_of(range);
  if (!isfinite(lo) || !isfinite(hi)) {
    refuse("range", "finite limits", {"[", lo, ", ", hi, "]"});
  }
  if (lo > hi) refuse("range", "min no larger than max", {"[", lo, ", ", hi, "]"});
  const Exact pad = lo == hi ? 0.5 : 0;
  return {difference(lo, pad), difference(hi, -pad)};
}

/// The statistics of the samples in range that the rules use.
struct SampleSummary {
  const OrderStatistics& samples;
  DType dtype;
  Limits range;
  std::int64_t count;
  Limits extremes;
  std::vector<Exact>
      beside_quartiles{};  ///< below and above the first and the third, for the rules that use them

  double n() const { return static_cast<double>(count); }

  /// The dtype that NumPy would compute in. It has no bfloat16 or 8-bit floats.
  DType numpy_dtype() const {
    return dtype == DType::bfloat16 || detail::is_float8(dtype) ? DType::float32 : dtype;
  }
  /// numpy.ptp of the samples.
  Exact spread() const { return detail::rounded_width(numpy_dtype(), extremes.lo, extremes.hi); }
  /// The width of the range.
  Exact span() const { return range == extremes ? spread() : difference(range.hi, range.lo); }
};

Exact interquartile_range(const SampleSummary& summary) {
  const std::vector<Exact>& beside = summary.beside_quartiles;
  // Interpolate integers relative to the first, since float64 cannot hold a large integer plus a fraction.
  const Exact origin = is_floating(summary.dtype) ? 0 : beside[0];
  const auto interpolate = [&](Exact below, Exact above, std::int64_t quarters) {
    const double t = static_cast<double>(quarters % 4) / 4;
    const Exact gap = difference(above, below);
    return t < 0.5 ? difference(below - origin, product(gap, -t))
                   : difference(above - origin, product(gap, 1 - t));
  };
  const std::int64_t quarters = (summary.count - 1) % 4;
  return difference(interpolate(beside[2], beside[3], 3 * quarters),
                    interpolate(beside[0], beside[1], quarters));
}

/// Central moments. The samples are shifted by a float64 near their mean and scaled by a power of two near
/// 1 / spread, so that no power of them overflows, underflows or cancels.
class Moments {
 public:
  explicit Moments(const SampleSummary& summary)
      : summary_(summary),
        scale_(std::ldexp(1.0, -std::clamp(ilogb(summary.spread()), -max_shift, max_shift))),
        centre_(static_cast<double>((summary.extremes.lo + summary.extremes.hi) / 2)),
        offset_(mean_power(1)) {
    // Otherwise keep the midrange as the centre: a distance from the mean could overflow float64.
    if (summary.spread() <= detail::largest<double>) {
      const auto mean = static_cast<double>(centre_ + offset_ / scale_);
      offset_ -= (Exact{mean} - centre_) * scale_;
      centre_ = mean;
    }
    variance_ = std::max<Exact>(mean_power(2) - offset_ * offset_, 0);
  }

  Exact deviation() const { return sqrt(variance_) / scale_; }

  double skewness() const {
    const Exact third = mean_power(3) - offset_ * (3 * variance_ + offset_ * offset_);
    return static_cast<double>(third / (variance_ * sqrt(variance_)));
  }

 private:
  /// Keeps the scale a normal number.
  static constexpr int max_shift = detail::exponent_bias<double> - 1;

  Exact mean_power(int exponent) const {
    return Exact{summary_.samples.power_sum(exponent, centre_, scale_)} / summary_.count;
  }

  const SampleSummary& summary_;
  double scale_;
  double centre_;
  Exact offset_;  ///< from the centre to the mean, scaled
  Exact variance_ = 0;
};

Exact doane_width(const SampleSummary& summary) {
  if (summary.count <= 2) return 0;
  const Moments moments(summary);
  if (moments.deviation() == 0) return 0;
  const double n = summary.n();
  const double standard_error = std::sqrt(6 * (n - 2) / ((n + 1) * (n + 3)));
  return quotient(summary.spread(),
                  1 + std::log2(n) + std::log2(1 + std::abs(moments.skewness()) / standard_error));
}

std::int64_t stone_limit(double samples) {
  return std::max<std::int64_t>(100, static_cast<std::int64_t>(std::sqrt(samples)));
}

/// The edges that a histogram of `bins` bins would have, or none if they would not be distinct.
std::vector<Exact> trial_edges(const SampleSummary& summary, std::int64_t bins) {
  if (summary.dtype == DType::time64) {
    const Exact lo = std::max<Exact>(ceil(summary.range.lo), INT64_MIN);
    const Exact hi = std::min<Exact>(floor(summary.range.hi), INT64_MAX);
    if (hi - lo < bins) return {};
    const auto ticks = detail::even_ticks(bins, static_cast<std::int64_t>(lo), static_cast<std::int64_t>(hi));
    return {ticks.begin(), ticks.end()};
  }
  // NumPy computes in the dtype of the limits, which is the samples' own if the range is automatic.
  const DType limits = summary.range == summary.extremes ? summary.numpy_dtype() : DType::float64;
  const auto edges =
      detail::even_edges(bins, static_cast<double>(summary.range.lo), static_cast<double>(summary.range.hi),
                         {.arithmetic = limits, .result = summary.numpy_dtype()});
  if (!edges) return {};
  return {edges->values.begin(), edges->values.end()};
}

/// The cross-validation estimate of the squared error of `bins` bins. `below` counts the samples below each
/// of their edges.
Exact stone_risk(const SampleSummary& summary, std::int64_t bins, const std::int64_t* below) {
  double squares = 0;
  for (std::int64_t i = 0; i < bins; ++i) {
    const std::int64_t count = (i + 1 < bins ? below[i + 1] : summary.count) - (i > 0 ? below[i] : 0);
    const double share = static_cast<double>(count) / summary.n();
    squares += share * share;
  }
  return quotient(2 - (summary.n() + 1) * squares, quotient(summary.spread(), bins));
}

/// The fewest bins with the least risk. The search ends early where edges are no longer distinct.
std::int64_t stone_bins(const SampleSummary& summary) {
  std::int64_t limit = stone_limit(summary.n());
  std::int64_t best = 1;
  Exact least_risk = detail::infinity<double>;
  for (std::int64_t bins = 1; bins <= limit;) {
    std::vector<Exact> batch;
    std::int64_t end = bins;
    for (; end <= limit && batch.size() < stone_batch_edges; ++end) {
      const std::vector<Exact> edges = trial_edges(summary, end);
      if (edges.empty()) {
        limit = end - 1;
        break;
      }
      batch.insert(batch.end(), edges.begin(), edges.end());
    }
    const std::vector<std::int64_t> ranks = summary.samples.ranks_of(batch);
    for (const std::int64_t* below = ranks.data(); bins < end; below += ++bins) {
      const Exact risk = stone_risk(summary, bins, below);
      if (risk >= least_risk) continue;
      least_risk = risk;
      best = bins;
    }
  }
  return best;
}

/// The bin width of any rule but Stone's. It is zero if the rule's measure of spread is.
Exact width_by(BinRule rule, const SampleSummary& summary) {
  const double n = summary.n();
  switch (rule) {
    case BinRule::fd: return product(2 * interquartile_range(summary), std::pow(n, -1.0 / 3));
    case BinRule::doane: return doane_width(summary);
    case BinRule::scott:
      return product(std::pow(24 * std::sqrt(std::numbers::pi) / n, 1.0 / 3), Moments(summary).deviation());
    case BinRule::rice: return quotient(summary.spread(), 2 * std::pow(n, 1.0 / 3));
    case BinRule::sturges: return quotient(summary.spread(), std::log2(n) + 1);
    case BinRule::sqrt: return quotient(summary.spread(), std::sqrt(n));
    default:
      return std::min(std::max(width_by(BinRule::fd, summary), width_by(BinRule::sqrt, summary) / 2),
                      width_by(BinRule::sturges, summary));
  }
}

Exact bins_of_width(Exact width, const SampleSummary& summary) {
  if (width == 0) return 1;
  return ceil(quotient(summary.span(), is_floating(summary.dtype) ? width : std::max<Exact>(width, 1)));
}

/// Finds the samples beside the quartiles if the rule uses them, and the extremes if the range was given.
void find_order_statistics(BinRule rule, bool range_is_given, SampleSummary& summary) {
  std::vector<double> q;
  if (rule == BinRule::fd || rule == BinRule::automatic) q = {0.25, 0.75};
  if (range_is_given) q.insert(q.end(), {0, 1});
  if (q.empty()) return;
  summary.beside_quartiles = summary.samples.beside(q);
  if (range_is_given)
    summary.extremes = {summary.beside_quartiles.end()[-4], summary.beside_quartiles.back()};
}

std::int64_t checked(Exact bins, BinRule rule) {
  if (bins > Axis::max_bins) {
    refuse("bins", {"at most ", Axis::max_bins, " bins"},
           {"that the rule '", rule_names.at(static_cast<std::size_t>(rule)), "' asks for ", bins},
           "give a number of bins, a narrower range or another rule");
  }
  // Samples that change between the passes can give a width that is infinite or NaN.
  return bins >= 1 ? static_cast<std::int64_t>(bins) : 1;
}

}  // namespace

std::int64_t detail::stone_passes(std::int64_t samples) {
  const std::int64_t limit = stone_limit(static_cast<double>(samples));
  return ceil_div(limit * (limit + 3) / 2, static_cast<std::int64_t>(stone_batch_edges));
}

BinChoice detail::choose_bins(const RuleSamples& samples, BinRule rule,
                              const std::optional<SampleRange>& given) {
  const IeeeMode ieee;
  const auto bounds = given ? given : samples.range();
  if (!bounds) return {1};
  const Limits range = given ? given_limits(*bounds) : limits_of(*bounds);

  const OrderStatistics in_range(samples, range.lo, range.hi, !given);
  SampleSummary summary{in_range, samples.dtype(), range, in_range.count(), range};
  if (summary.count < 2) return {1};
  find_order_statistics(rule, given.has_value(), summary);
  if (summary.extremes.lo == summary.extremes.hi) return {1};

  if (rule != BinRule::stone) return {checked(bins_of_width(width_by(rule, summary), summary), rule)};
  const std::int64_t best = stone_bins(summary);
  return {checked(bins_of_width(quotient(summary.spread(), best), summary), rule),
          best == stone_limit(summary.n())};
}

}  // namespace ogive
