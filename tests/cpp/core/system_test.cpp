#include "system/system.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <vector>

#include "ogive/histogram.hpp"
#include "system/float_state.hpp"
#include "system/intrinsics.hpp"

namespace ogive::test {
namespace {

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();

TEST(System, LoadsAFunctionFromBesideTheCore) {
  const auto found = detail::load_beside_core("ogive_test_module.module", "ogive_test_answer");
  ASSERT_NE(found.address, nullptr) << found.failure;
  EXPECT_EQ(reinterpret_cast<int (*)()>(found.address)(), 42);
}

TEST(System, TellsAMissingLibraryFromAMissingFunction) {
  EXPECT_FALSE(detail::load_beside_core("absent.module", "ogive_test_answer").library_exists);
  const auto found = detail::load_beside_core("ogive_test_module.module", "absent");
  EXPECT_TRUE(found.library_exists);
  EXPECT_EQ(found.address, nullptr);
  EXPECT_NE(found.failure, "");
}

TEST(System, SumsOverflowJustPastTheLimits) {
  std::int64_t sum = 0;
  EXPECT_TRUE(detail::add_overflows(most, 1, sum));
  EXPECT_TRUE(detail::add_overflows(-1, least, sum));
  EXPECT_TRUE(detail::add_overflows(least, least, sum));
  EXPECT_FALSE(detail::add_overflows(most, 0, sum));
  EXPECT_FALSE(detail::add_overflows(least + 1, -1, sum));
  EXPECT_FALSE(detail::add_overflows(most, least, sum));
  EXPECT_EQ(sum, -1);
}

TEST(System, ProductsOverflowJustPastTheLimits) {
  std::int64_t product = 0;
  EXPECT_TRUE(detail::multiply_overflows(most / 2 + 1, 2, product));
  EXPECT_TRUE(detail::multiply_overflows(least, -1, product));
  EXPECT_FALSE(detail::multiply_overflows(most / 2 + 1, -2, product));
  EXPECT_EQ(product, least);
}

}  // namespace
}  // namespace ogive::test
