#include "axis/wrap.hpp"

#include <algorithm>
#include <bit>

#include "core/text.hpp"
#include "numeric/exact.hpp"
#include "ogive/axis.hpp"

namespace ogive::detail {
namespace {

/// With a larger unit, the part of a 64-bit integer that is below it might not fit a float64.
constexpr int max_unit = 53;
/// The bits of a limit in fixed point, so that twice the period fits 128 bits.
constexpr int max_limit_bits = 126;

Binary binary_of(double x) {
  return Format::of(DType::float64).decode(bit_cast<std::uint64_t>(x));
}

/// The exponent of the lowest bit that is set.
int unit_of(const Binary& x) {
  return x.mantissa == 0 ? max_unit : x.exponent - 63 + std::countr_zero(x.mantissa);
}

Fixed in_units(const Binary& x, int unit) {
  if (x.mantissa == 0) return {};
  const Fixed units = Fixed{x.mantissa >> std::countr_zero(x.mantissa)} << (unit_of(x) - unit);
  return x.negative ? -units : units;
}

RealWrap real_wrap(DType dtype, double lo, double hi) {
  const Binary first = binary_of(lo);
  const Binary last = binary_of(hi);
  const int unit = std::min({unit_of(first), unit_of(last), max_unit});
  if (std::max(first.exponent, last.exponent) - unit >= max_limit_bits) {
    refuse("range",
           "limits below 1e53 for a circular axis, and neither 1e21 times the other unless that is 0",
           {"[", lo, ", ", hi, "]"}, {}, ';');
  }
  const auto [period, rest] = RealWrap::two_sum(hi, -lo);
  const Fixed start = in_units(first, unit);
  RealWrap wrap{
      Format::of(dtype), dtype, lo, hi, period, rest, unit, start, in_units(last, unit) - start, {}};
  if (lo != 0) {
    const Fixed size =
        wrap.remainder(first.mantissa >> std::countr_zero(first.mantissa), unit_of(first) - unit);
    wrap.start_remainder = first.negative ? wrap.difference({}, size) : size;
  }
  return wrap;
}

}  // namespace

Wrap wrap_for(const Axis& axis, DType dtype) {
  const auto [lo, hi] = std::visit(
      [](const auto& edges) { return std::pair<Exact, Exact>(edges.front(), edges.back()); }, axis.edges());
  if (!isfinite(lo) || !isfinite(hi) || lo == hi)
    refuse("range", "finite limits that differ, for a circular axis", {"[", lo, ", ", hi, "]"});
  if (!std::holds_alternative<std::vector<double>>(axis.edges())) {
    if (!is_floating(dtype) && hi <= INT64_MAX) {
      IntegerWrap wrap{Format::of(dtype), static_cast<std::int64_t>(lo), static_cast<std::uint64_t>(hi - lo),
                       0};
      wrap.lo_remainder = wrap.remainder(Format::of(DType::int64).decode(wrap.lo));
      return wrap;
    }
    if (std::max(-lo, hi) > 0x1p53)
      refuse("samples", "integers, and a circular axis of int64 edges, since those pass 2^53", name(dtype),
             {}, ';');
  }
  return real_wrap(dtype, static_cast<double>(lo), static_cast<double>(hi));
}

}  // namespace ogive::detail
