#pragma once

// KdeSum's inputs, and how it loads tiles of them into shared memory.

#include <cstdint>

#include "kde/direct/gpu/scaled_sum.hpp"
#include "numeric/floats.hpp"
#include "ogive/gpu/work_group.hpp"
#include "ogive/kernel.hpp"

namespace ogive::gpu {

/// Points as rows, with strides in elements.
template <class Real>
struct Matrix {
  const Real* data;
  std::int64_t rows;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// How a work-group divides its work. Shared memory holds `chunk` rows of query coordinates, `chunk` rows of
/// sample coordinates and one row of penalties.
struct KdeTiling {
  std::uint32_t query_items;  ///< work-items along the queries; a power of two
  std::uint32_t tile_queries;
  std::uint32_t tile_samples;
  std::uint32_t chunk;        ///< dimensions in shared memory at once
  std::uint32_t column_bits;  ///< 2^column_bits >= chunk work-items load each point
  std::uint32_t query_pitch;
  std::uint32_t sample_pitch;
  std::uint32_t parts;
  std::int64_t part_samples;
};

template <class Real>
struct KdeInputs {
  Matrix<Real> samples;
  Matrix<Real> queries;
  const Real* penalties;  ///< null for equal weights
  std::uint32_t dimensions;
  Real prescale;
  Real rate;
  KdeTiling tiling;
  ScaledSum<Real>* sums;  ///< parts x queries
  bool resume;            ///< whether `sums` already holds the sums of earlier batches
  std::uint32_t* errors;
  /// Null, or a word that makes the kernel do nothing unless it is set: that the tensor cores have given up.
  const std::uint32_t* needed;

  // Only for a General kernel.
  Kernel kernel;
  Real stretch;
  const std::int64_t* excluded;  ///< as in KdeJob
  const Real* stretches;         ///< may be null
  std::int64_t first_sample;     ///< the index of this batch's first sample
};

/// Reads a word that other work-groups may be writing, so that every work-item gets the same value.
template <class Group>
OGIVE_DEVICE std::uint32_t read_together(const Group& group, const std::uint32_t* word) {
  auto* copy = shared_array<std::uint32_t>(group);
  group.barrier();
  if (group.item() == 0) *copy = *static_cast<const volatile std::uint32_t*>(word);
  group.barrier();
  const std::uint32_t value = *copy;
  group.barrier();
  return value;
}

/// Transposes `count` points into rows of shared memory, with zeros past the last point. Each work-item has
/// Depth loads in flight, and returns whether the values that it loaded are finite.
template <std::uint32_t Depth, class Group, class Real>
OGIVE_DEVICE bool load_rows(const Group& group, const KdeInputs<Real>& in, const Matrix<Real>& points,
                            std::int64_t first, std::uint32_t count, std::uint32_t first_column,
                            std::uint32_t columns, Real* rows, std::uint32_t pitch) {
  const std::uint32_t column = group.item() & ((1U << in.tiling.column_bits) - 1);
  if (column >= columns) return true;
  const std::uint32_t stride = group.size() >> in.tiling.column_bits;
  const auto present = static_cast<std::uint32_t>(detail::lesser<std::int64_t>(count, points.rows - first));
  const Real* from = points.data + first * points.row_stride + (first_column + column) * points.column_stride;
  bool finite = true;
  OGIVE_NO_UNROLL
  for (std::uint32_t i = group.item() >> in.tiling.column_bits; i < count; i += Depth * stride) {
    Real values[Depth];
    OGIVE_UNROLL
    for (std::uint32_t k = 0; k < Depth; ++k) {
      values[k] = i + k * stride < present ? from[(i + k * stride) * points.row_stride] : 0;
    }
    OGIVE_UNROLL
    for (std::uint32_t k = 0; k < Depth; ++k) {
      finite &= detail::is_finite(values[k] * in.prescale);
      if (i + k * stride < count) rows[column * pitch + i + k * stride] = values[k] * in.prescale;
    }
  }
  return finite;
}

}  // namespace ogive::gpu
