#pragma once

// Direct Gaussian sums. A group takes a tile of queries and one part of the samples, which it streams through
// local memory. Its items are laid out as query lanes by sample lanes, so that few queries still fill it. In
// each step an item finds Queries x Samples squared distances r, and adds their 2^(shift - rate * r).
// When a step's sum is too large the shift is lowered and that step alone is redone, so far tails cost no
// second pass. There are no float atomics: every sum has a fixed order. Limited by the exponential units in
// one dimension, and by the FMA units from three.

#include <cstdint>

#include "ogive/detail/data_error.hpp"
#include "ogive/detail/floats.hpp"
#include "ogive/gpu/scaled_sum.hpp"
#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// Points as rows, with strides in elements.
template <class Real>
struct Matrix {
  const Real* data;
  std::int64_t rows;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// How a group lays out its work. Local memory has `chunk` rows of query coordinates, `chunk` rows of sample
/// coordinates and a row of the samples' penalties.
struct KdeTiling {
  std::uint32_t query_lanes;  ///< a power of two
  std::uint32_t tile_queries;
  std::uint32_t tile_samples;
  std::uint32_t chunk;        ///< dimensions in local memory at once
  std::uint32_t column_bits;  ///< 2^column_bits items load one point, and that is at least `chunk`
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
  bool resume;            ///< whether they hold the sums of earlier samples
  std::uint32_t* errors;
};

/// KdeSum's Dimensions when the number is known only at run time, and when it exceeds a chunk.
inline constexpr int any_dimensions = 0;
inline constexpr int chunked_dimensions = -1;

template <class Real, int Queries, int Samples, int Dimensions>
struct KdeSum {
  static constexpr std::uint32_t max_group_size = 256;
  /// As many as the squared distances leave registers for.
  static constexpr bool large = sizeof(Real) * Queries * Samples > 128 || Dimensions == chunked_dimensions;
  static constexpr int groups_per_unit = Queries == 1 ? 4 : large ? 2 : 3;
  /// A new shift puts the largest term near 2^-headroom, and stands until a step's sum passes too_large.
  static constexpr Real headroom = 48;
  static constexpr Real too_large = 0x1p48;

  KdeInputs<Real> in;

  using Squares = Real[Queries][Samples];

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const std::int64_t tiles = detail::ceil_div<std::int64_t>(in.queries.rows, in.tiling.tile_queries);
    // With no queries, the samples are still checked.
    const std::int64_t tasks = detail::greater<std::int64_t>(tiles, 1) * in.tiling.parts;
    for (std::int64_t task = group.index(); task < tasks; task += group.count()) {
      const std::int64_t first_query = task / in.tiling.parts * in.tiling.tile_queries;
      const std::int64_t part = task % in.tiling.parts;
      ScaledSum<Real> totals[Queries];
      sum_part(group, first_query, part * in.tiling.part_samples, totals);
      OGIVE_UNROLL
      for (int q = 0; q < Queries; ++q) {
        const ScaledSum<Real> total = reduce(group, totals[q], Plus{}, in.tiling.query_lanes);
        const std::int64_t query = first_query + group.item() * Queries + q;
        if (group.item() >= in.tiling.query_lanes || query >= in.queries.rows) continue;
        ScaledSum<Real>& stored = in.sums[part * in.queries.rows + query];
        stored = in.resume ? stored + total : total;
      }
    }
  }

