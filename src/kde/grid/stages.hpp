#pragma once

// The stages of the grid method. All the grids of a call share one array of nodes, so each stage is one pass
// however many grids there are. A grid cell is the interval between neighbouring nodes. These portable
// kernels are complete; cpu/ has SIMD versions of spreading, convolution and interpolation.

#include <cstdint>
#include <variant>

#include "kde/grid/box.hpp"
#include "kde/whitened_points.hpp"

namespace ogive::detail {

inline constexpr int max_spline_order = 12;
inline constexpr int max_tap_radius = 128;
/// Each grid starts at a multiple of this many nodes. At least max_spline_order unused nodes follow it.
inline constexpr std::int64_t grid_tile = 256;
/// Adding this rounds a number below 2^51 to an integer, which is then in the low bits of the sum.
inline constexpr double integer_shifter = 0x1.8p52;

/// An entry in the bounding volume hierarchy that finds a point's grids. Entries are stored in preorder.
struct BoxEntry {
  Box samples;
  Box queries;         ///< where queries are within reach of those samples
  std::int32_t after;  ///< the first entry past this subtree
  std::int32_t grid;   ///< a leaf's grid, or -1
};

/// The position and shape of one grid. Its `size` nodes are in C order, from node `first` on.
struct GridLayout {
  double origin[max_grid_dimensions];  ///< the middle, to minimise rounding in positions
  std::int32_t cells_below[max_grid_dimensions];
  std::int32_t lengths[max_grid_dimensions];
  std::int32_t pitches[max_grid_dimensions];
  std::int32_t first;
  std::int32_t size;
};

/// Evaluates the B-spline basis at the `order` nodes around a point that is `fraction` through its grid cell.
OGIVE_PORTABLE void spline_basis(const double* pieces, int order, double fraction, double* basis) {
  OGIVE_NO_UNROLL
  for (int k = 0; k < order; ++k) {
    double value = 0;
    for (int m = 0; m < order; ++m) value = value * fraction + pieces[m * max_spline_order + k];
    basis[k] = value;
  }
}

/// The nodes that one point touches, with their basis values. An unused axis has one node.
struct Stencil {
  std::int32_t first;
  std::int32_t spans[max_grid_dimensions];
  double basis[max_grid_dimensions][max_spline_order];
};

struct GridSet {
  const BoxEntry* box_tree;
  const GridLayout* layouts;
  std::int32_t box_count;
  std::int32_t grid_count;
  std::int64_t nodes;
  double cells_per_unit;
  int order;
  /// The B-spline's polynomial pieces: a zero-padded row of max_spline_order for each power, highest first.
  const double* pieces;

  /// The first leaf from entry `at` on whose box holds the point, or branch_count.
  template <Box BoxEntry::* Which>
  OGIVE_PORTABLE std::int32_t next_leaf(std::int32_t at, const double* point, std::int64_t dimensions) const {
    while (at < box_count) {
      const BoxEntry& entry = box_tree[at];
      const bool inside = (entry.*Which).holds(point, dimensions);
      if (inside && entry.grid >= 0) break;
      at = inside ? at + 1 : entry.after;
    }
    return at;
  }

  OGIVE_PORTABLE const GridLayout& layout_of_node(std::int64_t node) const {
    std::int32_t low = 0;
    for (std::int32_t high = grid_count; high - low > 1;) {
      const std::int32_t middle = (low + high) / 2;
      (layouts[middle].first <= node ? low : high) = middle;
    }
    return layouts[low];
  }

  /// Advances `node` along axis j to the point's first node. Returns the point's fraction of its grid cell.
  template <class Math>
  OGIVE_DEVICE double locate(const GridLayout& layout, const double* point, int j, std::int32_t& node) const {
    const double position = (point[j] - layout.origin[j]) * cells_per_unit;
    const double cell = Math::floor(position);
    node += (static_cast<std::int32_t>(cell) + layout.cells_below[j]) * layout.pitches[j];
    return position - cell;
  }

  template <class Math>
  OGIVE_DEVICE void place(const GridLayout& layout, const double* point, std::int64_t dimensions,
                          Stencil& stencil) const {
    stencil.first = layout.first;
    for (int j = 0; j < max_grid_dimensions; ++j) {
      stencil.spans[j] = j < dimensions ? order : 1;
      stencil.basis[j][0] = 1;
      if (j < dimensions)
        spline_basis(pieces, order, locate<Math>(layout, point, j, stencil.first), stencil.basis[j]);
    }
  }
};

/// Adds each sample to the nodes of the first grid whose box holds it. Totals are fixed-point, so any order
/// gives the same bits. The first limb is in units of 1 / scale, and the optional second in 1 / scale^2.
struct SpreadSamples {
  GridSet grids;
  WhitenedPoints samples;
  Box in_reach;
  double scale;
  int limbs;
  std::uint64_t* totals;     ///< zero at the start: all the nodes of one limb, then those of the next
  double* left_over;         ///< null, or as in GridSums
  std::int64_t spare_bytes;  ///< memory available for privatised totals

