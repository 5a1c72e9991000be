#pragma once

// Reads a block of what is to be summed, as float64. Each function returns `block`, or the numbers in place.

#include <cstdint>
#include <utility>

#include "core/storage.hpp"
#include "histogram/cpu/cells.hpp"
#include "histogram/cpu/simd_histogram.hpp"

namespace ogive::cpu {

/// Integers have `centre` subtracted before they are rounded. Floats are left as they are.
inline const double* read_numbers(const detail::FlatArray& array, std::int64_t first, std::int64_t count,
                                  double* block, double centre = 0) {
  const DType dtype = array.dtype();
  return detail::with_storage(dtype, [&]<class Stored>(Stored) -> const double* {
    if constexpr (std::is_same_v<Stored, double>) {
      return read_samples(array.elements, first, count, block);
    } else {
      Block<Stored> gathered;
      const Stored* raw = read_samples(array.elements, first, count, gathered.data());
      if constexpr (std::is_same_v<Stored, float>) {
        simd_widen(raw, count, block);
      } else {
        for (std::int64_t i = 0; i < count; ++i)
          block[i] = detail::load_as<double>(reinterpret_cast<const std::byte*>(raw + i), dtype, false,
                                             is_floating(dtype) ? 0 : centre);
      }
      return block;
    }
  });
}

inline const double* read_product(const detail::WeightSource& source, std::int64_t first, std::int64_t count,
                                  double* block) {
  const detail::Product& product = source.product;
  const auto array_of = [&](const detail::Factor& factor) -> auto& {
    return factor.is_value ? *source.values : source.weights;
  };
  if (product.count == 1 && product.factors[0].piece == detail::Factor::Piece::whole)
    return read_numbers(array_of(product.factors[0]), first, count, block);
  Block<double> converted;
  Block<bool> present;
  bool in_pieces = false;
  const double* factors = nullptr;
  const double* terms = nullptr;
  for (int i = 0; i < product.count; ++i) {
    const detail::Factor& factor = product.factors[i];
    const detail::FlatArray& array = array_of(factor);
    double* room = i == 0 && !(product.count > 1 && product.repeats(1)) ? block : converted.data();
    if (factor.piece == detail::Factor::Piece::whole) {
      if (!product.repeats(i)) factors = read_numbers(array, first, count, room);
    } else if (!product.repeats(i)) {
      if (!std::exchange(in_pieces, true)) present.fill(true);
      Block<std::uint64_t> gathered;
      const auto* bytes =
          reinterpret_cast<const std::byte*>(read_samples(array.elements, first, count, gathered.data()));
      for (std::int64_t k = 0; k < count; ++k)
        room[k] = factor.piece_of(detail::load<std::uint64_t>(bytes + 8 * k, false),
                                  array.dtype() == DType::int64, present[k]);
      factors = room;
    }
    if (i > 0) simd_multiply(terms, factors, count, factor.remainder, block);
    terms = i > 0 ? block : factors;
  }
  for (std::int64_t k = 0; in_pieces && k < count; ++k) block[k] = present[k] ? terms[k] : 0;
  return block;
}

/// The weights, their power or their product.
inline const double* read_floats(const detail::WeightSource& source, std::int64_t first, std::int64_t count,
                                 double* block) {
  if (source.is_product()) return read_product(source, first, count, block);
  if (!source.power) return read_numbers(source.weights, first, count, block);
  const detail::Power power = *source.power;
  const double* numbers = read_numbers(source.weights, first, count, block, power.centre);
  simd_raise(numbers, count, power, is_floating(source.weights.dtype()) ? power.centre : 0, block);
  return block;
}

}  // namespace ogive::cpu
