#pragma once

// The steps of a KDE on grids. All the grids of a call lie in one array of nodes, so that each step is one
// pass whatever their number. What is here is the whole method; the CPU has SIMD forms of the three heavy
// steps.

#include <cstdint>
#include <variant>

#include "kde/grid/box.hpp"
#include "kde/whitened_points.hpp"

namespace ogive::detail {

inline constexpr int max_spline_order = 12;
inline constexpr int max_tap_radius = 128;
/// Each grid starts at a multiple of so many nodes, and is followed by at least max_spline_order unused ones.
inline constexpr std::int64_t grid_tile = 256;
/// Adding this rounds a number below 2^51 to an integer, which is then in the low bits of the sum.
inline constexpr double integer_shifter = 0x1.8p52;

/// An entry of a tree of boxes, which is stored with each entry before its descendants.
struct Branch {
  Box samples;
  Box queries;         ///< those that the samples reach
  std::int32_t after;  ///< the first entry that is no descendant
  std::int32_t grid;   ///< of a leaf; otherwise -1
};

/// One grid, in C order.
struct Lattice {
  double origin[max_grid_dimensions];  ///< its middle, where positions are most precise
  std::int32_t cells_below[max_grid_dimensions];
  std::int32_t lengths[max_grid_dimensions];
  std::int32_t pitches[max_grid_dimensions];
  std::int32_t first;
  std::int32_t size;
};

/// The shares of the `order` nodes around a point that is `fraction` of the way through its cell.
OGIVE_PORTABLE void spline_shares(const double* pieces, int order, double fraction, double* shares) {
  OGIVE_ROLLED
  for (int k = 0; k < order; ++k) {
    double share = 0;
    for (int m = 0; m < order; ++m) share = share * fraction + pieces[m * max_spline_order + k];
    shares[k] = share;
  }
}

/// The nodes that one point touches. An axis that the points lack has one node.
struct Stencil {
  std::int32_t first;
  std::int32_t spans[max_grid_dimensions];
  double shares[max_grid_dimensions][max_spline_order];
};

struct GridSet {
  const Branch* branches;
  const Lattice* lattices;
  std::int32_t branch_count;
  std::int32_t grid_count;
  std::int64_t nodes;
  double cells_per_unit;
  int order;
  /// The spline's polynomials: a row of max_spline_order, padded with zeros, for each power from the highest.
  const double* pieces;

  /// The first leaf from entry `at` on whose box holds the point, or branch_count.
  template <Box Branch::* Which>
  OGIVE_PORTABLE std::int32_t next_leaf(std::int32_t at, const double* point, std::int64_t dimensions) const {
    while (at < branch_count) {
      const Branch& branch = branches[at];
      const bool inside = (branch.*Which).holds(point, dimensions);
      if (inside && branch.grid >= 0) break;
      at = inside ? at + 1 : branch.after;
    }
    return at;
  }

  OGIVE_PORTABLE const Lattice& lattice_of_node(std::int64_t node) const {
    std::int32_t low = 0;
    for (std::int32_t high = grid_count; high - low > 1;) {
      const std::int32_t middle = (low + high) / 2;
      (lattices[middle].first <= node ? low : high) = middle;
    }
    return lattices[low];
  }

  /// Moves `node` along axis j to the first that the point touches, and returns its fraction of the cell.
  template <class Math>
  OGIVE_DEVICE double locate(const Lattice& lattice, const double* point, int j, std::int32_t& node) const {
    const double position = (point[j] - lattice.origin[j]) * cells_per_unit;
    const double cell = Math::floor(position);
    node += (static_cast<std::int32_t>(cell) + lattice.cells_below[j]) * lattice.pitches[j];
    return position - cell;
  }

  template <class Math>
  OGIVE_DEVICE void place(const Lattice& lattice, const double* point, std::int64_t dimensions,
                          Stencil& stencil) const {
    stencil.first = lattice.first;
    for (int j = 0; j < max_grid_dimensions; ++j) {
      stencil.spans[j] = j < dimensions ? order : 1;
      stencil.shares[j][0] = 1;
      if (j < dimensions)
        spline_shares(pieces, order, locate<Math>(lattice, point, j, stencil.first), stencil.shares[j]);
    }
  }
};

/// Adds each sample to the nodes of the first grid whose box holds it. Sums are integers, so any order gives
/// the same bits. The first limb counts units of 1 / scale, and a second counts what those miss, in 1 /
/// scale^2.
struct SpreadSamples {
  GridSet grids;
  Cloud samples;
  Box in_reach;
  double scale;
  int limbs;
  std::uint64_t* totals;     ///< zero at the start: all the nodes of one limb, then those of the next
  double* left_over;         ///< null, or as in GridSums
  std::int64_t spare_bytes;  ///< for copies of the totals

  /// The grid of sample i, or null. Also says whether the sample is left over.
  OGIVE_PORTABLE const Lattice* assign(std::int64_t i, std::int64_t dimensions) const {
    const double* point = samples.points + i * dimensions;
    const std::int32_t leaf = grids.next_leaf<&Branch::samples>(0, point, dimensions);
    const bool found = leaf < grids.branch_count;
    if (left_over != nullptr)
      left_over[i] = !found && in_reach.holds(point, dimensions) ? samples.weight(i) : 0;
    return found ? &grids.lattices[grids.branches[leaf].grid] : nullptr;
  }

