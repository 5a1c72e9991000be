// Input that changes during a call may give any numbers or an error, but no crash, no hang and no access
// outside the arrays. Each test rewrites its inputs in two ways: before each pass that the call asks of its
// back end, which is repeatable, and from another thread, which also reaches inside a pass. Stray reads show
// best under AddressSanitizer or compute-sanitizer.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <numeric>
#include <thread>

#include "ogive/kde_statistics.hpp"
#include "support/arrays.hpp"
#include "support/backends.hpp"
#include "support/page_trap.hpp"

namespace ogive::test {
namespace {

using detail::Counters;
using detail::KdeMethod;
using enum DType;

OGIVE_CONFORMANCE_SUITE(ChangingInput);

/// An array on a device, and the versions of its contents. The first is valid, and is there at the start.
class Input {
 public:
  Input(const Queue& queue, const std::vector<Column>& versions) : array(queue, versions[0]) {
    for (const Column& version : versions) versions_.emplace_back(queue, version);
  }

  const ArrayView& view() const { return array.view(); }
  void restore(const Queue& queue) const { queue.copy(versions_[0].view(), view()).wait(); }
  /// Half the time it is the valid version, so that calls get past their checks.
  void rewrite(const Queue& queue, Random& random) const {
    const std::size_t version = random() % 2 == 0 ? 0 : random() % versions_.size();
    queue.copy(versions_[version].view(), view()).wait();
  }

  Placed array;

 private:
  std::vector<Placed> versions_;
};

/// Numbers from 0 to 1. For floats, the other versions are far smaller, far larger, zero, infinite, NaN or
/// any bits at all.
Input numbers(const Queue& queue, DType dtype, std::int64_t size, Random& random) {
  const bool floats = is_floating(dtype);
  const Column usual = random_uniform(dtype, size, 0, floats ? 1 : 100, random);
  std::vector<Column> versions{usual, random_bits(dtype, size, random)};
  const long double huge = dtype == float64 ? 1e300L : 1e35L;
  for (const long double factor : {0.0L, 1 / huge, huge, 1.0L * INFINITY, 1.0L * NAN}) {
    if (!floats && factor != 0) continue;
    Column& scaled = versions.emplace_back(Column{dtype});
    for (std::int64_t i = 0; i < size; ++i) scaled.add(usual.value(i) * factor);
  }
  return {queue, versions};
}

Input flags(const Queue& queue, std::int64_t size, Random& random) {
  Column some{boolean};
  for (std::int64_t i = 0; i < size; ++i) some.add(random() % 2);
  const auto all = [&](std::uint64_t byte) { return Column{boolean, std::vector(size, byte)}; };
  return {queue, {some, all(0), all(1), all(0xFF)}};
}

/// Passes all work on to a queue, and calls `before` ahead of each pass over the data.
class HookedBackend final : public detail::Backend {
 public:
  HookedBackend(const Queue& queue, std::function<void()> before)
      : real_(detail::backend_of(queue)), before_(std::move(before)) {
    tuning = real_.tuning;
  }

