#pragma once

// Declares the Highway kernels of the simd_*.cpp files here, and the data that they work on.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>

#include "axis/locator.hpp"
#include "histogram/cells.hpp"
#include "histogram/job.hpp"
#include "numeric/exact_sum.hpp"
#include "system/int128.hpp"

namespace ogive::cpu {

/// One core's data caches on an AMD Zen 3, where the kernels were tuned. They bound the tables' sizes.
inline constexpr std::size_t l1_cache_bytes = std::size_t{32} << 10U;
inline constexpr std::size_t l2_cache_bytes = std::size_t{512} << 10U;

/// detail::read_block, but faster for common layouts. `count` is not 0.
const void* simd_read(const detail::Elements& from, std::int64_t first, std::int64_t count, void* block);

template <class T>
const T* read_samples(const detail::Elements& from, std::int64_t first, std::int64_t count, T* block) {
  if (from.dense()) return reinterpret_cast<const T*>(from.data) + first;
  return static_cast<const T*>(simd_read(from, first, count, block));
}

/// detail::value_of for samples of 8 or 16 bits.
void simd_widen_samples(DType dtype, const void* from, std::size_t count, void* to);

/// RealWrap::in_floats for each of `samples`.
void simd_wrap(const detail::RealWrap& wrap, const double* samples, std::size_t count, double* wrapped);

/// IndexRule::with_nan for each of `values`, which are float32, float64 or uint64.
void simd_mark_nan(const detail::IndexRule& rule, DType dtype, const void* values, std::size_t count,
                   std::uint32_t* slots);

/// cells[i] = rule.add(so_far[i], slots[i], none). `cells` may be `so_far`.
void simd_add_indices(const detail::IndexRule& rule, const std::uint32_t* so_far, const std::uint32_t* slots,
                      std::size_t count, std::uint32_t none, std::uint32_t* cells);

/// Sets kept[i] to 1 if flags[i] is `keeps` and (with `narrows`) it was 1 before, or else to 0. Returns their
/// sum.
std::size_t simd_select(const std::uint8_t* flags, bool keeps, bool narrows, std::size_t count,
                        std::uint8_t* kept);

/// Sets each cell to `none` where `kept` is 0.
void simd_drop(const std::uint8_t* kept, std::size_t count, std::uint32_t none, std::uint32_t* cells);

/// An even axis, and its samples.
template <class Value>
struct EvenSamples {
  detail::Locator<Value> locator;
  detail::IndexRule rule;
  const Value* values;
};

/// Increments each sample's cell in `table`, which is in C order. Entry `none` is left with any value.
template <class Value>
using Count2dKernel = void (*)(EvenSamples<Value> x, EvenSamples<Value> y, std::size_t count,
                               std::uint32_t none, std::uint32_t* table);
using Count2dKernels = std::tuple<Count2dKernel<float>, Count2dKernel<double>>;
Count2dKernels best_count_2d_kernels();

/// Converts a weight to a term. The read is volatile so that it happens once: another thread may be rewriting
/// the caller's weights, and the fields of a term must all come from one value.
inline detail::Term term_of(const volatile double& weight) {
  const double value = weight;
  return detail::Limbs<double>::split(detail::bit_cast<std::uint64_t>(value), true);
}

void simd_widen(const float* from, std::size_t count, double* to);

/// to[i] = power.of_centred(from[i] - centre). The two arrays may be the same.
void simd_raise(const double* from, std::size_t count, const detail::Power& power, double centre, double* to);

/// to[i] = a[i] * b[i], or the remainder of that. `to` may be `a`.
void simd_multiply(const double* a, const double* b, std::size_t count, bool remainder, double* to);

/// The span of limbs at which the weights' terms start, or nothing if a weight is not finite.
std::optional<detail::LimbSpan> simd_limb_span(const double* weights, std::size_t count);

/// The CPU's limb: wide enough to add 2^42 whole terms without carrying.
using WideLimb = detail::Int128;

inline WideLimb units_of(const detail::Term& term) {
  return term.low + (WideLimb{term.high} << detail::limb_bits);
}

/// Superaccumulators for a range of cells: one row for each limb. A place is an index into a row, and each
/// row has one extra place at its end, which absorbs samples outside the range.
struct LimbRows {
  WideLimb* limbs;
  int first_limb;
  std::uint32_t first_cell;
  std::uint32_t cells;

  std::size_t pitch() const { return std::size_t{cells} + 1; }
  std::uint32_t place(std::uint32_t cell) const { return detail::lesser(cell - first_cell, cells); }
  WideLimb* row(int limb) const { return limbs + (limb - first_limb) * pitch(); }
};

/// Adds weights to their cells. `span` is their simd_limb_span, and must not be empty. A weight outside the
/// span, because it is zero or has been rewritten since, goes to the nearest limb of the span.
void simd_add_weights(const double* weights, const std::uint32_t* cells, std::size_t count,
                      detail::LimbSpan span, const LimbRows& rows);

/// Adds weights straight to an accumulator's limbs, where cell 0 is place `origin`, but not those in cell
/// `none`. The limbs of a place must be adjacent. Weights that are not finite, or for which there are no
/// limbs, add nothing. Returns whether all were finite.
bool simd_add_digits(const double* weights, const std::uint32_t* cells, std::size_t count,
                     const detail::LimbArray& limbs, std::uint32_t origin, std::uint32_t none);

/// A fixed-point number of `low + high * 2^bits` units. For one weight, both halves are within +-2^bits. A
/// sum has `bias` added to each half, so that the top bit is set long before the half could overflow.
struct alignas(16) Pair {
  static constexpr int bits = 47;
  static constexpr std::uint64_t bias = std::uint64_t{1} << 62U;

  std::uint64_t low;
  std::uint64_t high;

  static Pair zero() { return {bias, bias}; }
  bool is_full() const { return (low | high) >> 63U != 0; }
};

/// A block of weights as Pairs, in an order that suits the vectors. A misfit, which is not exactly a Pair, is
/// zero.
struct PairTerms {
  static constexpr std::size_t max_count = 512;

  alignas(64) std::array<Pair, max_count> pairs;
  std::array<std::uint16_t, max_count> misfits;  ///< their indices among the weights
  std::size_t misfit_count;
};

/// A sum for each cell and for `none`, in copies that weights alternate between. `pitch` is 0 for one copy.
struct PairTable {
  static constexpr std::uint32_t max_copies = 2;
  /// Above this, the constant that rounds a weight to the high half's units would overflow float64.
  static constexpr int max_position = 2 * detail::exponent_bias<double> - 1 - Pair::bits;

  Pair* pairs;
  std::uint32_t pitch;
  bool prefetches;  ///< for a table that outgrows the L2 cache
};

/// Converts weights to units of 2^position times the smallest positive float64.
void simd_split(const double* weights, std::size_t count, int position, PairTerms& terms);

/// Adds the terms to their cells, whose sums must not be full. Returns whether one may be full now.
bool simd_add_pairs(const PairTerms& terms, const std::uint32_t* cells, std::size_t count,
                    const PairTable& table);

/// Adds the halves of each weight's pair to its own place in `lows` and `highs`. A vector with any misfit is
/// left out: this lists the indices of its weights in `left`, and returns how many there are.
std::size_t simd_add_row(const double* weights, std::size_t count, int position, std::uint64_t* lows,
                         std::uint64_t* highs, std::uint16_t* left);

/// The largest absolute value. With a NaN among the weights, the result may or may not be NaN.
double simd_max_magnitude(const double* weights, std::size_t count);

}  // namespace ogive::cpu
