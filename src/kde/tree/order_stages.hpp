#pragma once

// The stages that put a list of points in an order in which neighbours are close together.

#include <cstdint>

#include "kde/tree/build.hpp"

namespace ogive::detail {

/// Sets each point's sort key to its place along a Hilbert curve through a cube. Points outside go to its
/// surface.
struct KeyAlongCurve {
  static constexpr int max_dimensions = 3;

  WhitenedPoints points;
  Entry* entries;
  std::int64_t count;
  double low[max_dimensions];
  double cells_per_unit;
  int bits;  ///< for each axis: a multiple of step_bits
  /// For each orientation of the curve, and for the next step_bits of each axis: the next digits of the key,
  /// plus the start of the next orientation's entries. Unused in one dimension.
  const std::uint16_t* table;

  OGIVE_PORTABLE static int step_bits(std::int64_t dimensions) { return dimensions == 2 ? 4 : 3; }

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    const double* point = points.point(entries[i].index);
    const std::int64_t key = points.dimensions == 1   ? cell(point, 0)
                             : points.dimensions == 2 ? place<2>(point)
                                                      : place<3>(point);
    entries[i].key = static_cast<double>(key);
  }

  OGIVE_DEVICE std::int64_t cell(const double* point, int j) const {
    const auto last = static_cast<double>((std::int64_t{1} << bits) - 1);
    return static_cast<std::int64_t>(clamp((point[j] - low[j]) * cells_per_unit, 0.0, last));
  }

  template <int D>
  OGIVE_DEVICE std::int64_t place(const double* point) const {
    const int step = step_bits(D);
    const std::uint32_t digits = (1U << D * step) - 1;
    std::uint32_t cells[D];
    for (int j = 0; j < D; ++j) cells[j] = static_cast<std::uint32_t>(cell(point, j));
    std::int64_t key = 0;
    std::uint32_t entry = 0;
    for (int shift = bits - step; shift >= 0; shift -= step) {
      entry &= ~digits;
      for (int j = 0; j < D; ++j) entry |= (cells[j] >> shift & ((1U << step) - 1)) << j * step;
      entry = table[entry];
      key = key << D * step | (entry & digits);
    }
    return key;
  }
};

/// Sets each sample's sort key to its coordinate along the split axis of its node at `level`.
struct KeySamples {
  Tree tree;
  int level;
  WhitenedPoints samples;
  Entry* entries;

  OGIVE_PORTABLE std::int64_t tasks() const { return tree.shape.leaves(); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t leaf) const {
    const int depth = tree.shape.depth;
    const std::int64_t node = tree.shape.leaves() + leaf;
    const std::int64_t axis = tree.nodes[node >> (depth - level)].axis;
    const std::int64_t end = tree.shape.begin(node + 1, depth);
    for (std::int64_t i = tree.shape.begin(node, depth); i < end; ++i)
      entries[i].key = samples.point(entries[i].index)[axis];
  }
};

/// Partitions each node at `level` about its median, between its children. Each back end has its own kernel.
struct SplitNodes {
  TreeShape shape;
  int level;
  Entry* entries;
};

/// Sets each query's sort key to the leaf that it falls in.
struct KeyQueries {
  Tree tree;
  WhitenedPoints queries;
  Entry* entries;
  std::int64_t count;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    std::int64_t node = 1;
    while (node < tree.shape.leaves()) node = tree.child_towards(node, queries.point(entries[i].index));
    entries[i].key = static_cast<double>(node - tree.shape.leaves());
  }
};

/// Sorts entries whose keys are integers below `keys`, except that a few neighbours may be left unsorted.
/// Each back end has its own kernel.
struct SortEntries {
  Entry* entries;
  std::int64_t count;
  std::int64_t keys;
};

}  // namespace ogive::detail