  /// Calls `add(index of a total, amount)` for all that sample i adds.
  template <class Math, class Add>
  OGIVE_DEVICE void spread(std::int64_t i, Add add) const {
    const Lattice* lattice = assign(i, samples.dimensions);
    if (lattice == nullptr) return;
    Stencil stencil;
    grids.place<Math>(*lattice, samples.point(i), samples.dimensions, stencil);
    const double weight = samples.weight(i) * scale;
    for (int a = 0; a < stencil.spans[0]; ++a) {
      for (int b = 0; b < stencil.spans[1]; ++b) {
        const double part = weight * stencil.shares[0][a] * stencil.shares[1][b];
        const std::int32_t row = stencil.first + a * lattice->pitches[0] + b * lattice->pitches[1];
        OGIVE_ROLLED
        for (int c = 0; c < stencil.spans[2]; ++c) {
          const double rounded = Math::fma(part, stencil.shares[2][c], integer_shifter);
          add(row + c, integer_in(rounded));
          if (limbs == 1) continue;
          const double rest = Math::fma(part, stencil.shares[2][c], integer_shifter - rounded);
          add(grids.nodes + row + c, integer_in(Math::fma(rest, scale, integer_shifter)));
        }
      }
    }
  }

  OGIVE_PORTABLE static std::uint64_t integer_in(double shifted) {
    return bit_cast<std::uint64_t>(shifted) - bit_cast<std::uint64_t>(double{integer_shifter});
  }
};

/// Puts each node's value, as the bits of a float64, in place of its first limb.
struct RoundTotals {
  std::uint64_t* totals;
  std::int64_t nodes;
  double unit;
  int limbs;

  OGIVE_PORTABLE std::int64_t tasks() const { return nodes; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    const auto limb = [&](std::int64_t at) {
      return static_cast<double>(static_cast<std::int64_t>(totals[at]));
    };
    totals[i] = bit_cast<std::uint64_t>((limb(i) + (limbs == 2 ? limb(nodes + i) * unit : 0)) * unit);
  }
};

/// Applies the taps along one axis. Beyond a grid's ends there are no samples of its own, so zeros are exact.
struct ConvolveAxis {
  GridSet grids;
  int axis;
  int radius;
  const double* taps;
  const double* from;
  double* to;

  OGIVE_PORTABLE std::int64_t tasks() const { return grids.nodes; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t node) const {
    const Lattice& lattice = grids.lattice_of_node(node);
    const auto own = static_cast<std::int32_t>(node - lattice.first);
    if (own >= lattice.size) return;
    const std::int64_t pitch = lattice.pitches[axis];
    const std::int32_t at = own / lattice.pitches[axis] % lattice.lengths[axis];
    const std::int32_t last = lesser(radius, lattice.lengths[axis] - 1 - at);
    double sum = 0;
    for (std::int32_t k = -lesser(radius, at); k <= last; ++k)
      sum = Math::fma(taps[radius + k], from[node + k * pitch], sum);
    to[node] = sum;
  }
};

/// The greatest value in each tile.
struct FindPeaks {
  GridSet grids;
  const double* values;
  double* peaks;

  OGIVE_PORTABLE std::int64_t tasks() const { return grids.nodes / grid_tile; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t tile) const {
    const Lattice& lattice = grids.lattice_of_node(tile * grid_tile);
    const std::int64_t end = lesser<std::int64_t>((tile + 1) * grid_tile, lattice.first + lattice.size);
    double peak = 0;
    for (std::int64_t node = tile * grid_tile; node < end; ++node) peak = greater(peak, values[node]);
    peaks[tile] = peak;
  }
};

/// Sums, for each query, the splines of all the grids that reach it.
struct InterpolateQueries {
  GridSet grids;
  Cloud queries;
  const double* values;
  double* sums;

  /// Sums `value_on(lattice, point)` for query i.
  template <class Value>
  OGIVE_DEVICE void sum_grids(std::int64_t i, std::int64_t dimensions, Value value_on) const {
    const double* point = queries.points + i * dimensions;
    double sum = 0;
    for (std::int32_t at = 0;; ++at) {
      at = grids.next_leaf<&Branch::queries>(at, point, dimensions);
      if (at == grids.branch_count) break;
      sum += value_on(grids.lattices[grids.branches[at].grid], point);
    }
    sums[i] = sum;
  }

  OGIVE_PORTABLE std::int64_t tasks() const { return queries.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    sum_grids(i, queries.dimensions, [&](const Lattice& lattice, const double* point) {
      Stencil stencil;
      grids.place<Math>(lattice, point, queries.dimensions, stencil);
      double sum = 0;
      for (int a = 0; a < stencil.spans[0]; ++a) {
        double plane = 0;
        for (int b = 0; b < stencil.spans[1]; ++b) {
          const double* row = values + stencil.first + a * lattice.pitches[0] + b * lattice.pitches[1];
          double line = 0;
          for (int c = 0; c < stencil.spans[2]; ++c) line = Math::fma(stencil.shares[2][c], row[c], line);
          plane = Math::fma(stencil.shares[1][b], line, plane);
        }
        sum = Math::fma(stencil.shares[0][a], plane, sum);
      }
      return sum;
    });
  }
};

struct GridStage {
  std::variant<SpreadSamples, RoundTotals, ConvolveAxis, FindPeaks, InterpolateQueries> step;
};

}  // namespace ogive::detail