  Device device() const override { return real_.device(); }
  std::shared_ptr<void> allocate(std::size_t bytes) override { return real_.allocate(bytes); }
  Event join_events(const Events& steps, const detail::Owners& owners) override {
    return real_.join_events(steps, owners);
  }
  Event copy(const ArrayView& from, const ArrayView& to, const Events& after) override {
    return next().copy(from, to, after);
  }
  Event histogram(const detail::HistogramJob& job, const Events& after) override {
    return next().histogram(job, after);
  }
  detail::ScratchLayout prepare(const detail::HistogramJob& job) override { return real_.prepare(job); }
  void run_prepared(const detail::HistogramJob& job, std::span<std::byte> scratch) override {
    next().run_prepared(job, scratch);
  }
  detail::KeyRange key_range(const detail::RangeJob& job, const Events& after) override {
    return next().key_range(job, after);
  }
  Event digitize(const detail::DigitizeJob& job, const Events& after) override {
    return next().digitize(job, after);
  }
  Event add_cells(const detail::AddCellsJob& job, const Events& after) override {
    return next().add_cells(job, after);
  }
  Event round_cells(const detail::RoundJob& job, const Events& after) override {
    return next().round_cells(job, after);
  }
  Event find_extremes(const detail::ExtremesJob& job, const Events& after) override {
    return next().find_extremes(job, after);
  }
  Event evaluate(const detail::StatisticJob& job, const Events& after) override {
    return next().evaluate(job, after);
  }
  Event pass_over_keys(const detail::KeyPassJob& job, const Events& after) override {
    return next().pass_over_keys(job, after);
  }
  Event select_keys(const detail::SelectJob& job, const Events& after) override {
    return next().select_keys(job, after);
  }
  Event row_quantiles(const detail::RowQuantilesJob& job, const Events& after) override {
    return next().row_quantiles(job, after);
  }
  Event kde(const detail::KdeJob& job, const Events& after) override { return next().kde(job, after); }
  Event adjacent_difference(const detail::DifferenceJob& job, const Events& after) override {
    return next().adjacent_difference(job, after);
  }
  Event subtract(const detail::SubtractJob& job, const Events& after) override {
    return next().subtract(job, after);
  }
  void run(const detail::PointStage& stage) override { next().run(stage); }
  void run(const detail::MomentStage& stage) override { next().run(stage); }
  void run(const detail::GridStage& stage) override { next().run(stage); }
  void run(const detail::TreeStage& stage) override { next().run(stage); }
  void run(const detail::DistributionStage& stage) override { next().run(stage); }
  void run(const detail::OperatorStage& stage) override { next().run(stage); }
  detail::ScratchLayout prepare(const detail::KdeSequence& sequence) override {
    return real_.prepare(sequence);
  }
  void run_prepared(const detail::KdeSequence& sequence, std::span<std::byte> scratch) override {
    next().run_prepared(sequence, scratch);
  }

 private:
  Backend& next() {
    before_();
    return real_;
  }

  Backend& real_;
  std::function<void()> before_;
};

/// Makes `call` so many times under each way of rewriting. No byte around `output` may change, and on the
/// valid inputs the call must afterwards give what it gave before.
void expect_no_harm(const Queue& queue, const std::vector<const Input*>& inputs, const Placed& output,
                    int rounds, const std::function<void(const Queue&)>& call) {
  call(queue);
  const Column expected = output.read();
  const auto repeat = [&](const Queue& on) {
    for (int round = 0; round < rounds; ++round) error_of([&] { call(on); });
  };
  Random random(1);
  const Queue writer = open_queue(queue.device());
  const auto rewrite = [&] { inputs[random() % inputs.size()]->rewrite(writer, random); };

  repeat(Queue(std::make_shared<HookedBackend>(queue, rewrite)));
  {
    const std::jthread other([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) rewrite();
    });
    repeat(queue);
  }
  for (const Input* input : inputs) input->restore(queue);
  call(queue);
  EXPECT_TRUE(same(output.read(), expected));
}

TEST_P(ChangingInput, WeightsStayInsideTheRowsThatWereChosenForThem) {
  struct Case {
    std::int64_t bins;
    std::size_t counter_bytes;
  };
  Random random(1);
  const std::size_t plenty = tuning().counter_bytes;
  for (const DType dtype : {float64, float32, int64}) {
    const Placed x(queue(), random_uniform(float32, 5003, 0, 1, random));
    const Input weights = numbers(queue(), dtype, 5003, random);
    // Few bins have every row. With many, or with little scratch, a first pass chooses the rows.
    for (const auto [bins, counter_bytes] : {Case{10, plenty}, {5000, plenty}, {300, 4096}}) {
      tuning().counter_bytes = counter_bytes;
      const Axis axis = Axis::even(bins, 0, 1);
      const Placed sums(queue(), poison(dtype, bins));
      expect_no_harm(queue(), {&weights}, sums, dtype == float64 ? 30 : 6, [&](const Queue& on) {
        histogram(on, x.view(), axis, sums.view(), {.weights = weights.view()}).wait();
      });
    }
  }
}

TEST_P(ChangingInput, StatisticsAndQuantilesStayInsideTheirScratch) {
  Random random(9);
  tuning().segment_keys = 100;
  tuning().narrowing_counters = 256;
  for (const DType dtype : {float64, float32}) {
    const Input x = numbers(queue(), float32, 3001, random);
    const Input values = numbers(queue(), dtype, 3001, random);
    const Placed results(queue(), poison(float64, 3));
    expect_no_harm(queue(), {&values}, results, 10, [&](const Queue& on) {
      quantile(on, values.view(), {0.1, 0.5, 0.9}, results.view()).wait();
    });
    for (const Statistic statistic : {Statistic::variance, Statistic::median}) {
      expect_no_harm(queue(), {&x, &values}, results, 10, [&](const Queue& on) {
        summarize(on, {{x.view(), Axis::even(3, 0, 1)}}, values.view(), {{statistic, results.view()}}).wait();
      });
    }
  }
}

/// 512 weights on the host that are rewritten at a chosen moment inside a pass: a move from one half of them
/// to the other.
class TrappedWeights {
 public:
  static constexpr std::int64_t size = 512;

