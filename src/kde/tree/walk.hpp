#pragma once

// The walk of the tree by one query, which keeps a relative error however low its sum is. It goes depth
// first, nearer child first, and sums lower bounds. A far node adds nothing. A narrow node adds its weight
// times f at its mean r^2: every f but the tophat is convex in r^2, so the true sum lies between that
// (Jensen's inequality) and the chord across the box. Each error is charged to a budget of tolerance *
// max(floor, sum so far), which only grows. A node that would use too much is opened. Limited by branches in
// sparse data, and by the leaves' exponentials in dense data.

#include <cstdint>
#include <numbers>

#include "kde/profiles.hpp"
#include "kde/tree/build.hpp"

namespace ogive::detail {

/// A kernel as f = height * exp(-rate * exponent), where both are functions of the unscaled squared distance.
/// Exponents are subtracted before scaling, so the nearest sample's term is exact however far away it is.
struct Profile {
  Kernel kernel;
  double stretch;  ///< r^2 divided by the squared distance
  double rate;

  static Profile of(Kernel kernel, double scale) {
    return {kernel, scale * scale, kernel == Kernel::gaussian ? scale * scale / 2 : scale};
  }

  OGIVE_PORTABLE bool reaches(double square) const {
    return square * stretch < (is_compact(kernel) ? 1 : infinity<double>);
  }

  template <class Math>
  OGIVE_DEVICE double exponent(double square) const {
    return kernel == Kernel::gaussian ? square : kernel == Kernel::exponential ? Math::sqrt(square) : 0;
  }

  /// f * exp(rate * shift), for a shift that is at most the exponent.
  template <class Math>
  OGIVE_DEVICE double shifted(double square, double shift) const {
    if (!reaches(square)) return 0;
    if (!is_compact(kernel)) return Math::exp((shift - exponent<Math>(square)) * rate);
    return compact_height(ScalarOps<Math, double>{}, kernel, square * stretch);
  }
};

/// A query's sums, each times exp(rate * shift) to avoid underflow. A compact kernel's shift stays zero.
struct RunningSum {
  double shift;
  double added;
  double earlier;  ///< the query's sum before the walk
  double floor;
  double spent;  ///< a bound on the error in `added`

  /// Lowers the shift to at most `exponent`, and rescales the sums.
  template <class Math>
  OGIVE_DEVICE void lower_shift(double exponent, double rate) {
    if (!(exponent < shift)) return;
    const double factor = Math::exp((exponent - shift) * rate);
    *this = RunningSum{exponent, added * factor, earlier * factor, floor * factor, spent * factor};
  }

  OGIVE_PORTABLE double budget_left(double tolerance) const {
    return tolerance * greater(floor, earlier + added) - spent;
  }
};

/// A fast upper bound on e^x, at most 7% too high in the normal range, by Schraudolph's bit trick.
OGIVE_PORTABLE double exp_upper_bound(double x) {
  constexpr double bias = exponent_bias<double>;
  const double biased = clamp(x * std::numbers::log2e + bias, 1.0, 2 * bias);
  return bit_cast<double>(static_cast<std::int64_t>(biased * 0x1p52)) * (1 + 0x1p-40);
}

/// What a trial walk would do.
struct Work {
  std::int64_t nodes;
  std::int64_t terms;
};

/// Adds to the sums of the listed queries. A trial only counts the work for some of them.
struct WalkTree {
  /// The k-th approximated node may use 1 / (k + this) of the remaining budget, so the budget never runs out.
  static constexpr double first_divisor = 4;
  /// Covers the rounding of a mean r^2, which could hide a light sample at the near end of a box.
  static constexpr double rounding = 0x1p-48;
  /// A trial's few queries leave a GPU mostly idle, so there it sums only one in this many samples of a leaf.
  static constexpr int trial_step = 8;

  /// Where one query's walk has got to.
  struct Place {
    RunningSum sum;
    double divisor = first_divisor;
    Work work{0, 0};
    std::int64_t node = 1;
    int level = 0;
    /// Instead of a stack: one bit for each level down to the node's, set while the sibling is unvisited.
    std::uint64_t pending = 0;
  };

  Tree tree;
  Profile profile;
  double tolerance;
  double log_floor;
  WhitenedPoints queries;
  const Entry* entries;
  std::int64_t count;
  std::int64_t step;              ///< task t takes entry t * step
  const std::int64_t* positions;  ///< null, or GatherPoints::positions for leave-one-out
  double* log_sums;
  Work* trial;  ///< if not null, receives each query's work, and no sum changes

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }

  template <class Math>
  OGIVE_DEVICE Place start(std::int64_t task) const {
    return {first_sum<Math>(log_sums[entries[task * step].index])};
  }

  /// Walks on for about `allowance` nodes and terms. Returns whether the walk has ended.
  template <class Math>
  OGIVE_DEVICE bool resume(std::int64_t task, Place& at, std::int64_t allowance) const {
    return resume<Math>(task, at, allowance, tree.dimensions, ScalarAddLeaf<Math>{});
  }

