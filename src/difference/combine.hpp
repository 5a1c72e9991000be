#pragma once

#include <cstdint>
#include <type_traits>

#include "core/storage.hpp"
#include "numeric/floats.hpp"
#include "numeric/keys.hpp"
#include "ogive/binary_op.hpp"
#include "ogive/detail/portable.hpp"

namespace ogive::detail {

/// The functor for a BinaryOp, shared by every back end. Signed integers are stored as unsigned. `flip` is
/// their sign bit (0 for unsigned types), and XOR with it makes an unsigned comparison give the signed order.
template <class T, BinaryOp Op>
struct Combine {
  BitsOf<T> flip = 0;

  OGIVE_PORTABLE T operator()(T a, T b) const {
    if constexpr (std::is_same_v<T, Time64>) {
      const Combine<std::uint64_t, Op> ticks{flip};
      const auto result = ticks(static_cast<std::uint64_t>(a.ticks), static_cast<std::uint64_t>(b.ticks));
      return {a.ticks == INT64_MIN || b.ticks == INT64_MIN ? INT64_MIN : static_cast<std::int64_t>(result)};
    } else if constexpr (std::is_class_v<T>) {
      // 16-bit floats. float has over twice their precision, so the double rounding is still correct.
      return narrow<T>(Combine<float, Op>{}(widen(a), widen(b)));
    } else if constexpr (Op == BinaryOp::subtract) {
      return static_cast<T>(a - b);
    } else if constexpr (Op == BinaryOp::add) {
      return static_cast<T>(a + b);
    } else if constexpr (Op == BinaryOp::multiply) {
      return static_cast<T>(1U * a * b);  // unsigned, since 16-bit factors could overflow an int
    } else if constexpr (Op == BinaryOp::bitwise_xor) {
      return static_cast<T>(a ^ b);
    } else if constexpr (std::is_floating_point_v<T>) {
      const bool is_nan = a != a;  // NOLINT(misc-redundant-expression)
      return is_nan || (Op == BinaryOp::minimum ? a <= b : a >= b) ? a : b;
    } else {
      return ((a ^ flip) < (b ^ flip)) == (Op == BinaryOp::minimum) ? a : b;
    }
  }
};

/// Calls `visit(T{}, combine)` with the Combine for `op`. The entry point has checked that T supports `op`.
template <class T, class Visit>
void with_combine(BinaryOp op, BitsOf<T> flip, Visit visit) {
  switch (op) {
    case BinaryOp::subtract: return visit(T{}, Combine<T, BinaryOp::subtract>{flip});
    case BinaryOp::add: return visit(T{}, Combine<T, BinaryOp::add>{flip});
    case BinaryOp::minimum: return visit(T{}, Combine<T, BinaryOp::minimum>{flip});
    case BinaryOp::maximum: return visit(T{}, Combine<T, BinaryOp::maximum>{flip});
    case BinaryOp::multiply:
      if constexpr (!std::is_same_v<T, Time64>) visit(T{}, Combine<T, BinaryOp::multiply>{flip});
      return;
    case BinaryOp::bitwise_xor:
      if constexpr (std::is_integral_v<T>) visit(T{}, Combine<T, BinaryOp::bitwise_xor>{flip});
      return;
  }
}

/// The same, with T the storage type of `dtype`.
template <class Visit>
void with_combine(DType dtype, BinaryOp op, Visit visit) {
  const auto with_type = [&]<class T>(T) { with_combine<T>(op, KeyCode<BitsOf<T>>::of(dtype).flip, visit); };
  if (dtype == DType::time64) return with_type(Time64{});
  with_storage(dtype, with_type);
}

}  // namespace ogive::detail
