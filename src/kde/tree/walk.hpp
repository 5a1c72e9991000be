#pragma once

// Each query walks the tree, nearer child first, and adds lower bounds. A far node adds nothing. A narrow one
// adds its weight times f at its mean r^2: every f but the tophat is convex in r^2, so the true sum lies
// between that and the chord across the box. The gaps are charged to a budget of tolerance * max(floor, sum
// so far), which only grows, and a node that would take too much of what is left is opened. Limited by
// branches where samples are sparse, and by the leaves' exponentials where they are dense.

#include <cstdint>
#include <numbers>

#include "kde/profiles.hpp"
#include "kde/tree/build.hpp"
#include "numeric/cosine.hpp"

namespace ogive::detail {

/// A kernel as f = height * exp(-rate * depth), both of the squared distance before scaling. Depths are
/// subtracted before they are scaled, so that the nearest sample's exponent is zero however far it is.
struct Falloff {
  Kernel kernel;
  double stretch;  ///< r^2 over the squared distance
  double rate;

  static Falloff of(Kernel kernel, double scale) {
    return {kernel, scale * scale, kernel == Kernel::gaussian ? scale * scale / 2 : scale};
  }

  OGIVE_PORTABLE bool reaches(double square) const {
    return square * stretch < (is_compact(kernel) ? 1 : infinity<double>);
  }

  template <class Math>
  OGIVE_DEVICE double depth(double square) const {
    return kernel == Kernel::gaussian ? square : kernel == Kernel::exponential ? Math::sqrt(square) : 0;
  }

  /// f * exp(rate * shift), for a shift that is not above the depth.
  template <class Math>
  OGIVE_DEVICE double shifted(double square, double shift) const {
    if (!reaches(square)) return 0;
    if (!is_compact(kernel)) return Math::exp((shift - depth<Math>(square)) * rate);
    square *= stretch;
    if (kernel == Kernel::tophat) return 1;
    if (kernel == Kernel::triangular) return 1 - Math::sqrt(square);
    if (kernel == Kernel::epanechnikov) return 1 - square;
    double series = 0;
    OGIVE_UNROLL
    for (int i = 0; i < cosine_terms<double>; ++i) series = series * square + cosine_coefficient<double>(i);
    return (1 - square) * series;
  }
};

/// A query's sums, each times exp(rate * shift). For a compact kernel the shift stays at zero.
struct RunningSum {
  double shift;
  double added;
  double earlier;  ///< what the query held before the walk
  double floor;
  double spent;  ///< the most by which `added` falls short

  /// Lowers the shift to at most `depth`.
  template <class Math>
  OGIVE_DEVICE void reach(double depth, double rate) {
    if (!(depth < shift)) return;
    const double factor = Math::exp((depth - shift) * rate);
    *this = RunningSum{depth, added * factor, earlier * factor, floor * factor, spent * factor};
  }

  OGIVE_PORTABLE double spare(double tolerance) const {
    return tolerance * greater(floor, earlier + added) - spent;
  }
};

/// From e^x to 7% above it, within the normal range: the bits of a double join the powers of two by chords.
OGIVE_PORTABLE double exp_from_above(double x) {
  constexpr double bias = exponent_bias<double>;
  const double biased = clamp(x * std::numbers::log2e + bias, 1.0, 2 * bias);
  return bit_cast<double>(static_cast<std::int64_t>(biased * 0x1p52)) * (1 + 0x1p-40);
}

/// Adds to the sums of the listed queries, or for a trial counts the work of some of them.
struct WalkTree {
  /// The k-th node to be settled may take 1 / (k + this) of the spare budget, which so never runs out.
  static constexpr double first_share = 4;
  /// Covers the rounding of a mean r^2, which could hide a light sample at the near end of a box.
  static constexpr double rounding = 0x1p-48;
  /// A trial's few queries leave a GPU idle, so there it sums only one in so many samples of a leaf.
  static constexpr int trial_step = 8;
  static constexpr int nodes_between_stops = 256;

  struct Work {
    std::int64_t nodes;
    std::int64_t terms;
  };

  Tree tree;
  Falloff falloff;
  double tolerance;
  double log_floor;
  Cloud queries;
  const Entry* entries;
  std::int64_t count;
  std::int64_t step;  ///< from one entry to the next
  const std::int64_t*
      places;  ///< null, or for each query one more than the place of the sample it leaves out
  double* log_sums;
  Work* trial;  ///< if not null, it takes each query's work, and no sum changes
  const volatile std::uint32_t* stop = nullptr;  ///< null, or a word that the host sets to end the walk

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    walk<Math>(task, tree.dimensions, OneByOne<Math>{});
  }

