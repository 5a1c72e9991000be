#pragma once

// From a quantile to the ranks of two values, and from those values to the result. The arithmetic is NumPy's,
// step by step in float64, except where that would overflow or give NaN beside an infinity. The host and the
// kernels share it. `Math` is a Group or HostMath.

#include <cstddef>
#include <cstdint>

#include "numeric/elements.hpp"
#include "numeric/keys.hpp"
#include "ogive/quantile.hpp"

namespace ogive::detail {

/// A quantile lies `fraction` of the way from the value of rank `lower` to the next. Ranks count from 0.
struct RankPosition {
  std::int64_t lower;
  double fraction;

  OGIVE_PORTABLE std::int64_t upper() const { return lower + (fraction > 0 ? 1 : 0); }
};

/// a * b, rounded. A GPU's compiler would fuse a plain product with the addition that follows.
template <class Math>
OGIVE_DEVICE double unfused(double a, double b) {
  return Math::fma(a, b, 0.0);
}

/// The position among `count` values, of which there is at least one.
template <class Math>
OGIVE_DEVICE RankPosition position_of(QuantileMethod method, std::int64_t count, double q) {
  const auto n = static_cast<double>(count);
  // The continuous methods of Hyndman and Fan (1996).
  const auto plotting = [&](double alpha, double beta) {
    return unfused<Math>(n, q) + (alpha + unfused<Math>(q, 1 - alpha - beta)) - 1;
  };
  double index = unfused<Math>(n - 1, q);
  switch (method) {
    case QuantileMethod::inverted_cdf:
    case QuantileMethod::averaged_inverted_cdf: index = unfused<Math>(n, q) - 1; break;
    case QuantileMethod::closest_observation: index = unfused<Math>(n, q) - 1 - 0.5; break;
    case QuantileMethod::interpolated_inverted_cdf: index = plotting(0, 1); break;
    case QuantileMethod::hazen: index = plotting(0.5, 0.5); break;
    case QuantileMethod::weibull: index = plotting(0, 0); break;
    case QuantileMethod::median_unbiased: index = plotting(1 / 3.0, 1 / 3.0); break;
    case QuantileMethod::normal_unbiased: index = plotting(3 / 8.0, 3 / 8.0); break;
    default: break;
  }
  const double whole = Math::floor(index);
  auto rank = static_cast<std::int64_t>(whole);
  double fraction = index - whole;
  const bool is_odd = (rank & 1) != 0;
  switch (method) {
    case QuantileMethod::inverted_cdf:
    case QuantileMethod::higher: rank += fraction > 0 ? 1 : 0; break;
    case QuantileMethod::closest_observation: rank += fraction > 0 || !is_odd ? 1 : 0; break;
    case QuantileMethod::nearest: rank += fraction > 0.5 || (fraction == 0.5 && is_odd) ? 1 : 0; break;
    case QuantileMethod::averaged_inverted_cdf:
      rank += fraction > 0 ? 1 : 0;
      fraction = fraction > 0 ? 0 : 0.5;
      break;
    case QuantileMethod::midpoint:
    case QuantileMethod::median: fraction = fraction > 0 ? 0.5 : 0; break;
    default: break;
  }
  if (method <= QuantileMethod::nearest || rank < 0 || rank >= count - 1) fraction = 0;
  return {clamp<std::int64_t>(rank, 0, count - 1), fraction};
}

/// The keys of the two values that a quantile lies between. The fraction is negative if there are none.
struct Neighbours {
  std::uint64_t keys[2];
  double fraction;
};

/// Writes quantiles, given the keys of the values on either side.
struct QuantileWriter {
  WideKeyCode<std::uint64_t> code;
  QuantileMethod method;
  DType from;
  DType to;  ///< `from`, float32 or float64
  int width;
  std::byte* results;
  Neighbours* neighbours;  ///< null, or gets one for each result

  static QuantileWriter of(QuantileMethod method, DType from, DType to, void* results,
                           Neighbours* neighbours) {
    return {WideKeyCode<std::uint64_t>::of(from), method,    from, to, size_of(to),
            static_cast<std::byte*>(results),     neighbours};
  }

  OGIVE_PORTABLE void write_missing(std::int64_t index) const {
    store_bits(results, index, width, missing_bits(to));
    if (neighbours != nullptr) neighbours[index] = {{}, -1};
  }

  template <class Math>
  OGIVE_DEVICE void write(std::int64_t index, std::uint64_t lower, std::uint64_t upper,
                          double fraction) const {
    if (fraction == 0) upper = lower;
    if (neighbours != nullptr) neighbours[index] = {{lower, upper}, fraction};
    if (from == DType::boolean) {
      lower = lesser<std::uint64_t>(lower, 1);
      upper = lesser<std::uint64_t>(upper, 1);
    }
    std::uint64_t bits = code.bits(lower);
    if (from == DType::time64) {
      bits += ticks_between(static_cast<std::int64_t>(bits), upper - lower, fraction);
    } else if (from != to || lower != upper) {
      bits = narrowed(between<Math>(lower, upper, fraction));
    }
    store_bits(results, index, width, bits);
  }

 private:
  OGIVE_PORTABLE double number(std::uint64_t key) const {
    const std::uint64_t bits = code.bits(key);
    return load_as<double>(reinterpret_cast<const std::byte*>(&bits), from, false);
  }

  template <class Math>
  OGIVE_DEVICE double between(std::uint64_t lower, std::uint64_t upper, double fraction) const {
    const double a = number(lower);
    const double b = number(upper);
    if (lower == upper) return a;
    if (!is_finite(a) || !is_finite(b)) return is_finite(b) || (!is_finite(a) && fraction < 0.5) ? a : b;
    if (method == QuantileMethod::median) return is_finite(a + b) ? (a + b) / 2 : a / 2 + b / 2;
    const double gap = from < DType::float16 ? static_cast<double>(upper - lower) : b - a;
    if (!is_finite(gap)) return unfused<Math>(a, 1 - fraction) + unfused<Math>(b, fraction);
    return fraction < 0.5 ? a + unfused<Math>(gap, fraction) : b - unfused<Math>(gap, 1 - fraction);
  }

  OGIVE_PORTABLE std::uint64_t ticks_between(std::int64_t first, std::uint64_t gap, double fraction) const {
    if (fraction == 0.5) {
      const bool is_negative = static_cast<std::int64_t>(static_cast<std::uint64_t>(first) + gap / 2) < 0;
      return method == QuantileMethod::median && !is_negative ? gap / 2 : gap - gap / 2;
    }
    const auto part = static_cast<std::uint64_t>(static_cast<double>(gap) * lesser(fraction, 1 - fraction));
    return fraction < 0.5 ? part : gap - part;
  }

  OGIVE_PORTABLE std::uint64_t narrowed(double x) const {
    if (to == DType::float64) return bit_cast<std::uint64_t>(x);
    const auto single = static_cast<float>(x);
    if (to == DType::float32) return bit_cast<std::uint32_t>(single);
    return to == DType::float16 ? narrow<Float16>(single).bits : narrow<BFloat16>(single).bits;
  }
};

}  // namespace ogive::detail