  /// All are 1 until that many moves have been made, and `later` from then on.
  TrappedWeights(int moves, double later) : moves_left(moves) {
    std::fill_n(data(), size, 1.0);
    trap_.arm([this, later] {
      if (moves_left-- == 0) std::fill_n(data(), size, later);
    });
  }

  double* data() const { return reinterpret_cast<double*>(trap_.boundary()) - size / 2; }

  mutable std::atomic<int> moves_left;

 private:
  PageTrap trap_;
};

TEST_P(ChangingInput, AWeightRewrittenBetweenTwoReadsSpoilsOnlyItsOwnBin) {
  if (!on_cpu()) GTEST_SKIP() << "only the CPU reads host weights more than once where they lie";
  std::vector<double> x(TrappedWeights::size);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = i % 2 == 0 ? 0.25 : 0.75;
  for (const std::int64_t bins : {10, 100, 5000}) {
    for (const double later : {0x1p32, 1e300, 1e-300, 0.0, 1.0 * INFINITY, 1.0 * NAN}) {
      for (int moves = 0, left = -1; left < 0; ++moves) {
        std::vector<double> sums(bins);
        const TrappedWeights weights(moves, later);
        histogram(cpu_queue(1), x, Axis::even(bins, 0, 1), sums,
                  {.weights = ArrayView(weights.data(), {TrappedWeights::size})});
        EXPECT_GE(std::ranges::count(sums, 0), bins - 2);
        left = weights.moves_left;
        ASSERT_LT(left, moves) << "no read was trapped";
      }
    }
  }
}

TEST_P(ChangingInput, NoSampleIsCountedTwiceUnderAnyStrategy) {
  constexpr std::int64_t size = 3001;
  Random random(2);
  const Input mask = flags(queue(), size, random);
  for (const DType dtype : {float32, float64, int16}) {
    const Input x = numbers(queue(), dtype, size, random);
    for (const Counters counters :
         {Counters::privatised, Counters::packed, Counters::global, Counters::partitioned}) {
      tuning().counters = counters;
      const Axis even = Axis::even(30, 0, 1);
      const Axis uneven = Axis::log(900, 1e-30, 1);
      const Placed counts(queue(), poison(int64, 900));
      const auto check = [&](const std::vector<Coordinate>& coordinates, const Selection& selection) {
        expect_no_harm(queue(), {&x, &mask}, counts, 2, [&](const Queue& on) {
          histogramdd(on, coordinates, counts.view(), {.selection = selection}).wait();
          const Column found = counts.read();
          EXPECT_LE(std::reduce(found.bits.begin(), found.bits.end()), size);
        });
      };
      check({{x.view(), uneven}}, {});
      check({{x.view(), uneven}}, {.where = mask.view()});
      check({{x.view(), even}, {x.view(), even}}, {});
    }
  }
}

TEST_P(ChangingInput, EdgesMayFallOutOfOrder) {
  Random random(3);
  Column rising = random_uniform(float64, 1001, 0, 1, random);
  const Column shuffled = rising;
  std::ranges::sort(rising.bits);
  const std::vector<Column> versions{rising,
                                     shuffled,
                                     {float64, {rising.bits.rbegin(), rising.bits.rend()}},
                                     random_bits(float64, 1001, random)};
  const Placed x(queue(), random_uniform(float32, 2000, -1, 2, random));

  const Input edges(queue(), versions);
  const Placed counts(queue(), poison(int64, 1000));
  expect_no_harm(queue(), {&edges}, counts, 20, [&](const Queue& on) {
    histogram(on, x.view(), edges.view(), LastEdge::closed, counts.view()).wait();
  });

  const Input host_edges(cpu_queue(), versions);
  const Placed indices(queue(), poison(int64, 2000));
  expect_no_harm(queue(), {&host_edges}, indices, 20, [&](const Queue& on) {
    digitize(on, x.view(), host_edges.view(), indices.view()).wait();
    EXPECT_LE(std::ranges::max(indices.read().bits), 1001);
  });
}

TEST_P(ChangingInput, SamplesMayLeaveTheRangeThatWasFoundForThem) {
  Random random(4);
  const Input mask = flags(queue(), 2000, random);
  const Selection selection{.where = mask.view()};
  const Input x = numbers(queue(), float64, 2000, random);
  const Placed counts(queue(), poison(int64, 128));
  expect_no_harm(queue(), {&x, &mask}, counts, 20, [&](const Queue& on) {
    const Axis axis = covering_axis(on, x.view(), 128, {.selection = selection});
    histogram(on, x.view(), axis, counts.view(), {.selection = selection}).wait();
  });
  const Input integers = numbers(queue(), int8, 2000, random);
  expect_no_harm(queue(), {&integers}, counts, 20, [&](const Queue& on) {
    const std::int64_t length = bincount_length(on, integers.view());
    queue().copy(std::vector<std::int64_t>(128), counts.view()).wait();
    bincount(on, integers.view(), length, counts.view().rows(0, length)).wait();
  });
}

TEST_P(ChangingInput, ABinRuleAsksForAtLeastOneBin) {
  using enum BinRule;
  Random random(5);
  const Input x = numbers(queue(), float64, 1000, random);
  const Input mask = flags(queue(), 1000, random);
  const Placed result(cpu_queue(), poison(int64, 1));
  for (const BinRule rule : {automatic, fd, doane, scott, stone, sturges}) {
    for (const BinRuleOptions& options :
         {BinRuleOptions{}, {.range = SampleRange{0.0, 2.0}, .selection = {.where = mask.view()}}}) {
      expect_no_harm(queue(), {&x, &mask}, result, rule == stone ? 2 : 12, [&](const Queue& on) {
        const std::vector bins{choose_bins(on, x.view(), rule, options).bins};
        EXPECT_GE(bins[0], 1);
        cpu_queue().copy(bins, result.view()).wait();
      });
    }
  }
}

TEST_P(ChangingInput, EveryKdeMethodEnds) {
  constexpr std::int64_t n = 200;
  Random random(6);
  const Input x = numbers(queue(), float64, 2 * n, random);
  const Input queries = numbers(queue(), float64, 2 * n, random);
  const Input weights = numbers(queue(), float64, n, random);
  const Placed density(queue(), poison(float64, n));
  const auto check = [&](KdeOptions options) {
    options.weights = weights.view();
    expect_no_harm(queue(), {&x, &queries, &weights}, density, 8, [&](const Queue& on) {
      kde(on, x.array.rows_of(2), queries.array.rows_of(2), density.view(), options).wait();
    });
  };
  check({.bandwidth = 0.1});
  check({.bandwidth = 0.1, .period = {1, 0}, .adaptive = true});
  check({.bandwidth = 0.1, .factors = weights.view()});
  check({.bandwidth = 0.05, .kernel = Kernel::epanechnikov, .bounds = {{0, 1}, {}}});
  for (const KdeMethod method : {KdeMethod::direct, KdeMethod::tree, KdeMethod::grids}) {
    tuning().kde_method = method;
    check({.bandwidth = 0.1, .tolerance = 1e-2});
    check({.bandwidth = 0.1, .log = true, .leave_one_out = true, .tolerance = 1e-2});
  }
}

TEST_P(ChangingInput, EveryBandwidthRuleEnds) {
  using enum BandwidthRule;
  Random random(7);
  const Input x = numbers(queue(), float64, 100, random);
  const Input weights = numbers(queue(), float64, 100, random);
  const Placed density(queue(), poison(float64, 16));
  for (const BandwidthRule rule : {scott, sheather_jones, leave_one_out}) {
    expect_no_harm(queue(), {&x, &weights}, density, 6, [&](const Queue& on) {
      const KdeOptions options{.bandwidth = rule, .weights = weights.view()};
      kde_grid(on, x.view(), covering_grid(on, x.view(), {16}, options), density.view(), options).wait();
    });
  }
}

TEST_P(ChangingInput, KdeWeightsThatPassedTheirCheckAreTheOnesUsed) {
  const Placed x(queue(), column_of(float64, {1, 2, 4}));
  const Placed weights(queue(), column_of(float64, {1, 2, 1}));
  const std::vector<double> bad{-1, INFINITY, NAN};
  int passes = 0;
  const Queue hooked(std::make_shared<HookedBackend>(queue(), [&] {
    if (++passes == 2) queue().copy(bad, weights.view()).wait();
  }));
  EXPECT_DOUBLE_EQ(sample_spread(hooked, x.view(), weights.view()).effective_samples, 16.0 / 6);
}

}  // namespace
}  // namespace ogive::test