  template <class Group>
  OGIVE_DEVICE void sum_part(const Group& group, std::int64_t first_query, std::int64_t begin,
                             ScaledSum<Real> (&totals)[Queries]) const {
    Real* query_rows = local_array<Real>(group);
    Real* sample_rows = query_rows + in.tiling.chunk * in.tiling.query_pitch;
    Real* penalty_row = sample_rows + in.tiling.chunk * in.tiling.sample_pitch;
    const Real* my_queries = query_rows + group.item() % in.tiling.query_lanes * Queries;
    const std::uint32_t my_first = group.item() / in.tiling.query_lanes * Samples;
    const std::uint32_t step_samples = group.size() / in.tiling.query_lanes * Samples;
    const std::int64_t end = detail::lesser(in.samples.rows, begin + in.tiling.part_samples);
    bool finite = true;

    const auto load = [&](std::int64_t first, std::uint32_t column, std::uint32_t columns) {
      group.barrier();
      if (Dimensions == chunked_dimensions || first == begin) {
        load_rows(group, in.queries, first_query, in.tiling.tile_queries, column, columns, query_rows,
                  in.tiling.query_pitch);
      }
      finite &= load_rows(group, in.samples, first, in.tiling.tile_samples, column, columns, sample_rows,
                          in.tiling.sample_pitch);
      if (column == 0 &&
          (in.penalties != nullptr || first == begin || end - first < in.tiling.tile_samples)) {
        for (std::uint32_t i = group.item(); i < in.tiling.tile_samples; i += group.size()) {
          penalty_row[i] = first + i >= end          ? detail::infinity<Real>
                           : in.penalties != nullptr ? in.penalties[first + i]
                                                     : 0;
        }
      }
      group.barrier();
    };

    for (std::int64_t first = begin; first < end; first += in.tiling.tile_samples) {
      Real recent[Queries] = {};
      Squares squares;
      if constexpr (Dimensions == chunked_dimensions) {
        // Each chunk is summed apart, so that rounding grows with the chunk plus their number, not with d.
        for (std::uint32_t column = 0; column < in.dimensions; column += in.tiling.chunk) {
          const std::uint32_t columns = detail::lesser(in.tiling.chunk, in.dimensions - column);
          load(first, column, columns);
          Squares more;
          distances<Group>(my_queries, sample_rows + my_first, columns,
                           column == 0 ? penalty_row + my_first : nullptr, more);
          OGIVE_UNROLL
          for (int i = 0; i < Queries * Samples; ++i) {
            Real& square = squares[i / Samples][i % Samples];
            square = (column == 0 ? 0 : square) + more[i / Samples][i % Samples];
          }
        }
        add_terms<Group>(squares, recent, totals);
      } else {
        load(first, 0, in.dimensions);
        const auto length =
            static_cast<std::uint32_t>(detail::lesser<std::int64_t>(in.tiling.tile_samples, end - first));
        Pack<Real, Queries> held[Dimensions > 0 ? Dimensions : 1];
        OGIVE_UNROLL
        for (int j = 0; j < Dimensions; ++j)
          held[j] = pack_at<Queries>(my_queries + j * in.tiling.query_pitch);
        OGIVE_ROLLED
        for (std::uint32_t at = my_first; at < length; at += step_samples) {
          if constexpr (Dimensions > 0) {
            add_fused<Group>(held, sample_rows + at, recent, totals);
          } else {
            distances<Group>(my_queries, sample_rows + at, in.dimensions, penalty_row + at, squares);
            add_terms<Group>(squares, recent, totals);
          }
        }
      }
      OGIVE_UNROLL
      for (int q = 0; q < Queries; ++q) totals[q].add(recent[q]);
    }
    if (!finite) Group::raise(in.errors, detail::sample_not_finite);
  }

  /// Transposes `count` points into rows of local memory, with zeros past the last one. Says whether the
  /// values that this item loaded are finite.
  template <class Group>
  OGIVE_DEVICE bool load_rows(const Group& group, const Matrix<Real>& points, std::int64_t first,
                              std::uint32_t count, std::uint32_t first_column, std::uint32_t columns,
                              Real* rows, std::uint32_t pitch) const {
    constexpr std::uint32_t depth = Queries == 1 ? 64 / sizeof(Real) : 4;  // few queries wait on memory
    const std::uint32_t column = group.item() & ((1U << in.tiling.column_bits) - 1);
    if (column >= columns) return true;
    const std::uint32_t stride = group.size() >> in.tiling.column_bits;
    const auto present = static_cast<std::uint32_t>(detail::lesser<std::int64_t>(count, points.rows - first));
    const Real* from =
        points.data + first * points.row_stride + (first_column + column) * points.column_stride;
    bool finite = true;
    OGIVE_ROLLED
    for (std::uint32_t i = group.item() >> in.tiling.column_bits; i < count; i += depth * stride) {
      Real values[depth];
      OGIVE_UNROLL
      for (std::uint32_t k = 0; k < depth; ++k) {
        values[k] = i + k * stride < present ? from[(i + k * stride) * points.row_stride] : 0;
      }
      OGIVE_UNROLL
      for (std::uint32_t k = 0; k < depth; ++k) {
        finite &= detail::is_finite(values[k] * in.prescale);
        if (i + k * stride < count) rows[column * pitch + i + k * stride] = values[k] * in.prescale;
      }
    }
    return finite;
  }

