#pragma once

// How a kernel computes one term of an exact product (histogram/product.hpp) for each of its samples.

#include <cstdint>

#include "histogram/gpu/weight_column.hpp"

namespace ogive::gpu {

struct ProductColumn : WeightColumn {
  ArrayReader values;
  detail::Product product;

  static ProductColumn of(const detail::WeightSource& source) {
    return {WeightColumn::of(source), {}, source.product};
  }

  OGIVE_PORTABLE ArrayReader& array(int number) { return number == 0 ? weights : values; }

  template <class Weight, class Group, int N>
  OGIVE_DEVICE void read(const Tile& tile, std::uint64_t (&bits)[N]) const {
    convert<Weight, Group>(
        [&](int number, auto& loaded) { (number == 0 ? weights : values).read<N>(tile, 0, loaded); }, bits);
  }

  template <class Weight, class Group, int N, class Load>
  OGIVE_DEVICE void convert(Load load, std::uint64_t (&bits)[N]) const {
    double factors[N];
    double terms[N];
    std::uint32_t absent = 0;
    OGIVE_NO_UNROLL
    for (int i = 0; i < product.count; ++i) {
      const detail::Factor factor = product.factors[i];
      if (!product.repeats(i)) absent |= load_factor(load, factor, factors);
      if (i == 0) {
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < N; ++k) terms[k] = factors[k];
      } else if (factor.remainder) {
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < N; ++k) terms[k] = detail::remainder_of<Group>(terms[k], factors[k]);
      } else {
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < N; ++k) terms[k] *= factors[k];
      }
    }
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) bits[k] = detail::bit_cast<std::uint64_t>(terms[k]);
    if (absent == 0) return;
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) bits[k] = (absent >> k & 1U) != 0 ? 0 : bits[k];
  }

  /// Returns a bit for each sample that has no such factor.
  template <int N, class Load>
  OGIVE_DEVICE std::uint32_t load_factor(Load load, detail::Factor factor, double (&numbers)[N]) const {
    const ArrayReader& from = factor.is_value ? values : weights;
    std::uint64_t bits[N];
    load_wide<double>(from, [&](auto& loaded) { load(factor.is_value ? 1 : 0, loaded); }, bits);
    std::uint32_t absent = 0;
    if (factor.piece != detail::Factor::Piece::whole) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; ++k) {
        bool present = true;
        numbers[k] = factor.piece_of(bits[k], from.dtype == DType::int64, present);
        absent |= present ? 0 : 1U << k;
      }
    } else if (from.holds_floats() || detail::is_float8(from.dtype)) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; ++k) numbers[k] = detail::bit_cast<double>(bits[k]);
    } else {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; ++k) numbers[k] = static_cast<double>(static_cast<std::int64_t>(bits[k]));
    }
    return absent;
  }
};

}  // namespace ogive::gpu
