#include "support/oracle.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace ogive::test {
namespace {

int bit_count(DType dtype) {
  return dtype == DType::boolean ? 1 : 8 * size_of(dtype);
}

std::uint64_t mask_of(DType dtype) {
  return ~std::uint64_t{0} >> (64 - bit_count(dtype));
}

int fraction_bits(DType dtype) {
  return dtype == DType::float16 ? 10 : dtype == DType::bfloat16 ? 7 : dtype == DType::float8_e4m3fn ? 3 : 2;
}

/// A float of 8 or 16 bits. e4m3 has numbers at its top exponent, all but the last.
long double decode_narrow_float(DType dtype, std::uint64_t bits) {
  const int digits = fraction_bits(dtype);
  const std::uint64_t sign = mask_of(dtype) / 2 + 1;
  const int top = static_cast<int>(sign >> digits) - 1;
  const int exponent = static_cast<int>(bits >> digits) & top;
  const auto fraction = static_cast<long double>(bits % (1U << digits));
  long double magnitude = std::ldexp(exponent == 0 ? fraction : fraction + (1 << digits),
                                     std::max(exponent, 1) - top / 2 - digits);
  if (exponent == top && (dtype != DType::float8_e4m3fn || fraction == 7))
    magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >= sign ? -magnitude : magnitude;
}

/// Rounds to the type's spacing at that size, then looks the result up.
std::uint64_t encode_narrow_float(DType dtype, long double x) {
  const std::uint64_t sign = mask_of(dtype) / 2 + 1;
  if (std::isnan(x)) return sign - 1;
  const long double least = decode_narrow_float(dtype, 1);
  const long double spacing =
      std::isnormal(x) ? std::max(least, std::ldexp(1.0L, std::ilogb(x) - fraction_bits(dtype))) : least;
  const long double magnitude = std::nearbyint(std::abs(x) / spacing) * spacing;
  std::uint64_t bits = 0;
  const std::uint64_t greatest = sign - (dtype == DType::float8_e4m3fn ? 2 : 1U << fraction_bits(dtype));
  for (std::uint64_t step = sign / 2; step > 0; step /= 2) {
    if (bits + step <= greatest && decode_narrow_float(dtype, bits + step - 1) < magnitude) bits += step;
  }
  return bits | (std::signbit(x) ? sign : 0);
}

template <class T>
T apply(BinaryOp op, T a, T b) {
  switch (op) {
    case BinaryOp::subtract: return a - b;
    case BinaryOp::add: return a + b;
    default: return a * b;
  }
}

std::uint64_t combine(const Column& x, std::size_t i, std::size_t j, BinaryOp op) {
  const long double a = x.value(i);
  const long double b = x.value(j);
  if (std::isnan(a) || std::isnan(b)) return x.bits[std::isnan(a) ? i : j];
  if (op == BinaryOp::minimum) return x.bits[a <= b ? i : j];
  if (op == BinaryOp::maximum) return x.bits[a >= b ? i : j];
  if (op == BinaryOp::bitwise_xor) return x.bits[i] ^ x.bits[j];
  if (x.dtype == DType::boolean) return apply(op, a, b) != 0 ? 1 : 0;
  if (!is_floating(x.dtype)) return apply(op, x.bits[i], x.bits[j]) & mask_of(x.dtype);
  return column_of(x.dtype, {apply(op, static_cast<double>(a), static_cast<double>(b))}).bits[0];
}

}  // namespace

long double Column::value(std::size_t i) const {
  const std::uint64_t word = bits[i];
  if (dtype == DType::float64) return std::bit_cast<double>(word);
  if (dtype == DType::float32) return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  if (is_floating(dtype)) return decode_narrow_float(dtype, word);
  if (dtype == DType::time64 && word == std::uint64_t{1} << 63U) return NAN;
  const bool negative = detail::is_signed_integer(dtype) && word > mask_of(dtype) / 2;
  return negative ? -static_cast<long double>(mask_of(dtype) - word) - 1 : static_cast<long double>(word);
}