  /// Squared distances over `columns` dimensions, on top of the samples' penalties if there are any.
  template <class Group>
  OGIVE_DEVICE void distances(const Real* query_rows, const Real* sample_rows, std::uint32_t columns,
                              const Real* penalty_row, Squares& squares) const {
    const auto add_dimension = [&](std::uint32_t j, const auto& start) {
      const auto x = pack_at<Queries>(query_rows + j * in.tiling.query_pitch);
      const auto y = pack_at<Samples>(sample_rows + j * in.tiling.sample_pitch);
      OGIVE_UNROLL
      for (int q = 0; q < Queries; ++q) {
        OGIVE_UNROLL
        for (int s = 0; s < Samples; ++s) {
          const Real difference = x.values[q] - y.values[s];
          squares[q][s] = Group::fma(difference, difference, start(q, s));
        }
      }
    };
    Pack<Real, Samples> penalty{};
    if (Dimensions != chunked_dimensions || penalty_row != nullptr) {
      penalty = pack_at<Samples>(penalty_row);
    }
    add_dimension(0, [&](int, int s) { return penalty.values[s]; });
    for (std::uint32_t j = 1; j < columns; ++j) add_dimension(j, [&](int q, int s) { return squares[q][s]; });
  }

  template <class Group>
  OGIVE_DEVICE Real term(Real square, const ScaledSum<Real>& total) const {
    return kernel_exp2<Group>(Group::fma(square, -in.rate, total.shift));
  }

  template <class Group>
  OGIVE_DEVICE void add_terms(const Squares& squares, Real (&recent)[Queries],
                              ScaledSum<Real> (&totals)[Queries]) const {
    Real sums[Queries];
    OGIVE_UNROLL
    for (int q = 0; q < Queries; ++q) {
      sums[q] = term<Group>(squares[q][0], totals[q]);
      OGIVE_UNROLL
      for (int s = 1; s < Samples; ++s) sums[q] += term<Group>(squares[q][s], totals[q]);
    }
    accept<Group>(sums, recent, totals, [&](int q, auto visit) {
      OGIVE_UNROLL
      for (const Real square : squares[q]) visit(square);
    });
  }

  /// In few dimensions, each term straight from its coordinates. That keeps no distances in registers, and
  /// lets the exponential units work beside the FMA units. Row number Dimensions holds the penalties.
  template <class Group, int D>
  OGIVE_DEVICE void add_fused(const Pack<Real, Queries> (&held)[D], const Real* rows, Real (&recent)[Queries],
                              ScaledSum<Real> (&totals)[Queries]) const {
    const std::uint32_t pitch = in.tiling.sample_pitch;
    const auto square = [&](int q, auto row) {
      Real sum = row(D);
      OGIVE_UNROLL
      for (int j = 0; j < D; ++j)
        sum = Group::fma(held[j].values[q] - row(j), held[j].values[q] - row(j), sum);
      return sum;
    };
    Pack<Real, Samples> loaded[D + 1];
    OGIVE_UNROLL
    for (int j = 0; j <= D; ++j) loaded[j] = pack_at<Samples>(rows + j * pitch);
    Real sums[Queries];
    OGIVE_UNROLL
    for (int s = 0; s < Samples; ++s) {
      OGIVE_UNROLL
      for (int q = 0; q < Queries; ++q) {
        const Real next = term<Group>(square(q, [&](int j) { return loaded[j].values[s]; }), totals[q]);
        sums[q] = s == 0 ? next : sums[q] + next;
      }
    }
    accept<Group>(sums, recent, totals, [&](int q, auto visit) {
      OGIVE_ROLLED
      for (int s = 0; s < Samples; ++s) visit(square(q, [&](int j) { return rows[j * pitch + s]; }));
    });
  }

  /// Adds a step's sums to `recent`. One that is too large is redone from `each_square(query, visit)`, with a
  /// shift that suits the step's nearest sample.
  template <class Group, class EachSquare>
  OGIVE_DEVICE void accept(Real (&sums)[Queries], Real (&recent)[Queries], ScaledSum<Real> (&totals)[Queries],
                           EachSquare each_square) const {
    bool overflow = false;
    OGIVE_UNROLL
    for (const Real sum : sums) overflow |= sum > too_large;
    if (overflow) {
      OGIVE_UNROLL
      for (int q = 0; q < Queries; ++q) {
        if (!(sums[q] > too_large)) continue;
        Real nearest = detail::infinity<Real>;
        each_square(q, [&](Real square) { nearest = detail::lesser(nearest, square); });
        recent[q] *= totals[q].lower_shift(
            detail::lesser(totals[q].shift, Group::floor(nearest * in.rate) - headroom));
        sums[q] = 0;
        each_square(q, [&](Real square) { sums[q] += term<Group>(square, totals[q]); });
        // So far out that the shift's own rounding could overflow a term, the nearest is all the bound needs.
        if (totals[q].shift > 4 / detail::epsilon<Real>) sums[q] = 1;
      }
    }
    OGIVE_UNROLL
    for (int q = 0; q < Queries; ++q) recent[q] += sums[q];
  }
};

}  // namespace ogive::gpu
