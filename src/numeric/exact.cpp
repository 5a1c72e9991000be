#include "numeric/exact.hpp"

#include <array>
#include <numbers>
#include <ostream>

namespace ogive::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// log(2) in two parts. The first has 32 bits, so that its product with any exponent is exact.
constexpr double ln2_high = 0x1.62e42feep-1;  // NOLINT(modernize-use-std-numbers)
constexpr double ln2_low = 0x1.a39ef35793c76p-33;

/// 1 / n, for the terms of the series below. Multiplying by it is much faster than dividing.
Exact reciprocal(int n) {
  static const std::array<Exact, 28> table = [] {
    std::array<Exact, 28> values;
    for (std::size_t i = 1; i < values.size(); ++i) values[i] = 1 / Exact{i};
    return values;
  }();
  return table[n];
}

}  // namespace

#if !defined(_WIN32) && !defined(__APPLE__)

Exact::Exact(WideReal value) : Exact(static_cast<double>(value)) {
  if (isfinite(*this)) *this += static_cast<double>(value - static_cast<double>(value));
}

WideReal Exact::wide_real() const {
  const auto nearest = static_cast<double>(*this);
  return std::isfinite(nearest) ? WideReal{nearest} + static_cast<double>(*this - nearest) : nearest;
}

#else

Exact::Exact(WideReal value) : Exact(Exact{value.nearest} + value.rest) {}

WideReal Exact::wide_real() const {
  WideReal wide = static_cast<double>(*this);
  if (std::isfinite(wide.nearest)) wide.rest = static_cast<double>(*this - wide.nearest);
  return wide;
}

#endif

// With m from 0.7 to 1.4, log(m 2^k) = k log(2) + 2 atanh((m - 1) / (m + 1)).
Exact Exact::logarithm() const {
  if (!(*this > 0 && *this < infinity)) return std::log(*this < 0 ? -1.0 : static_cast<double>(*this));
  int k = 0;
  Exact m = frexp(*this, &k);
  if (m < 1 / std::numbers::sqrt2) {
    m *= 2;
    --k;
  }
  const Exact z = (m - 1) / (m + 1);
  Exact series = 0;
  for (int n = 25; n >= 3; n -= 2) series = (series + reciprocal(n)) * (z * z);
  return Exact{k} * ln2_high + (2 * z + (2 * z * series + Exact{k} * ln2_low));
}

// With |r| <= log(2) / 2, exp(k log(2) + r) = 2^k exp(r).
Exact Exact::exponential() const {
  const auto rough = static_cast<double>(*this);
  if (!(std::abs(rough) < 12000)) return std::exp(rough);  // 0, infinity or NaN
  const auto k = static_cast<int>(std::lround(rough * std::numbers::log2e));
  const Exact r = (*this - Exact{k} * ln2_high) - Exact{k} * ln2_low;
  Exact series = 1;
  for (int n = 16; n >= 1; --n) series = 1 + series * (r * reciprocal(n));
  return ldexp(series, k);
}

Exact Exact::sine() const {
  const Exact square = *this * *this;
  Exact series = 1;
  for (int n = 26; n >= 2; n -= 2) series = 1 - series * (square * reciprocal(n) * reciprocal(n + 1));
  return *this * series;
}

std::ostream& Exact::write(std::ostream& stream) const {
  if (*this == floor(*this) && *this != 0 && abs(*this) <= UINT64_MAX)
    return stream << (*this < 0 ? "-" : "") << static_cast<std::uint64_t>(abs(*this));
  const auto nearest = static_cast<double>(*this);
  if (std::isnormal(nearest) || *this == nearest || isnan(*this)) return stream << nearest;
  // It is outside the range of float64.
  const Exact ln10 = log(Exact{10});
  const Exact digits = log(abs(*this)) / ln10;
  const auto power = static_cast<int>(floor(digits));
  const std::streamsize precision = stream.precision(15);
  stream << (*this < 0 ? "-" : "") << static_cast<double>(exp((digits - power) * ln10));
  stream.precision(precision);
  return stream << (power > 0 ? "e+" : "e") << power;
}

}  // namespace ogive::detail
