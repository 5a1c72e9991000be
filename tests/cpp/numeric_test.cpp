// The arithmetic that stands in for types which some compilers lack, against those types where they exist.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "core/text.hpp"
#include "numeric/exact.hpp"
#include "system/int128.hpp"

namespace ogive::test {
namespace {

using detail::Exact;
using detail::SoftFloat;

/// Random bits, often in long runs of ones or zeros, which is where carries and ties are.
std::uint64_t tricky_bits(std::mt19937_64& random) {
  const std::uint64_t run = UINT64_MAX >> random() % 64 << random() % 64;
  const std::uint64_t choices[] = {random(), run, ~run, run ^ (UINT64_MAX >> random() % 64), random() & run};
  return choices[random() % 5];
}

#ifdef __SIZEOF_INT128__

template <class High, class Native>
void expect_the_compilers_integers() {
  using Words = detail::TwoWords<High>;
  const auto words = [](Native x) { return Words::of(x >> 64, x); };
  std::mt19937_64 random(0);
  for (int i = 0; i < 20000; ++i) {
    const int bits = static_cast<int>(random() % 128);
    const __uint128_t x = __uint128_t{tricky_bits(random)} << 64 | tricky_bits(random);
    const __uint128_t y = __uint128_t{tricky_bits(random)} << 64 | tricky_bits(random);
    const auto a = static_cast<Native>(x);
    const Native b = static_cast<Native>(y) >> bits;
    ASSERT_TRUE(words(a) + words(b) == words(x + b) && words(a) - words(b) == words(x - b)) << i;
    ASSERT_TRUE(words(a) * words(b) == words(x * b)) << i;
    ASSERT_TRUE(words(a) << bits == words(x << bits) && words(a) >> bits == words(a >> bits)) << i;
    ASSERT_TRUE((words(a) | words(b)) == words(a | b) && (words(a) ^ words(b)) == words(a ^ b)) << i;
    ASSERT_TRUE((words(a) < words(b)) == (a < b) && (words(a) >= words(b)) == (a >= b)) << i;
    ASSERT_TRUE(Words{static_cast<std::int64_t>(x)} == words(static_cast<std::int64_t>(x))) << i;
    if (b == 0 || b + __uint128_t{1} == 0) continue;
    ASSERT_TRUE(words(a) / words(b) == words(a / b) && words(a) % words(b) == words(a % b)) << i;
  }
}

TEST(TwoWords, AreTheCompilers128BitIntegers) {
  expect_the_compilers_integers<std::int64_t, __int128_t>();
  expect_the_compilers_integers<std::uint64_t, __uint128_t>();
}

#endif

/// One number in both forms.
struct Twins {
  SoftFloat soft;
  long double hard;

  static Twins of(std::uint64_t bits, int exponent, bool negative) {
    const Twins positive{ldexp(SoftFloat(bits), exponent),
                         std::ldexp(static_cast<long double>(bits), exponent)};
    return negative ? Twins{-positive.soft, -positive.hard} : positive;
  }

