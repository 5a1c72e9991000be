#include "support/backends.hpp"
#include "support/totals.hpp"

namespace ogive::test {
namespace {

using detail::Counters;
using enum DType;

OGIVE_CONFORMANCE_SUITE(Prepared);

TEST_P(Prepared, RunsAgainOnOtherArraysAndDirtyScratch) {
  Random random(1);
  const Axis axis = Axis::log(300, 1e-3, 1);
  const auto draw = [&] {
    return Problem{{random_uniform(float32, 9000, 0, 1, random)},
                   {axis},
                   random_uniform(float64, 9000, -1, 1, random),
                   random_bits(boolean, 9000, random)};
  };
  const auto unwritten = [&](DType dtype, std::int64_t size) { return queue().allocate(dtype, {size}); };
  const PreparedHistogram prepared(
      queue(), {{unwritten(float32, 9000), axis}}, unwritten(float64, 300),
      {.weights = unwritten(float64, 9000), .selection = {unwritten(boolean, 9000)}});
  const Placed scratch = scratch_for(queue(), prepared);
  for (const int offset : {0, 3, 1}) {
    const Problem problem = draw();
    const Placed samples(queue(), problem.samples[0], {offset});
    const Placed weights(queue(), problem.weights.value_or(Column{}), {offset});
    const Placed where(queue(), problem.where.value_or(Column{}), {offset});
    const Placed totals(queue(), poison(float64, 300), {offset});
    prepared.run(queue(), {samples.view().data(), weights.view().data(), where.view().data()},
                 totals.view().data(), bytes_of(scratch));
    prepared.wait(queue(), bytes_of(scratch));
    ASSERT_TRUE(same(totals.read(), expected_totals(problem))) << offset;
  }
  scratch.read();
}

TEST_P(Prepared, EveryStrategyAndLayoutFitsItsScratch) {
  Random random(2);
  tuning().counter_bytes = 100000;  // so that float64 sums take several slabs
  tuning().partition_bytes = 100000;
  for (const Counters counters : {Counters::privatised, Counters::global, Counters::partitioned}) {
    tuning().counters = counters;
    Problem problem{{random_uniform(float32, 20000, 0, 1, random)}, {Axis::even(400, 0, 1)}};
    for (const std::optional<DType> weights : {std::optional<DType>(), {int16}, {float64}}) {
      if (weights) problem.weights = random_uniform(*weights, 20000, -99, 99, random);
      ASSERT_TRUE(totals_match(queue(), problem, {.prepared = true}));
      ASSERT_TRUE(totals_match(queue(), problem, {{.step = -2}, {.swapped = true}, {.step = 2}, {}, true}));
    }
  }
}

TEST_P(Prepared, BincountAddsComplexWeightsToItsTotals) {
  const Placed x(queue(), column_of(int32, {1, 0, 1, 7}));
  const Placed weights(queue(), column_of(float64, {1, 2, 3, 4, 5, 6, 7, 8}));
  const Placed totals(queue(), column_of(float64, {10, 0, 0, 0}));
  const auto as_complex = [](const Placed& pairs) {
    return pairs.view().restrided({pairs.view().size() / 2}, {16}).retyped(complex128);
  };
  const auto prepared = PreparedHistogram::bincount(queue(), x.view(), 2, as_complex(totals),
                                                    {.weights = as_complex(weights), .accumulate = true});
  const Placed scratch = scratch_for(queue(), prepared);
  for (int i = 0; i < 2; ++i)
    prepared.run(queue(), {x.view().data(), weights.view().data()}, totals.view().data(), bytes_of(scratch));
  prepared.wait(queue(), bytes_of(scratch));
  EXPECT_TRUE(same(totals.read(), column_of(float64, {16, 8, 12, 16})));
}

TEST_P(Prepared, AnOverflowIsReportedForItsRunAloneAndChangesNothing) {
  const Placed x(queue(), column_of(uint8, {0, 0}));
  const Placed large(queue(), column_of(int64, {0x1p62L, 0x1p62L}));
  const Placed small(queue(), column_of(int64, {2, 3}));
  const Placed total(queue(), column_of(int64, {-1}));
  const auto prepared =
      PreparedHistogram::bincount(queue(), x.view(), 1, total.view(), {.weights = large.view()});
  const Placed scratch = scratch_for(queue(), prepared);
  const auto sum = [&](const Placed& weights) {
    prepared.run(queue(), {x.view().data(), weights.view().data()}, total.view().data(), bytes_of(scratch));
    prepared.wait(queue(), bytes_of(scratch));
  };
  EXPECT_TRUE(refuses("weights: ", [&] { sum(large); }));
  EXPECT_EQ(total.read().value(0), -1);
  sum(small);
  EXPECT_EQ(total.read().value(0), 5);
}

TEST_P(Prepared, BadArgumentsAreNamed) {
  const ArrayView x = queue().allocate(float32, {5000});
  const ArrayView totals = queue().allocate(float32, {4});
  const std::vector<Coordinate> coordinates{{x, Axis::even(4, 0, 1)}};
  EXPECT_TRUE(refuses<UnsupportedType>("totals: ", [&] { PreparedHistogram(queue(), coordinates, totals); }));
  EXPECT_TRUE(refuses("after: ", [&] {
    PreparedHistogram(queue(), coordinates, totals, {.weights = x, .after = {Event()}});
  }));
  EXPECT_TRUE(
      refuses("length: ", [&] { PreparedHistogram::bincount(queue(), x.retyped(int32), 0, totals); }));

  const PreparedHistogram prepared(queue(), coordinates, totals, {.weights = x});
  const ArrayView room = queue().allocate(uint8, {static_cast<std::int64_t>(prepared.scratch_bytes()) + 8});
  const std::span scratch(room.data(), room.size());
  const auto run = [&](std::initializer_list<const void*> inputs, void* to, std::span<std::byte> memory) {
    return error_of([&] { prepared.run(queue(), inputs, to, memory); });
  };
  EXPECT_EQ(run({x.data()}, totals.data(), scratch),
            "inputs: expected an address for each of 2 arrays, found 1");
  EXPECT_EQ(run({x.data(), x.data() + 1}, totals.data(), scratch),
            "inputs: expected memory that is aligned for float32, found another address");
  EXPECT_EQ(run({x.data(), x.data()}, nullptr, scratch),
            "totals: expected memory that is aligned for float32, found null");
  EXPECT_TRUE(
      run({x.data(), x.data()}, totals.data(), scratch.first(8)).starts_with("scratch: expected at least"));
  EXPECT_TRUE(
      run({x.data(), x.data()}, totals.data(), scratch.subspan(8)).starts_with("scratch: expected memory"));
  if (on_cpu()) return;
  EXPECT_TRUE(refuses("queue: ", [&] { prepared.wait(cpu_queue(), scratch); }));
  const std::vector<float> on_host(5000);
  EXPECT_TRUE(
      refuses("weights: ", [&] { PreparedHistogram(queue(), coordinates, totals, {.weights = on_host}); }));
}

}  // namespace
}  // namespace ogive::test