  /// The grid of sample i, or null. Also writes left_over[i].
  OGIVE_PORTABLE const GridLayout* assign(std::int64_t i, std::int64_t dimensions) const {
    const double* point = samples.points + i * dimensions;
    const std::int32_t leaf = grids.next_leaf<&BoxEntry::samples>(0, point, dimensions);
    const bool found = leaf < grids.box_count;
    if (left_over != nullptr)
      left_over[i] = !found && in_reach.holds(point, dimensions) ? samples.weight(i) : 0;
    return found ? &grids.layouts[grids.box_tree[leaf].grid] : nullptr;
  }

  /// Calls `add(index of a total, amount)` for each contribution of sample i.
  template <class Math, class Add>
  OGIVE_DEVICE void spread(std::int64_t i, Add add) const {
    const GridLayout* layout = assign(i, samples.dimensions);
    if (layout == nullptr) return;
    Stencil stencil;
    grids.place<Math>(*layout, samples.point(i), samples.dimensions, stencil);
    const double weight = samples.weight(i) * scale;
    for (int a = 0; a < stencil.spans[0]; ++a) {
      for (int b = 0; b < stencil.spans[1]; ++b) {
        const double part = weight * stencil.basis[0][a] * stencil.basis[1][b];
        const std::int32_t row = stencil.first + a * layout->pitches[0] + b * layout->pitches[1];
        OGIVE_NO_UNROLL
        for (int c = 0; c < stencil.spans[2]; ++c) {
          const double rounded = Math::fma(part, stencil.basis[2][c], integer_shifter);
          add(row + c, integer_in(rounded));
          if (limbs == 1) continue;
          const double rest = Math::fma(part, stencil.basis[2][c], integer_shifter - rounded);
          add(grids.nodes + row + c, integer_in(Math::fma(rest, scale, integer_shifter)));
        }
      }
    }
  }

  OGIVE_PORTABLE static std::uint64_t integer_in(double shifted) {
    return bit_cast<std::uint64_t>(shifted) - bit_cast<std::uint64_t>(double{integer_shifter});
  }
};

/// Converts each node's total to float64, and stores its bits over the first limb.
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

/// Convolves with the filter along one axis. A grid's samples are all inside it, so zero padding is exact.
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
    const GridLayout& layout = grids.layout_of_node(node);
    const auto own = static_cast<std::int32_t>(node - layout.first);
    if (own >= layout.size) return;
    const std::int64_t pitch = layout.pitches[axis];
    const std::int32_t at = own / layout.pitches[axis] % layout.lengths[axis];
    const std::int32_t last = lesser(radius, layout.lengths[axis] - 1 - at);
    double sum = 0;
    for (std::int32_t k = -lesser(radius, at); k <= last; ++k)
      sum = Math::fma(taps[radius + k], from[node + k * pitch], sum);
    to[node] = sum;
  }
};

/// Finds the greatest value in each run of grid_tile nodes.
struct FindPeaks {
  GridSet grids;
  const double* values;
  double* peaks;

  OGIVE_PORTABLE std::int64_t tasks() const { return grids.nodes / grid_tile; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t tile) const {
    const GridLayout& layout = grids.layout_of_node(tile * grid_tile);
    const std::int64_t end = lesser<std::int64_t>((tile + 1) * grid_tile, layout.first + layout.size);
    double peak = 0;
    for (std::int64_t node = tile * grid_tile; node < end; ++node) peak = greater(peak, values[node]);
    peaks[tile] = peak;
  }
};

/// For each query, interpolates every grid that reaches it and sums the results.
struct InterpolateQueries {
  GridSet grids;
  WhitenedPoints queries;
  const double* values;
  double* sums;

  /// Sets sums[i] to the sum of `value_on(layout, point)` over the grids that reach query i.
  template <class Value>
  OGIVE_DEVICE void sum_grids(std::int64_t i, std::int64_t dimensions, Value value_on) const {
    const double* point = queries.points + i * dimensions;
    double sum = 0;
    for (std::int32_t at = 0;; ++at) {
      at = grids.next_leaf<&BoxEntry::queries>(at, point, dimensions);
      if (at == grids.box_count) break;
      sum += value_on(grids.layouts[grids.box_tree[at].grid], point);
    }
    sums[i] = sum;
  }

  OGIVE_PORTABLE std::int64_t tasks() const { return queries.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    sum_grids(i, queries.dimensions, [&](const GridLayout& layout, const double* point) {
      Stencil stencil;
      grids.place<Math>(layout, point, queries.dimensions, stencil);
      double sum = 0;
      for (int a = 0; a < stencil.spans[0]; ++a) {
        double plane = 0;
        for (int b = 0; b < stencil.spans[1]; ++b) {
          const double* row = values + stencil.first + a * layout.pitches[0] + b * layout.pitches[1];
          double line = 0;
          for (int c = 0; c < stencil.spans[2]; ++c) line = Math::fma(stencil.basis[2][c], row[c], line);
          plane = Math::fma(stencil.basis[1][b], line, plane);
        }
        sum = Math::fma(stencil.basis[0][a], plane, sum);
      }
      return sum;
    });
  }
};

struct GridStage {
  std::variant<SpreadSamples, RoundTotals, ConvolveAxis, FindPeaks, InterpolateQueries> step;
};

}  // namespace ogive::detail