  bool agree() const {
    const auto rough = static_cast<double>(soft);
    if (std::isnan(hard)) return std::isnan(rough);
    if (rough != static_cast<double>(hard) || std::signbit(rough) != std::signbit(hard)) return false;
    if (hard == 0 || std::isinf(hard)) return soft == SoftFloat(rough);
    const int scale = 63 - std::ilogb(hard);
    return ilogb(soft) == std::ilogb(hard) &&
           static_cast<std::uint64_t>(ldexp(abs(soft), scale)) ==
               static_cast<std::uint64_t>(std::ldexp(std::abs(hard), scale));
  }
};

TEST(SoftFloat, HasTheBitsOfTheX87Unit) {
  if (std::numeric_limits<long double>::digits != 64) GTEST_SKIP() << "this processor has no x87 unit";
  std::mt19937_64 random(0);
  const auto draw = [&](int exponent) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    constexpr double specials[] = {0,     -0.0, infinity, -infinity, std::numeric_limits<double>::quiet_NaN(),
                                   5e-324};
    const double special = specials[random() % 6];
    if (random() % 20 == 0) return Twins{SoftFloat(special), special};
    const std::uint64_t bits = tricky_bits(random);
    const int near = exponent + static_cast<int>(random() % 140) - 70;
    return Twins::of(bits, near, random() % 2 == 0);
  };
  // Round 1, and where float64 and the extended float, or their products, overflow and underflow.
  constexpr int exponents[] = {-64, -64, 0, 960, -1130, 8128, -8280, 16300, -16450};
  for (int i = 0; i < 100000; ++i) {
    const int exponent = exponents[random() % 9];
    const Twins a = draw(exponent);
    const Twins b = draw(random() % 4 == 0 ? exponents[random() % 9] : exponent);
    const Twins results[] = {a,
                             {a.soft + b.soft, a.hard + b.hard},
                             {a.soft - b.soft, a.hard - b.hard},
                             {a.soft * b.soft, a.hard * b.hard},
                             {a.soft / b.soft, a.hard / b.hard},
                             {sqrt(a.soft), std::sqrt(a.hard)},
                             {floor(a.soft), std::floor(a.hard)}};
    for (const Twins& result : results) ASSERT_TRUE(result.agree()) << i << ", result " << &result - results;
    ASSERT_TRUE((a.soft <=> b.soft) == (a.hard <=> b.hard)) << i;
  }
}

TEST(Exact, TellsEvery64BitIntegerFromItsNeighbours) {
  for (const std::int64_t x : {INT64_MIN + 1, -(std::int64_t{1} << 53) - 1, INT64_MAX - 1}) {
    EXPECT_TRUE(Exact{x - 1} < x && Exact{x + 1} > x && Exact{x} != static_cast<double>(x));
    EXPECT_EQ(static_cast<std::int64_t>(Exact{WideReal(x)}), x);
    EXPECT_EQ(static_cast<std::int64_t>(Exact{Exact{x}.wide_real()}), x);
  }
  EXPECT_EQ(static_cast<std::uint64_t>(Exact{WideReal(UINT64_MAX)}), UINT64_MAX);
  EXPECT_EQ(static_cast<std::int64_t>(round(Exact{INT64_MAX - 1} + 0.5)), INT64_MAX);
  EXPECT_EQ(static_cast<std::int64_t>(round(Exact{-2.5})), -3);
}

TEST(Exact, ElementaryFunctionsAreWithinAFewUnitsInTheLastPlace) {
  if (std::numeric_limits<long double>::digits < 64) GTEST_SKIP() << "long double is too narrow an oracle";
  const auto error = [](Exact found, long double expected) {
    return std::abs(found.wide_real() / expected - 1) * 0x1p63;
  };
  std::mt19937_64 random(0);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int i = 0; i < 5000; ++i) {
    const long double x = std::ldexp(uniform(random), i % 30 - 20);
    const long double positive = static_cast<double>(std::exp(x));
    const long double angle = uniform(random) * std::numbers::pi / 2;
    ASSERT_LE(error(exp(Exact{static_cast<double>(x)}), std::exp(x)), 3) << x;
    ASSERT_LE(error(log(Exact{static_cast<double>(positive)}), std::log(positive)), 3) << x;
    ASSERT_LE(error(sin(Exact{static_cast<double>(angle)}), std::sin(angle)), 3) << angle;
  }
  EXPECT_LE(error(Exact::pi(), std::numbers::pi_v<long double>), 0.5);
  EXPECT_LE(error(Exact::ln2(), std::numbers::ln2_v<long double>), 0.5);
  EXPECT_EQ(log(Exact{0}), -std::numeric_limits<double>::infinity());
  EXPECT_EQ(exp(Exact{-1e9}), 0);
  EXPECT_TRUE(isnan(log(-Exact{1e-300} * 1e-300)));
}

TEST(Exact, IsWrittenInFullOutsideFloat64) {
  EXPECT_EQ(detail::concat(Exact{INT64_MIN + 1}, " ", Exact{0.25}), "-9223372036854775807 0.25");
  EXPECT_EQ(detail::concat(ldexp(Exact{1}, 2000)), "1.14813069527425e+602");
  EXPECT_EQ(detail::concat(ldexp(Exact{-1}, -2000)).substr(0, 13), "-8.7098098162");
}

}  // namespace
}  // namespace ogive::test
