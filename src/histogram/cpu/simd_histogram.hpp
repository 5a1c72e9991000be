#pragma once

// The Highway kernels between a block's slots and its totals.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>

#include "axis/locator.hpp"
#include "histogram/cells.hpp"
#include "numeric/exact_sum.hpp"

namespace ogive::cpu {

/// IndexRule::marked on values that are float32, float64 or uint64.
void simd_mark_nan(const detail::IndexRule& rule, DType dtype, const void* values, std::size_t count,
                   std::uint32_t* slots);

/// cells[i] = rule.add(so_far[i], slots[i], none). `cells` may be `so_far`.
void simd_add_indices(const detail::IndexRule& rule, const std::uint32_t* so_far, const std::uint32_t* slots,
                      std::size_t count, std::uint32_t none, std::uint32_t* cells);

/// Sets a cell to `none` unless its flag is `keeps`.
void simd_leave_out(const std::uint8_t* flags, bool keeps, std::size_t count, std::uint32_t none,
                    std::uint32_t* cells);

/// An even axis whose rule marks no NaN, and its samples.
template <class Value>
struct PlaneAxis {
  detail::Locator<Value> locator;
  detail::IndexRule rule;
  const Value* values;
};

/// Increments the cell of each of `count` samples in `table`, which is in C order, and whose entry `none`
/// ends with any value.
template <class Value>
using PlaneKernel = void (*)(PlaneAxis<Value> x, PlaneAxis<Value> y, std::size_t count, std::uint32_t none,
                             std::uint32_t* table);
using PlaneKernels = std::tuple<PlaneKernel<float>, PlaneKernel<double>>;
PlaneKernels best_plane_kernels();

/// The read is volatile so that it happens once: another thread may be rewriting the caller's weights, and
/// the fields of a term must all come from one value.
inline detail::Term term_of(const volatile double& weight) {
  const double value = weight;
  return detail::Limbs<double>::split(detail::bit_cast<std::uint64_t>(value), true);
}

void simd_widen(const float* from, std::size_t count, double* to);

/// The limbs at which the terms of some weights start, or nothing if one is not finite.
std::optional<detail::LimbSpan> simd_limb_span(const double* weights, std::size_t count);

/// A limb so wide that it takes whole terms, 2^42 of them, with no carry.
__extension__ using WideLimb = __int128;

inline WideLimb units_of(const detail::Term& term) {
  return term.low + (WideLimb{term.high} << detail::limb_bits);
}

/// Rows of limbs for the cells from `first_cell` on, each with one more at its end for all other cells.
struct LimbRows {
  WideLimb* limbs;
  int first_limb;
  std::uint32_t first_cell;
  std::uint32_t cells;

  std::size_t pitch() const { return std::size_t{cells} + 1; }
  std::uint32_t place(std::uint32_t cell) const { return detail::lesser(cell - first_cell, cells); }
  WideLimb* row(int limb) const { return limbs + (limb - first_limb) * pitch(); }
};

/// Adds weights to their cells. `span` is what simd_limb_span found for them, and is not empty. A weight that
/// lies outside it, because it is zero or has been rewritten since, goes to the nearest limb of the span.
void simd_add_weights(const double* weights, const std::uint32_t* cells, std::size_t count,
                      detail::LimbSpan span, const LimbRows& rows);

/// `low + high * 2^bits` units. Neither half of one weight is beyond 2^bits.
struct alignas(16) Pair {
  static constexpr int bits = 47;
  static constexpr std::int64_t max_terms = (std::int64_t{1} << (63 - bits)) - 1;

  std::int64_t low;
  std::int64_t high;
};

/// Copies of a pair for each cell and one for none, which weights take in turn. `pitch` is 0 for one copy.
struct PairTable {
  static constexpr std::uint32_t turns = 2;
  static constexpr std::size_t max_count = 512;
  /// Beyond, the high half would count units that float64 cannot round to.
  static constexpr int max_position = 2 * detail::exponent_bias<double> - 1 - Pair::bits;

  Pair* pairs;
  std::uint32_t pitch;
  int position;  ///< a unit is 2^position times the least float64
};

/// Adds up to `max_count` weights to their cells if every one is exactly a pair, and says whether it did.
bool simd_add_pairs(const double* weights, const std::uint32_t* cells, std::size_t count,
                    const PairTable& table);

/// The greatest magnitude, which a NaN may or may not be.
double simd_greatest_size(const double* weights, std::size_t count);

/// The range of the keys of `count` samples of `dtype`.
detail::KeyRange simd_key_range(DType dtype, const void* samples, std::size_t count);

}  // namespace ogive::cpu
