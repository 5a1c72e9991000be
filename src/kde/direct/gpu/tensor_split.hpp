#pragma once

// The small kernels round TensorSum (tensor_sum.hpp). Each is limited by memory bandwidth.

#include <cmath>
#include <cstdint>

#include "kde/direct/gpu/tensor_cores.hpp"
#include "kde/direct/gpu/warp.hpp"
#include "numeric/floats.hpp"

namespace ogive::gpu {

inline constexpr std::uint32_t block_points = 16;
/// A block of points in one chunk of product_group dimensions: for each half of the chunk, a warp's high
/// fragments and then its low ones.
inline constexpr std::uint32_t block_fragments = 4 * warp_size;

OGIVE_PORTABLE std::uint32_t chunks_of(std::uint32_t dimensions) {
  return detail::ceil_div<std::uint32_t>(dimensions, detail::product_group);
}

/// The places of a point's numbers. Norms and penalties are in the units of an exponent of 2.
enum PointNumber : std::uint8_t {
  unit_of_halves,  ///< for a query, times 2 * rate
  point_offset,    ///< a query's norm; a sample's norm and penalty, negated
  closeness        ///< a sample's norm, times least_product_share
};

/// Clears the sums, and takes the mean of some samples as the centre. That affects only the speed.
struct StartTensorSum {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr std::int64_t centre_samples = 64;

  KdeInputs<float> in;
  std::int64_t sums;
  float* centre;
  std::uint32_t* given_up;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, sums, [&](std::int64_t i) { in.sums[i] = {}; });
    for_each_index(group, in.dimensions, [&](std::int64_t j) {
      const std::int64_t count = detail::lesser(in.samples.rows, +centre_samples);
      const std::int64_t step = in.samples.rows / count * in.samples.row_stride;
      float sum = 0;
      for (std::int64_t i = 0; i < count; ++i)
        sum += in.samples.data[i * step + j * in.samples.column_stride];
      centre[j] = sum * in.prescale / static_cast<float>(count);
      if (j == 0) *given_up = 0;
    });
  }
};

/// Centres each point, scales it by a power of two, and splits each coordinate into a high and a low float16.
/// A warp takes a block of points. It gives up on a point that is not finite or is vastly far out.
struct SplitIntoHalves {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr float largest_norm = 1e30F;

  KdeInputs<float> in;
  bool are_queries;
  std::int64_t padded_rows;
  const float* centre;
  float least_share;
  SplitPoints to;
  std::uint32_t* given_up;

  template <class Group>
  OGIVE_DEVICE void operator()([[maybe_unused]] const Group& group) const {
#ifdef OGIVE_TENSOR_CORES
    split(group);
#endif
  }

#ifdef OGIVE_TENSOR_CORES
  template <class Group>
  OGIVE_DEVICE void split(const Group& group) const {
    const Matrix<float> points = are_queries ? in.queries : in.samples;
    const std::uint32_t chunks = chunks_of(in.dimensions);
    for_each_index(group, padded_rows / block_points * warp_size, [&](std::int64_t index) {
      const std::uint32_t lane = index % warp_size;
      const std::int64_t first_row = index / warp_size * block_points + lane / 4;
      const auto read = [&](int half, std::uint32_t j) {
        const std::int64_t row = first_row + 8 * half;
        if (row >= points.rows || j >= in.dimensions) return 0.0F;
        return fmaf(points.data[row * points.row_stride + j * points.column_stride], in.prescale, -centre[j]);
      };
      const float scales[2] = {
          measure(first_row, points.rows, lane, [&](std::uint32_t j) { return read(0, j); }),
          measure(first_row + 8, points.rows, lane, [&](std::uint32_t j) { return read(1, j); })};
      Fragment* fragments = to.fragments + index / warp_size * chunks * block_fragments + lane;
      for (std::uint32_t step = 0; step < 2 * chunks; ++step) {
        Fragment high;
        Fragment low;
        OGIVE_UNROLL
        for (int word = 0; word < 4; ++word) {
          // The left factor alternates between its two points. The right one is two operands, a point in
          // each.
          const int half = are_queries ? word % 2 : word / 2;
          const std::uint32_t j = 16 * step + 4 * (lane % 4) + 2 * (are_queries ? word / 2 : word % 2);
          const float scale = half == 0 ? scales[0] : scales[1];
          high.values[word] = low.values[word] = 0;
          OGIVE_UNROLL
          for (std::uint32_t k = 0; k < 2; ++k) {
            const float x = read(half, j + k) * scale;
            const auto rounded = detail::narrow<Float16>(x);
            high.values[word] |= std::uint32_t{rounded.bits} << 16 * k;
            low.values[word] |= std::uint32_t{detail::narrow<Float16>(x - detail::widen(rounded)).bits}
                                << 16 * k;
          }
        }
        fragments[2 * step * warp_size] = high;
        fragments[(2 * step + 1) * warp_size] = low;
      }
    });
  }

  /// Writes a point's numbers, and returns the scale that brings its largest coordinate to about 2^13.
  template <class Read>
  OGIVE_DEVICE float measure(std::int64_t row, std::int64_t rows, std::uint32_t lane, Read read) const {
    double square = 0;
    float most = 0x1p-80F;
    for (std::uint32_t j = lane % 4; j < in.dimensions; j += 4) {
      const float x = read(j);
      square = fma(double{x}, double{x}, square);
      most = fmaxf(most, fabsf(x));
    }
    for (int other = 1; other < 4; other *= 2) {
      square += from_partner(square, other);
      most = fmaxf(most, from_partner(most, other));
    }
    const auto norm = static_cast<float>(square * in.rate);
    if (!(norm < largest_norm)) *given_up = 1;
    const float unit =
        detail::bit_cast<float>(detail::bit_cast<std::uint32_t>(most) & 0x7F800000U) * 0x1p-13F;
    const float penalty = row >= rows                               ? detail::infinity<float>
                          : in.penalties != nullptr && !are_queries ? in.penalties[row] * in.rate
                                                                    : 0;
    if (lane % 4 == 0) {
      to.numbers[row] = are_queries ? Pack<float, 4>{{2 * in.rate * unit, norm, 0, 0}}
                                    : Pack<float, 4>{{unit, -(norm + penalty), least_share * norm, 0}};
    }
    return 1 / unit;
  }
#endif
};

/// Adds a batch's parts to each query's sum, unless TensorSum has given up.
struct KeepTensorSums {
  static constexpr std::uint32_t max_group_size = 256;

  const ScaledSum<float>* part_sums;
  std::uint32_t parts;
  std::int64_t queries;
  const std::uint32_t* given_up;
  ScaledSum<float>* sums;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    if (*given_up != 0) return;
    for_each_index(group, queries, [&](std::int64_t query) {
      ScaledSum<float> total = sums[query];
      for (std::uint32_t part = 0; part < parts; ++part) total = total + part_sums[part * queries + query];
      sums[query] = total;
    });
  }
};

}  // namespace ogive::gpu
