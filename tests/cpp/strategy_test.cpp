#include <gtest/gtest.h>

#include <cmath>

#include "axis/bin_plan.hpp"
#include "histogram/gpu/strategy.hpp"
#include "kde/direct/gpu/strategy.hpp"

namespace ogive::detail {
namespace {

const Tuning h100{.limits = {.compute_units = 132, .group_size = 1024, .shared_bytes = 227 * 1024}};

CountStrategy counting(std::uint32_t cells, std::int64_t samples = 1 << 28) {
  return choose_counting({samples, 4, cells, cells, 4}, h100);
}

TEST(Strategy, CountsAnIntelGpusCoresAndNotItsVectorEngines) {
  EXPECT_EQ(multiprocessors(512, 0x8086, true, 16), 32);   // Arc A770
  EXPECT_EQ(multiprocessors(1024, 0x8086, true, 0), 128);  // Max 1550, with a driver that does not say
  EXPECT_EQ(multiprocessors(16, 0x8086, false, 0), 16);
  EXPECT_EQ(multiprocessors(132, 0x10DE, true, 0), 132);
}

TEST(Strategy, FollowsFromBinsSamplesAndLimits) {
  EXPECT_EQ(counting(258).privatised.copies, 32);
  EXPECT_EQ(counting(16386).counters, Counters::privatised);
  EXPECT_EQ(counting(16386).thresholds.count, 16386);
  EXPECT_EQ(counting(50000).thresholds.count, 0);
  EXPECT_EQ(counting(65538).counters, Counters::packed);
  EXPECT_EQ(counting(200000).packed.window_count, 2);
  EXPECT_EQ(counting(16386, 1000).counters, Counters::global);
}

TEST(Strategy, PartitionsManySamplesOverMoreBinsThanTwoWindowsHold) {
  EXPECT_FALSE(choose_partition({1 << 28, 200000}, h100));
  EXPECT_FALSE(choose_partition({1 << 16, 1 << 20}, h100));
  EXPECT_FALSE(choose_partition({1 << 30, 1 << 28}, h100));
  EXPECT_EQ(choose_partition({1 << 28, 1 << 20}, h100).value_or(PartitionStrategy{}).buckets.count(), 32);
}

TEST(Strategy, PartitionsWeightsOnceTheirLimbsOutgrowSharedMemory) {
  const auto sums = [](std::uint32_t cells) { return choose_partition({1 << 28, cells, 1, 3, 1, 8}, h100); };
  EXPECT_FALSE(sums(14000));
  EXPECT_EQ(sums(15000).value_or(PartitionStrategy{}).buckets.count(), 2);
  EXPECT_EQ(sums(1000000).value_or(PartitionStrategy{}).buckets.count(), 128);
}

TEST(Strategy, SumsKeepEveryCellLocalOnlyIfEnoughWordsFit) {
  const auto window = [](std::uint32_t cells, std::int64_t part_size = 1 << 28) {
    return choose_summing({1 << 28, part_size, cells, 10, 2}, h100).window;
  };
  EXPECT_EQ(window(256).copies, 16);
  EXPECT_EQ(window(16384).words, 3);
  EXPECT_FALSE(window(16384).hashed);
  EXPECT_TRUE(window(20000).hashed);
  EXPECT_TRUE(window(256, 10).hashed);
}

TEST(Strategy, NeverAsksForMoreThanTheDeviceHas) {
  for (const Limits limits :
       {h100.limits, Limits{4, 64, 16384}, Limits{60, 1024, 65536}, Limits{24, 256, 32768}}) {
    const Tuning tuning{.limits = limits};
    const auto fits = [&](gpu::Grid grid) {
      return grid.groups > 0 && grid.group_size <= limits.group_size &&
             grid.shared_bytes <= limits.shared_bytes;
    };
    for (std::uint32_t size = 1; size < 1 << 28; size += size / 8 + 1) {
      ASSERT_TRUE(fits(choose_counting({1 << 30, 8, size, size, 8, 3 * size}, tuning).grid))
          << size << " cells";
      for (const PartitionProblem& problem : {PartitionProblem{1 << 30, size}, {1 << 30, size, 1, 3, 2, 8}}) {
        const auto partition = choose_partition(problem, tuning);
        ASSERT_TRUE(!partition || (fits(partition->sorting) && fits(partition->totalling)))
            << size << " cells";
      }
      for (const std::int64_t queries : {1, 7, 32, 100, 1 << 30}) {
        for (const std::uint32_t real_bytes : {4, 8}) {
          for (const bool general : {false, true}) {
            const KdeStrategy kde = choose_kde({1 << 20, queries, size, real_bytes, general}, tuning);
            ASSERT_TRUE(fits(kde.grid) && kde.tiling.chunk >= std::min(size, 8U)) << size << " dimensions";
          }
        }
      }
    }
  }
}

TEST(Plan, ChoosesArithmeticThatSuitsTheEdges) {
  std::vector<double> logarithmic{0};
  std::vector<double> uneven;
  for (int i = 0; i < 1000; ++i) {
    logarithmic.push_back(std::pow(1.02, i));
    uneven.push_back(i * (1 + i / 500.0) - 700);
  }
  const auto method = [](const Axis& axis) {
    return BinPlan(axis, DType::float32).tables<float>().locator.method;
  };
  EXPECT_EQ(method(Axis::even(1 << 20, -3, 3)), Method::even);
  EXPECT_EQ(method(Axis::even(1 << 22, -3, 4)), Method::even);
  EXPECT_EQ(BinPlan(Axis::even(11000000, -3, 4), DType::float32).tables<float>().guide.size(), 1);
  EXPECT_EQ(method(Axis::from_edges(logarithmic)), Method::guided_by_key);
  EXPECT_EQ(method(Axis::from_edges(uneven)), Method::guided_by_value);
  EXPECT_EQ(BinPlan(Axis::even(1000, 0, 1000), DType::int32).tables<std::uint32_t>().locator.method,
            Method::even);
}

}  // namespace
}  // namespace ogive::detail
