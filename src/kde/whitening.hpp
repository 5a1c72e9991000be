#pragma once

// y = M (x - centre), for a lower triangular M. Where the axes are correlated the terms of a row cancel, so
// each product is split into a part that is exact and a small rest, and the sum keeps what it rounds away.

#include <cstdint>

#include "numeric/points.hpp"

namespace ogive::detail {

/// The number high + low.
struct Split {
  double high;
  double low;

  /// With 26 bits in `high`, so that the product of two is exact.
  OGIVE_PORTABLE static Split halved(double value, double rest) {
    const auto high = bit_cast<double>(bit_cast<std::uint64_t>(value) & ~std::uint64_t{0} << 27U);
    return {high, (value - high) + rest};
  }

  OGIVE_PORTABLE static Split sum(double a, double b) {
    const double total = a + b;
    const double taken = total - a;
    return {total, (a - (total - taken)) + (b - taken)};
  }

  /// This plus the product of two halved numbers.
  OGIVE_PORTABLE Split plus_product(Split a, Split b) const {
    const Split total = sum(high, a.high * b.high);
    return {total.high, low + total.low + (a.high * b.low + a.low * (b.high + b.low))};
  }
};

struct Whitening {
  Points from;
  const Split* centre;
  const Split* matrix;  ///< halved: the rows of the triangle one after another, or the diagonal alone
  bool diagonal;
  double* to;

  OGIVE_PORTABLE static Split centred(double value, Split centre) {
    const Split difference = Split::sum(value, -centre.high);
    return Split::halved(difference.high, difference.low - centre.low);
  }

  /// Halved. A 64-bit integer loses its centre before it is rounded.
  OGIVE_PORTABLE Split read(std::int64_t point, std::int64_t j) const {
    if (is_float()) return centred(from.read<double>(point, j), centre[j]);
    return Split::halved(from.read<double>(point, j, centre[j].high), -centre[j].low);
  }

  OGIVE_PORTABLE bool is_float() const {
    return from.dtype >= DType::float16 && from.dtype <= DType::float64;
  }
  OGIVE_PORTABLE std::int64_t first_column(std::int64_t row) const { return diagonal ? row : 0; }
  OGIVE_PORTABLE Split entry(std::int64_t row, std::int64_t j) const {
    return matrix[diagonal ? row : row * (row + 1) / 2 + j];
  }

  OGIVE_PORTABLE std::int64_t tasks() const { return from.count * from.dimensions; }

  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t row = task % from.dimensions;
    Split sum{0, 0};
    for (std::int64_t j = first_column(row); j <= row; ++j)
      sum = sum.plus_product(read(task / from.dimensions, j), entry(row, j));
    to[task] = sum.high + sum.low;
  }
};

}  // namespace ogive::detail
