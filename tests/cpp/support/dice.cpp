#include "support/dice.hpp"

#include <algorithm>
#include <cmath>

namespace ogive::test {

std::int64_t Dice::between(std::int64_t lo, std::int64_t hi) {
  return std::uniform_int_distribution(lo, hi)(random);
}

double Dice::real(double lo, double hi) {
  return std::uniform_real_distribution(lo, hi)(random);
}

double Dice::magnitude(double lowest, double highest) {
  return std::exp2(real(lowest, highest));
}

std::int64_t Dice::size(std::int64_t least, std::int64_t most) {
  return least + std::llround(static_cast<double>(most - least) * std::pow(real(0, 1), 3));
}

Shape Dice::shape() {
  if (one_in(2)) return {size(0, 3000)};
  if (one_in(2)) return {size(1, 20), size(1, 300)};
  return {size(1, 6), size(1, 12), size(1, 100)};
}

Placement Dice::placement() {
  if (one_in(2)) return {};
  return {.offset = static_cast<int>(between(0, 17)),
          .step = one_of({1, 1, 1, 2, 3, -1, -2}),
          .odd = one_in(5),
          .swapped = one_in(5),
          .on_host = one_in(5)};
}

Column Dice::edges(std::int64_t count, double lo, double hi) {
  const DType dtype = one_in(2) ? DType::float64 : one_of(histogram_dtypes());
  const bool anywhere = one_in(4);
  std::vector<long double> values;
  if (dtype != DType::time64 && count > 1 && one_in(6)) values = {-INFINITY, INFINITY};
  while (std::ssize(values) < count) {
    const long double x = anywhere ? random_bits(dtype, 1, random).value(0) : real(lo, hi);
    if (!std::isnan(x)) values.push_back(!values.empty() && one_in(20) ? values.back() : x);
  }
  std::ranges::sort(values);
  return column_of(dtype, values);
}

Column Dice::samples(DType dtype, std::int64_t count, const std::vector<long double>& edges) {
  // Kernels take other paths where nothing is awkward for a while, or everything is.
  const int rarity = one_of({1, 3, 300});
  const int tie_length = one_of({1, 1, 1, 4, 200});
  Column column{dtype};
  while (column.size() < count) {
    const std::int64_t i = between(0, std::ssize(edges) - 1);
    const long double below = edges[std::max<std::int64_t>(i - 1, 0)];
    if (!one_in(rarity) && std::isfinite(edges[i] - below)) {
      column.add(below + (edges[i] - below) * real(0, 1));
    } else if (one_in(2)) {
      column.add_with_neighbours(edges[i]);
    } else if (one_in(4)) {
      column.add_with_neighbours(one_of<double>({-INFINITY, -0.0, INFINITY}));  // NaN and NaT are among these
    } else {
      column.bits.push_back(random_bits(dtype, 1, random).bits[0]);
    }
    column.bits.resize(column.size() + between(0, tie_length - 1), std::uint64_t{column.bits.back()});
  }
  column.bits.resize(count);
  return column;
}

}  // namespace ogive::test
