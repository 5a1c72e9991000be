#pragma once

// A KDE with any kernel and option, by its definition in long double.

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <vector>

#include "ogive/kde.hpp"
#include "support/oracle.hpp"

namespace ogive::test {

inline constexpr std::array all_kernels{Kernel::gaussian,   Kernel::epanechnikov, Kernel::tophat,
                                        Kernel::triangular, Kernel::cosine,       Kernel::exponential};

/// ln f(r), from r^2.
long double log_profile(Kernel kernel, long double square);

/// `count` values from a normal distribution about 0.
std::vector<double> normal(std::int64_t count, double deviation, Random& random);

/// Values as rows of `d`.
template <class Vector>
ArrayView in_rows(Vector& values, std::int64_t d) {
  return ArrayView(values.data(), {std::ssize(values) / d, d});
}

struct PlainEstimate {
  /// The options, with the weights and factors.
  KdeOptions all_options() const;

  /// At one point within any bounds, without sample `left_out`.
  LogDensity at(const std::vector<long double>& point, std::int64_t left_out = -1) const;
  LogDensity at_row(const std::vector<double>& queries, std::int64_t row) const;

  /// Whether log densities are within the contract's bound, at up to `most` of the queries.
  testing::AssertionResult bounds(const std::vector<double>& queries, const std::vector<double>& found,
                                  DType dtype, std::int64_t most = 40) const;

  std::vector<double> samples;
  std::int64_t d;
  KdeOptions options;
  std::vector<double> weights{};  ///< each of these two may be empty
  std::vector<double> factors{};
};

}  // namespace ogive::test
