// Small random problems, each made from its own seed. Every back end is held to the same oracle, and so to
// every other. OGIVE_PROBLEMS says how many, and OGIVE_FIRST_SEED where to start.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

#include "support/backends.hpp"
#include "support/densities.hpp"
#include "support/dice.hpp"
#include "support/differences.hpp"
#include "support/totals.hpp"

namespace ogive::test {
namespace {

using enum DType;

OGIVE_CONFORMANCE_SUITE(Differential);

Axis any_axis(Dice& dice, std::int64_t most_bins) {
  const std::int64_t bins = dice.size(1, most_bins);
  const LastEdge last = dice.one_of({LastEdge::closed, LastEdge::open});
  const double lo =
      dice.one_of({0.0, dice.real(-100, 100), -dice.magnitude(-40, 62), dice.magnitude(-40, 62)});
  const double hi = lo + std::max(std::abs(lo), 1.0) * dice.magnitude(-20, 12);
  switch (dice.between(0, 4)) {
    case 0: return Axis::even(bins, lo, hi, last);
    case 1: return Axis::even(bins, -3, static_cast<double>(bins * dice.between(1, 3) - 3), last);
    case 2: return Axis::log(bins, dice.magnitude(-60, 0), dice.magnitude(1, 60), last);
    default: return Axis::from_edges(Placed(cpu_queue(), dice.edges(bins + 1, lo, hi)).view(), last);
  }
}

/// Their sums are of any size, but fit 64 bits if they are integers.
Column any_weights(Dice& dice, std::int64_t size) {
  std::vector<DType> dtypes = weight_dtypes();
  std::erase_if(dtypes, [](DType dtype) { return dtype >= complex64; });
  Column weights{dice.one_in(2) ? dice.one_of({float32, float64}) : dice.one_of(dtypes)};
  const bool floating = is_floating(weights.dtype);
  if (floating && dice.one_in(4)) return random_bits(weights.dtype, size, dice.random);
  const double orders = floating ? dice.one_of({1, 14, 120, 1020}) : dice.one_of({3, 48});
  while (weights.size() < size) {
    const double sign = dice.one_of({-1, 0, 1, 1, 1});
    weights.add(sign * dice.magnitude(floating ? -orders : 0, orders));
  }
  return weights;
}

/// Gives a problem with samples any of the other inputs.
void add_options(Problem& problem, Dice& dice) {
  const std::int64_t size = problem.samples[0].size();
  if (dice.one_in(2)) problem.weights = any_weights(dice, size);
  if (dice.one_in(4)) problem.where = random_bits(boolean, size, dice.random);
  if (dice.one_in(6)) problem.nulls = random_bits(boolean, size, dice.random);
  if (dice.one_in(8)) problem.total_type = float64;
  problem.squared = problem.weights && dice.one_in(6);
  problem.flow = dice.one_in(3);
}

testing::AssertionResult accumulates(const Queue& queue, const Problem& problem, const Layout& layout,
                                     Dice& dice) {
  Column expected = expected_totals(problem);
  const Column start = random_uniform(expected.dtype, expected.size(), -1000, 1000, dice.random);
  for (std::int64_t i = 0; i < start.size(); ++i) {
    expected.bits[i] = expected.bits[i] == 0 && start.value(i) != 0
                           ? start.bits[i]
                           : exact_sum({start.value(i), expected.value(i)}, start.dtype).bits[0];
  }
  return same(run(queue, problem, layout, start, true), expected) << " (accumulated)";
}

testing::AssertionResult try_histogram(const Queue& queue, Dice& dice) {
  Problem problem{.samples = {}, .axes = {}, .shape = dice.shape()};
  const auto rank = std::ssize(problem.shape);
  if (dice.one_in(2)) problem.batch_dimensions = static_cast<int>(dice.between(0, rank - 1));
  const int axes = dice.one_of({1, 1, 1, 2, 2, 3});
  std::int64_t most_bins = axes == 1 ? 300 : 60 / (axes * axes);
  if (problem.batch_dimensions > 0) {
    most_bins = std::max<std::int64_t>(most_bins / 5, 2);
  } else if (axes < 3 && dice.one_in(10)) {
    most_bins = axes == 1 ? 40000 : 200;
  }
  std::int64_t size = 1;
  for (const std::int64_t length : problem.shape) size *= length;
  const DType usual = dice.one_of(histogram_dtypes());
  for (int d = 0; d < axes; ++d) {
    problem.axes.push_back(any_axis(dice, most_bins));
    const DType dtype = dice.one_of({usual, usual, float32, float64});
    problem.samples.push_back(dice.samples(dtype, size, edges_of(problem.axes[d])));
  }
  if (!dice.one_in(3)) add_options(problem, dice);

  Layout layout{dice.placement(), dice.placement(), dice.placement()};
  if (dice.one_in(2)) {
    for (int d = 0; d < rank; ++d) layout.order.insert(layout.order.begin() + dice.between(0, d), d);
  }
  // With every limb of float64 weights for many cells, the scratch would take too long to fill and check.
  layout.prepared = dice.one_in(4) && most_bins <= 300 && axes < 3 &&
                    !(layout.samples.on_host || layout.others.on_host || layout.totals.on_host);
  return dice.one_in(5) ? accumulates(queue, problem, layout, dice) : totals_match(queue, problem, layout);
}

/// Fills Histograms with random runs of the samples, on the device or the CPU, and adds them in a random
/// order.
testing::AssertionResult try_cuts_and_merges(const Queue& queue, Dice& dice) {
  const Axis axis = any_axis(dice, dice.one_in(10) ? 40000 : dice.one_of({8, 100}));
  const std::int64_t size = dice.size(1, 6000);
  const Column weights = any_weights(dice, size);
  Problem problem{{dice.samples(dice.one_of(histogram_dtypes()), size, edges_of(axis))}, {axis}, weights};
  problem.flow = true;
  if (is_floating(weights.dtype)) problem.total_type = float64;
  std::vector<Histogram> parts;
  for (std::int64_t first = 0, count = 0; first < size; first += count) {
    count = dice.between(1, size - first);
    if (parts.empty() || dice.one_in(2))
      parts.emplace_back(problem.axes, dice.one_of({queue, queue, cpu_queue()}));
    Histogram& part = parts[dice.between(0, std::ssize(parts) - 1)];
    const auto run_of = [&](const Column& column) {
      return Placed(part.queue(), column, dice.placement()).view().rows(first, count);
    };
    part.fill(run_of(problem.samples[0]), {.weights = run_of(weights)}).wait();
  }
  std::ranges::shuffle(parts, dice.random);
  Histogram total(problem.axes, queue);
  for (const Histogram& part : parts) total += part;

  const Placed values(queue, poison(total.dtype(), axis.bins() + flow_cells));
  total.copy_values(values.view(), Flow::all).wait();
  if (testing::AssertionResult result = same(values.read(), expected_totals(problem)); !result) return result;
  problem.squared = true;
  const Placed variances(queue, poison(float64, axis.bins() + flow_cells));
  total.copy_variances(variances.view(), Flow::all).wait();
  return same(variances.read(), expected_totals(problem)) << " (variances)";
}

testing::AssertionResult try_bincount(const Queue& queue, Dice& dice) {
  const std::int64_t length = dice.size(1, 5000);
  const Axis axis = Axis::even(length, 0, static_cast<double>(length), LastEdge::open);
  const DType dtype = dice.one_of(bincount_dtypes());
  Problem problem{{dice.samples(dtype, dice.size(0, 3000), edges_of(axis))}, {axis}};
  HistogramOptions options;
  if (dice.one_in(2)) {
    problem.weights = any_weights(dice, problem.samples[0].size());
    options.weights = Placed(queue, *problem.weights, dice.placement()).view();
  }
  const Column expected = expected_totals(problem);
  const Placed totals(queue, poison(expected.dtype, length), dice.placement());
  bincount(queue, Placed(queue, problem.samples[0], dice.placement()).view(), length, totals.view(), options)
      .wait();
  return same(totals.read(), expected) << " (bincount of " << name(dtype) << ")";
}

testing::AssertionResult try_digitize(const Queue& queue, Dice& dice) {
  Column edges = dice.edges(dice.size(1, 40), -100, 300);
  std::vector<long double> values(edges.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = edges.value(i);
  const DType dtype = dice.one_of(histogram_dtypes());
  const Column x = dice.samples(dtype, dice.size(0, 500), values);
  if (dice.one_in(3)) std::ranges::reverse(edges.bits);
  const bool right = dice.one_in(2);
  return indices_match(queue, x, edges, right, dice.placement());
}

testing::AssertionResult try_adjacent_difference(const Queue& queue, Dice& dice) {
  using enum BinaryOp;
  const BinaryOp op = dice.one_of({subtract, subtract, add, multiply, minimum, maximum, bitwise_xor});
  const DType dtype = dice.one_of(adjacent_difference_dtypes(op));
  const Column x = dice.samples(dtype, dice.size(0, 2000), {-100, 0, 1, 100});
  const Placement input = dice.placement();
  return all_four_match(queue, x, op, input, dice.placement());
}

testing::AssertionResult try_diff(const Queue& queue, Dice& dice) {
  std::vector<DType> dtypes = diff_dtypes();
  std::erase_if(dtypes, [](DType dtype) { return dtype >= complex64; });
  const Shape shape = dice.shape();
  return matches(queue, {.dtype = dice.one_of(dtypes),
                         .shape = shape,
                         .axis = static_cast<int>(dice.between(0, std::ssize(shape) - 1)),
                         .n = dice.one_of({1, 1, 2, 3, 7}),
                         .prepended = dice.one_of({0, 0, 1, 3}),
                         .appended = dice.one_of({0, 0, 1, 2}),
                         .input = dice.placement(),
                         .output = dice.placement(),
                         .seed = dice.random()});
}

testing::AssertionResult try_kde(const Queue& queue, Dice& dice) {
  const DType dtype = dice.one_in(4) ? dice.one_of(kde_dtypes()) : dice.one_of({float32, float64});
  const int d = dice.one_of({1, 1, 2, 2, 3, 4, 5, 17});
  const std::int64_t n = dice.size(1, 400);
  const std::int64_t m = dice.size(1, 50);
  const double width = dtype == float32 || dtype == float64 ? dice.magnitude(-30, 30) : 20;
  const double lo = width * dice.one_of({-0.5, 0.0, 100.0});
  const double reach = dice.one_of({1, 1, 3, 50});
  KdeProblem problem{.samples = random_uniform(dtype, n * d, lo, lo + width, dice.random),
                     .queries = random_uniform(dice.one_of({dtype, dtype, float64}), m * d, lo,
                                               lo + reach * width, dice.random),
                     .d = d,
                     .bandwidth = width * dice.magnitude(-7, 2),
                     .placement = dice.placement(),
                     .tolerance = dice.one_in(4) ? dice.magnitude(-30, -7) : 0};
  if (dice.one_in(3)) {
    problem.weights = column_of(dice.one_of({float32, float64}), {1});
    const double orders = dice.one_of({2, 100});
    while (problem.weights->size() < n)
      problem.weights->add(dice.one_in(8) ? 0 : dice.magnitude(-orders, orders));
    std::ranges::shuffle(problem.weights->bits, dice.random);
  }
  return within_bound(queue, problem);
}

/// Forces strategies, and shrinks limits so that small problems are cut up as large ones are.
detail::Tuning any_tuning(detail::Tuning tuning, Dice& dice) {
  using enum detail::Counters;
  using enum detail::KdeMethod;
  if (!dice.one_in(3)) tuning.counters = dice.one_of({privatised, packed, global, partitioned});
  if (!dice.one_in(3)) tuning.kde_method = dice.one_of({direct, tree, grids});
  if (dice.one_in(2)) tuning.limits.shared_bytes = std::min(tuning.limits.shared_bytes, 16384U);
  if (dice.one_in(2)) tuning.thread_grain = 256;
  if (dice.one_in(4)) tuning.partition_bytes = 3000;
  if (dice.one_in(8)) tuning.samples_per_flush = 501;
  if (dice.one_in(8)) tuning.counter_bytes = 40000;
  if (dice.one_in(2)) tuning.large_fill_samples = 1;
  if (dice.one_in(4)) tuning.block_bytes = 4000;
  tuning.grid_bytes = 1U << 20U;  // larger grids would take most of the run
  return tuning;
}

testing::AssertionResult try_seed(const Queue& queue, const detail::Tuning& tuning, std::uint64_t seed) try {
  Dice dice{Random(seed)};
  detail::backend_of(queue).tuning = any_tuning(tuning, dice);
  return dice.one_of({try_histogram, try_histogram, try_histogram, try_histogram, try_histogram,
                      try_cuts_and_merges, try_bincount, try_digitize, try_adjacent_difference, try_diff,
                      try_kde})(queue, dice);
} catch (const std::exception& error) {
  return testing::AssertionFailure() << "threw " << error.what();
}

std::uint64_t from_environment(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing sets any
  return text != nullptr ? std::stoull(text) : otherwise;
}

TEST_P(Differential, RandomProblemsAgreeWithTheOracle) {
  const std::uint64_t first = from_environment("OGIVE_FIRST_SEED", 0);
  const std::uint64_t end = first + from_environment("OGIVE_PROBLEMS", 300);
  const detail::Tuning usual = tuning();
  for (std::uint64_t seed = first; seed < end; ++seed) {
    SCOPED_TRACE("OGIVE_FIRST_SEED=" + std::to_string(seed) + " OGIVE_PROBLEMS=1");
    EXPECT_TRUE(try_seed(queue(), usual, seed));
  }
}

}  // namespace
}  // namespace ogive::test
