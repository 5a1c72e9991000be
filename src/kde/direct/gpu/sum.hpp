#pragma once

// The direct sum's GPU kernel. A work-group takes a tile of queries and one part of the samples, which it
// streams through shared memory. Its work-items form a 2-D array, queries by samples, so that even one query
// fills it. In each step a work-item computes Queries x Samples squared distances and adds their terms. Only
// a General kernel handles non-Gaussian profiles, stretches and excluded samples. There are no float atomics,
// so every sum has a fixed order. Limited by the special function units (exp2) in 1-D, and by the FMA units
// from 3-D.

#include <cstdint>

#include "core/data_error.hpp"
#include "kde/direct/gpu/terms.hpp"
#include "kde/direct/gpu/tiles.hpp"
#include "numeric/floats.hpp"
#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// Special values of Dimensions: known only at run time, and too many for shared memory to hold at once.
inline constexpr int any_dimensions = 0;
inline constexpr int chunked_dimensions = -1;

template <class Real, int Queries, int Samples, int Dimensions, bool General>
struct KdeSum {
  static constexpr std::uint32_t max_group_size = 256;
  /// A step with many squared distances needs more registers, so fewer work-groups fit on a compute unit.
  static constexpr bool many_registers =
      sizeof(Real) * Queries * Samples > (General ? 64 : 128) || Dimensions == chunked_dimensions;
  static constexpr int groups_per_unit = Queries == 1 ? 4 : many_registers ? 2 : 3;
  /// The loads that a work-item keeps in flight. More help where memory is the limit: with few queries, and
  /// with many dimensions, which leave few steps in a tile.
  static constexpr std::uint32_t load_depth = (Queries == 1 || Dimensions == chunked_dimensions ? 64
                                               : Dimensions == any_dimensions                   ? 32
                                                                                                : 16) /
                                              sizeof(Real);

  KdeInputs<Real> in;