void Column::add(long double x) {
  if (dtype == DType::float64) return bits.push_back(std::bit_cast<std::uint64_t>(static_cast<double>(x)));
  if (dtype == DType::float32) return bits.push_back(std::bit_cast<std::uint32_t>(static_cast<float>(x)));
  if (is_floating(dtype)) return bits.push_back(encode_narrow_float(dtype, x));
  const long double lowest = detail::is_signed_integer(dtype) ? -std::ldexp(1.0L, bit_count(dtype) - 1) : 0;
  const long double whole =
      std::clamp(std::round(x), lowest, lowest + static_cast<long double>(mask_of(dtype)));
  const auto magnitude = static_cast<std::uint64_t>(std::abs(whole));
  bits.push_back((whole < 0 ? 0 - magnitude : magnitude) & mask_of(dtype));
}

void Column::add_with_neighbours(long double x) {
  add(x);
  const std::uint64_t middle = bits.back();
  bits.push_back((middle - 1) & mask_of(dtype));
  bits.push_back((middle + 1) & mask_of(dtype));
}

Column column_of(DType dtype, const std::vector<long double>& values) {
  Column column{dtype};
  for (const long double x : values) column.add(x);
  return column;
}

Column random_bits(DType dtype, std::int64_t size, Random& random) {
  Column column{dtype};
  for (std::int64_t i = 0; i < size; ++i) column.bits.push_back(random() & mask_of(dtype));
  return column;
}

Column random_uniform(DType dtype, std::int64_t size, double lo, double hi, Random& random) {
  std::uniform_real_distribution<double> uniform(lo, hi);
  Column column{dtype};
  for (std::int64_t i = 0; i < size; ++i) column.add(uniform(random));
  return column;
}

std::vector<long double> edges_of(const Axis& axis) {
  return std::visit([](const auto& edges) { return std::vector<long double>(edges.begin(), edges.end()); },
                    axis.edges());
}

std::vector<std::uint64_t> count_by_search(const Column& samples, const Axis& axis) {
  const std::vector<long double> edges = edges_of(axis);
  std::vector<std::uint64_t> counts(edges.size() - 1);
  for (std::size_t i = 0; i < samples.bits.size(); ++i) {
    const long double x = samples.value(i);
    if (x >= edges.front() && x < edges.back())
      ++counts[std::ranges::upper_bound(edges, x) - edges.begin() - 1];
    if (x == edges.back() && axis.last_edge() == LastEdge::closed) ++counts.back();
  }
  return counts;
}

Column differences_one_by_one(const Column& x, Side side, BinaryOp op) {
  Column out = x;
  for (std::size_t i = 1; i < x.bits.size(); ++i) {
    if (side == Side::left) out.bits[i] = combine(x, i, i - 1, op);
    if (side == Side::right) out.bits[i - 1] = combine(x, i - 1, i, op);
  }
  return out;
}

LogDensity log_density_by_definition(const std::vector<long double>& samples, const long double* query,
                                     std::size_t d, const std::vector<long double>& weights,
                                     long double bandwidth) {
  const long double largest = weights.empty() ? 1 : std::ranges::max(weights);
  std::vector<long double> exponents;
  long double total_weight = 0;
  for (std::size_t i = 0; i < samples.size() / d; ++i) {
    long double square = 0;
    for (std::size_t j = 0; j < d; ++j)
      square += (query[j] - samples[i * d + j]) * (query[j] - samples[i * d + j]);
    const long double weight = weights.empty() ? 1 : weights[i] / largest;
    exponents.push_back(square / (2 * bandwidth * bandwidth) - (weight == 1 ? 0 : std::log(weight)));
    total_weight += weight;
  }
  const long double least = std::ranges::min(exponents);
  long double sum = 0;
  for (const long double exponent : exponents) sum += std::exp(static_cast<double>(least - exponent));
  const long double width = bandwidth * std::sqrt(2 * std::numbers::pi_v<long double>);
  return {std::log(sum / total_weight) - least - static_cast<long double>(d) * std::log(width), least};
}

}  // namespace ogive::test