  /// `add_leaf(*this, query, d, begin, end, excluded, sum)` adds the terms of a range of the tree's rows.
  template <class Math, class AddLeaf>
  OGIVE_DEVICE bool resume(std::int64_t task, Place& at, std::int64_t allowance, std::int64_t d,
                           AddLeaf add_leaf) const {
    const std::int64_t index = entries[task * step].index;
    const double* query = queries.point(index);
    const std::int64_t excluded = positions != nullptr ? positions[index] - 1 : -1;
    for (const std::int64_t before = at.work.nodes + at.work.terms;;) {
      if (at.work.nodes + at.work.terms - before >= allowance) return false;
      ++at.work.nodes;
      if (!approximate<Math>(at.node, at.level, query, d, excluded, at.sum, at.divisor)) {
        if (at.level < tree.shape.depth) {
          at.node = tree.child_towards(at.node, query);
          at.pending = 2 * at.pending + 1;
          ++at.level;
          continue;
        }
        const std::int64_t begin = tree.shape.begin(at.node, at.level);
        const std::int64_t end = tree.shape.begin(at.node + 1, at.level);
        add_leaf(*this, query, d, begin, end, excluded, at.sum);
        at.work.terms += end - begin;
      }
      if (at.pending == 0) break;
      const int up = bit_width(at.pending ^ (at.pending - 1)) - 1;
      at.node = (at.node >> up) ^ 1;
      at.pending = (at.pending >> up) ^ 1U;
      at.level -= up;
    }
    if (trial != nullptr) {
      trial[task] = at.work;
    } else if (at.sum.added > 0) {
      log_sums[index] = log_add<Math>(log_sums[index], Math::log(at.sum.added) - at.sum.shift * profile.rate);
    }
    return true;
  }

 private:
  template <class Math>
  struct ScalarAddLeaf {
    OGIVE_DEVICE void operator()(const WalkTree& job, const double* query, std::int64_t d, std::int64_t begin,
                                 std::int64_t end, std::int64_t excluded, RunningSum& sum) const {
      const int stride = job.trial != nullptr ? trial_step : 1;
      for (std::int64_t i = begin; i < end; i += stride) {
        if (i == excluded) continue;
        double square = 0;
        for (std::int64_t j = 0; j < d; ++j) {
          const double difference = job.tree.row(j)[i] - query[j];
          square = Math::fma(difference, difference, square);
        }
        sum.lower_shift<Math>(job.profile.exponent<Math>(square), job.profile.rate);
        sum.added += stride * job.tree.row(d)[i] * job.profile.shifted<Math>(square, sum.shift);
      }
    }
  };

  template <class Math>
  OGIVE_DEVICE RunningSum first_sum(double log_sum) const {
    const double level = is_compact(profile.kernel) ? 0 : greater(log_sum, log_floor);
    if (level == -infinity<double>) return RunningSum{largest<double>, 0, 0, 0, 0};
    return RunningSum{lesser(-level / profile.rate, largest<double>), 0, Math::exp(log_sum - level),
                      Math::exp(log_floor - level), 0};
  }

  /// Skips or approximates a whole node if the budget allows. Returns false if the node must be opened.
  template <class Math>
  OGIVE_DEVICE bool approximate(std::int64_t node, int level, const double* query, std::int64_t d,
                                std::int64_t excluded, RunningSum& sum, double& divisor) const {
    const double* low = tree.low(node);
    const double* high = tree.high(node);
    double nearest = 0;
    double farthest = 0;
    for (std::int64_t j = 0; j < d; ++j) {
      const double gap = clamp(query[j], low[j], high[j]) - query[j];
      const double span = greater(query[j] - low[j], high[j] - query[j]);
      nearest = Math::fma(gap, gap, nearest);
      farthest = Math::fma(span, span, farthest);
    }
    if (!profile.reaches(nearest)) return true;

    const double weight = tree.nodes[node].weight;
    const double exponent = profile.exponent<Math>(nearest);
    const double most = weight * exp_upper_bound((sum.shift - exponent) * profile.rate);
    const double budget = sum.budget_left(tolerance);
    if (most * divisor <= budget) {
      sum.spent += most;
      ++divisor;
      return true;
    }

    // A cheap estimate of the gap under the chord rejects most nodes without three exponentials.
    const double fall = (profile.exponent<Math>(farthest) - exponent) * profile.rate;
    if (most * (lesser(fall * fall / 16, 0.25) * divisor - tolerance) > budget) return false;
    if (!is_finite(tree.nodes[node].variance)) return false;
    if (excluded >= tree.shape.begin(node, level) && excluded < tree.shape.begin(node + 1, level))
      return false;

    RunningSum after = sum;
    after.lower_shift<Math>(exponent, profile.rate);
    double upper = profile.shifted<Math>(nearest, after.shift);
    double lower = profile.shifted<Math>(farthest, after.shift);
    if (upper > lower && profile.kernel != Kernel::tophat) {
      const double mean = clamp(mean_square(node, query, d), nearest, farthest);
      upper = lower +
              (upper - lower) * lesser(1.0, (farthest - mean + farthest * rounding) / (farthest - nearest));
      lower = profile.shifted<Math>(mean, after.shift);
    }
    const double gap = weight * greater(upper - lower, 0.0);
    after.added += weight * lower;
    if (!(gap * divisor <= after.budget_left(tolerance))) return false;
    after.spent += gap;
    sum = after;
    divisor += gap > 0 ? 1 : 0;
    return true;
  }

  OGIVE_PORTABLE double mean_square(std::int64_t node, const double* query, std::int64_t d) const {
    double mean = tree.nodes[node].variance;
    for (std::int64_t j = 0; j < d; ++j) {
      const double difference = tree.low(node)[j] - query[j] + tree.centre(node)[j];
      mean += difference * difference;
    }
    return mean;
  }
};

}  // namespace ogive::detail