  using Squares = Real[Queries][Samples];

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    if (read_together(group, in.errors) != 0 || (in.needed != nullptr && *in.needed == 0)) return;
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
        const ScaledSum<Real> total = reduce(group, totals[q], Plus{}, in.tiling.query_items);
        const std::int64_t query = first_query + group.item() * Queries + q;
        if (group.item() >= in.tiling.query_items || query >= in.queries.rows) continue;
        ScaledSum<Real>& stored = in.sums[part * in.queries.rows + query];
        stored = in.resume ? stored + total : total;
      }
    }
  }

  template <class Group>
  OGIVE_DEVICE void sum_part(const Group& group, std::int64_t first_query, std::int64_t begin,
                             ScaledSum<Real> (&totals)[Queries]) const {
    Real* query_rows = shared_array<Real>(group);
    Real* sample_rows = query_rows + in.tiling.chunk * in.tiling.query_pitch;
    Real* penalty_row = sample_rows + in.tiling.chunk * in.tiling.sample_pitch;
    const Real* my_queries = query_rows + group.item() % in.tiling.query_items * Queries;
    const std::uint32_t my_first = group.item() / in.tiling.query_items * Samples;
    const std::uint32_t step_samples = group.size() / in.tiling.query_items * Samples;
    const std::int64_t end = detail::lesser(in.samples.rows, begin + in.tiling.part_samples);
    bool finite = true;

    const auto load = [&](std::int64_t first, std::uint32_t column, std::uint32_t columns) {
      group.barrier();
      if (Dimensions == chunked_dimensions || first == begin) {
        load_rows<load_depth>(group, in, in.queries, first_query, in.tiling.tile_queries, column, columns,
                              query_rows, in.tiling.query_pitch);
      }
      finite &= load_rows<load_depth>(group, in, in.samples, first, in.tiling.tile_samples, column, columns,
                                      sample_rows, in.tiling.sample_pitch);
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
      KdeTerms<Group, Real, Queries> terms{totals, in.rate, {}};
      Squares squares;
      int left_out[Queries];
      if constexpr (General)
        find_left_out(first_query + group.item() % in.tiling.query_items * Queries, first, left_out);
      const auto add_step = [&](std::uint32_t at) {
        if constexpr (General) {
          leave_out(left_out, static_cast<int>(at), squares);
          if (in.stretches != nullptr) stretch(first + at, squares);
          terms.add_kernel(in.kernel, in.stretch, squares, pack_at<Samples>(penalty_row + at));
        } else {
          terms.add_exponents(squares);
        }
      };
      if constexpr (Dimensions == chunked_dimensions) {
        // Each chunk is summed separately, so rounding grows with chunk size + chunks, not with d.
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
        add_step(my_first);
      } else {
        load(first, 0, in.dimensions);
        const auto length =
            static_cast<std::uint32_t>(detail::lesser<std::int64_t>(in.tiling.tile_samples, end - first));
        Pack<Real, Queries> held[Dimensions > 0 ? Dimensions : 1];
        OGIVE_UNROLL
        for (int j = 0; j < Dimensions; ++j)
          held[j] = pack_at<Queries>(my_queries + j * in.tiling.query_pitch);
        OGIVE_NO_UNROLL
        for (std::uint32_t at = my_first; at < length; at += step_samples) {
          if constexpr (Dimensions > 0) {
            add_fused<Group>(held, sample_rows + at, terms);
          } else {
            distances<Group>(my_queries, sample_rows + at, in.dimensions, penalty_row + at, squares);
            add_step(at);
          }
        }
      }
      OGIVE_UNROLL
      for (int q = 0; q < Queries; ++q) totals[q].add(terms.recent[q]);
    }
    if (!finite) Group::or_global(in.errors, detail::sample_not_finite);
  }

  /// For each of a work-item's queries, finds the offset of its excluded sample in the tile at `first`.
  OGIVE_DEVICE void find_left_out(std::int64_t query, std::int64_t first, int (&left_out)[Queries]) const {
    OGIVE_UNROLL
    for (int q = 0; q < Queries; ++q) {
      const bool any = in.excluded != nullptr && query + q < in.queries.rows;
      const std::int64_t at = any ? in.excluded[query + q] - in.first_sample - first : -1;
      left_out[q] = static_cast<int>(detail::clamp<std::int64_t>(at, -1, in.tiling.tile_samples));
    }
  }

  static OGIVE_DEVICE void leave_out(const int (&left_out)[Queries], int at, Squares& squares) {
    OGIVE_UNROLL
    for (int q = 0; q < Queries; ++q) {
      if (left_out[q] < at || left_out[q] >= at + Samples) continue;
      OGIVE_UNROLL
      for (int s = 0; s < Samples; ++s)
        squares[q][s] += left_out[q] == at + s ? detail::infinity<Real> : 0;  // adding preserves a NaN
    }
  }

  OGIVE_DEVICE void stretch(std::int64_t first, Squares& squares) const {
    OGIVE_UNROLL
    for (int s = 0; s < Samples; ++s) {
      const Real factor = in.stretches[detail::lesser(first + s, in.samples.rows - 1)];
      OGIVE_UNROLL
      for (int q = 0; q < Queries; ++q) squares[q][s] *= factor;
    }
  }

  /// Squared distances over `columns` dimensions, plus the penalties. A General kernel adds penalties later.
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
    if (!General && (Dimensions != chunked_dimensions || penalty_row != nullptr)) {
      penalty = pack_at<Samples>(penalty_row);
    }
    add_dimension(0, [&](int, int s) { return penalty.values[s]; });
    for (std::uint32_t j = 1; j < columns; ++j) add_dimension(j, [&](int q, int s) { return squares[q][s]; });
  }

  /// For 1 to 3 dimensions: computes each term straight from the coordinates. No distances stay in registers,
  /// and exp2 overlaps with the FMAs. Row D holds the penalties.
  template <class Group, int D>
  OGIVE_DEVICE void add_fused(const Pack<Real, Queries> (&held)[D], const Real* rows,
                              KdeTerms<Group, Real, Queries>& terms) const {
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
        const Real next = terms.term(q, square(q, [&](int j) { return loaded[j].values[s]; }));
        sums[q] = s == 0 ? next : sums[q] + next;
      }
    }
    terms.accept(sums, [&](int q, auto visit) {
      OGIVE_NO_UNROLL
      for (int s = 0; s < Samples; ++s) visit(square(q, [&](int j) { return rows[j * pitch + s]; }), Real{1});
    });
  }
};

}  // namespace ogive::gpu