  /// `add_leaf(*this, query, d, begin, end, excluded, sum)` adds the terms of a range of the tree's rows.
  template <class Math, class AddLeaf>
  OGIVE_DEVICE void walk(std::int64_t task, std::int64_t d, AddLeaf add_leaf) const {
    const std::int64_t number = entries[task * step].number;
    const double* query = queries.point(number);
    const std::int64_t excluded = places != nullptr ? places[number] - 1 : -1;
    RunningSum sum = start<Math>(log_sums[number]);
    Work work{0, 0};
    double share = first_share;
    // A bit for each level down to the node's, set while the other child is still to come.
    std::uint64_t pending = 0;
    int level = 0;
    for (std::int64_t node = 1;;) {
      if (work.nodes++ % nodes_between_stops == 0 && stop != nullptr && *stop != 0) return;
      if (!settle<Math>(node, level, query, d, excluded, sum, share)) {
        if (level < tree.shape.depth) {
          node = tree.child_towards(node, query);
          pending = 2 * pending + 1;
          ++level;
          continue;
        }
        const std::int64_t begin = tree.shape.begin(node, level);
        const std::int64_t end = tree.shape.begin(node + 1, level);
        add_leaf(*this, query, d, begin, end, excluded, sum);
        work.terms += end - begin;
      }
      if (pending == 0) break;
      const int up = bit_width(pending ^ (pending - 1)) - 1;
      node = (node >> up) ^ 1;
      pending = (pending >> up) ^ 1U;
      level -= up;
    }
    if (trial != nullptr) {
      trial[task] = work;
    } else if (sum.added > 0) {
      log_sums[number] = log_add<Math>(log_sums[number], Math::log(sum.added) - sum.shift * falloff.rate);
    }
  }

 private:
  template <class Math>
  struct OneByOne {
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
        sum.reach<Math>(job.falloff.depth<Math>(square), job.falloff.rate);
        sum.added += stride * job.tree.row(d)[i] * job.falloff.shifted<Math>(square, sum.shift);
      }
    }
  };

  template <class Math>
  OGIVE_DEVICE RunningSum start(double log_sum) const {
    const double level = is_compact(falloff.kernel) ? 0 : greater(log_sum, log_floor);
    if (level == -infinity<double>) return RunningSum{largest<double>, 0, 0, 0, 0};
    return RunningSum{lesser(-level / falloff.rate, largest<double>), 0, Math::exp(log_sum - level),
                      Math::exp(log_floor - level), 0};
  }

  /// Accounts for a whole node, if the budget allows.
  template <class Math>
  OGIVE_DEVICE bool settle(std::int64_t node, int level, const double* query, std::int64_t d,
                           std::int64_t excluded, RunningSum& sum, double& share) const {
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
    if (!falloff.reaches(nearest)) return true;

    const double weight = tree.nodes[node].weight;
    const double depth = falloff.depth<Math>(nearest);
    const double most = weight * exp_from_above((sum.shift - depth) * falloff.rate);
    const double spare = sum.spare(tolerance);
    if (most * share <= spare) {
      sum.spent += most;
      ++share;
      return true;
    }

    // A guess at the gap under the chord spares most nodes three exponentials.
    const double fall = (falloff.depth<Math>(farthest) - depth) * falloff.rate;
    if (most * (lesser(fall * fall / 16, 0.25) * share - tolerance) > spare) return false;
    if (!is_finite(tree.nodes[node].spread)) return false;
    if (excluded >= tree.shape.begin(node, level) && excluded < tree.shape.begin(node + 1, level))
      return false;

    RunningSum after = sum;
    after.reach<Math>(depth, falloff.rate);
    double upper = falloff.shifted<Math>(nearest, after.shift);
    double lower = falloff.shifted<Math>(farthest, after.shift);
    if (upper > lower && falloff.kernel != Kernel::tophat) {
      const double mean = clamp(mean_square(node, query, d), nearest, farthest);
      upper = lower +
              (upper - lower) * lesser(1.0, (farthest - mean + farthest * rounding) / (farthest - nearest));
      lower = falloff.shifted<Math>(mean, after.shift);
    }
    const double gap = weight * greater(upper - lower, 0.0);
    after.added += weight * lower;
    if (!(gap * share <= after.spare(tolerance))) return false;
    after.spent += gap;
    sum = after;
    share += gap > 0 ? 1 : 0;
    return true;
  }

  OGIVE_PORTABLE double mean_square(std::int64_t node, const double* query, std::int64_t d) const {
    double mean = tree.nodes[node].spread;
    for (std::int64_t j = 0; j < d; ++j) {
      const double difference = tree.low(node)[j] - query[j] + tree.centre(node)[j];
      mean += difference * difference;
    }
    return mean;
  }
};

}  // namespace ogive::detail
