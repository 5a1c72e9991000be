#pragma once

// The plainest statement of each result, in long double, which holds every sample and edge exactly. It
// shares no arithmetic with the library.

#include <cstdint>
#include <random>
#include <vector>

#include "ogive/ogive.hpp"

namespace ogive::test {

using Random = std::mt19937_64;

/// Elements of one dtype, each as its bits.
struct Column {
  DType dtype;
  std::vector<std::uint64_t> bits{};

  std::int64_t size() const { return std::ssize(bits); }
  /// NaT is NaN.
  long double value(std::size_t i) const;
  /// Appends the value of this dtype that is nearest to `x`.
  void add(long double x);
  /// Appends that, and what the bits one lower and one higher mean.
  void add_with_neighbours(long double x);
};

Column column_of(DType dtype, const std::vector<long double>& values);
/// Any bits at all, so NaN and infinities too.
Column random_bits(DType dtype, std::int64_t size, Random& random);
Column random_uniform(DType dtype, std::int64_t size, double lo, double hi, Random& random);

std::vector<long double> edges_of(const Axis& axis);
std::vector<std::uint64_t> count_by_search(const Column& samples, const Axis& axis);

Column differences_one_by_one(const Column& x, Side side, BinaryOp op);

struct LogDensity {
  long double value;
  long double least_exponent;  ///< the s of the error bound
};

/// `weights` may be empty.
LogDensity log_density_by_definition(const std::vector<long double>& samples, const long double* query,
                                     std::size_t d, const std::vector<long double>& weights,
                                     long double bandwidth);

}  // namespace ogive::test
