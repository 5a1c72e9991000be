#pragma once

// Turns an edge into its threshold: the key of the smallest value of the sample's type that is not below
// it. Kernels then compare in that type, exactly, whatever the type of the edges.

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>

#include "exact.hpp"
#include "ogive/detail/keys.hpp"

namespace ogive::detail {

/// With `beyond`, the value must be above the edge: that ends a closed last bin.
template <class Real, class Edge>
std::optional<BitsOf<Real>> float_threshold(Edge edge, bool beyond) {
  using Both = std::conditional_t<std::is_floating_point_v<Edge>, double, Exact>;
  auto nearest = static_cast<Real>(edge);
  const auto rounded = static_cast<Both>(nearest);
  const bool step_up = beyond ? rounded <= static_cast<Both>(edge) : rounded < static_cast<Both>(edge);
  if (step_up && nearest == infinity<Real>) return std::nullopt;
  if (nearest == 0) nearest = step_up ? Real{0} : -Real{0};  // two keys, one value
  return float_code<Real>().key(bit_cast<BitsOf<Real>>(nearest)) + (step_up ? 1 : 0);
}

/// The same for an integer dtype. There is none for an edge above the type's greatest value.
class IntegerThresholds {
 public:
  explicit IntegerThresholds(DType dtype) {
    const int bits = dtype == DType::boolean ? 1 : 8 * size_of(dtype);
    zero_key_ = is_signed_integer(dtype) ? Wide{1} << (bits - 1) : 0;
    first_key_ = dtype == DType::time64 ? 1 : 0;
    last_key_ = (Wide{1} << bits) - 1;
  }

  template <class Edge>
  std::optional<std::uint64_t> operator()(Edge edge, bool beyond) const {
    const Wide key = zero_key_ + (beyond ? whole(edge, false) + 1 : whole(edge, true));
    if (key > last_key_) return std::nullopt;
    return static_cast<std::uint64_t>(greater(key, first_key_));
  }

 private:
  __extension__ using Wide = __int128;

  template <class Edge>
  static Wide whole(Edge edge, bool up) {
    if constexpr (std::is_floating_point_v<Edge>) {
      if (std::abs(edge) >= 0x1p62) return static_cast<Wide>(clamp(edge, -0x1p65, 0x1p65));
      return static_cast<std::int64_t>(up ? std::ceil(edge) : std::floor(edge));
    } else {
      return edge;
    }
  }

  Wide zero_key_;
  Wide first_key_;
  Wide last_key_;
};

}  // namespace ogive::detail
