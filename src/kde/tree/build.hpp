#pragma once

// An implicit, balanced k-d tree, and the stages that build it. Node 1 is the root, node k has the children
// 2k and 2k + 1, and all leaves are at one level. Each node is split at the median of its widest axis, with
// ties broken by index, so the tree depends only on the samples. Finding the medians takes most of the time.

#include <cstdint>

#include "kde/tree/subset_stages.hpp"

namespace ogive::detail {

/// How `count` entries are divided, in order, among 2^depth leaves.
struct TreeShape {
  static constexpr int max_leaf_size = 64;

  std::int64_t count;
  int depth;

  static TreeShape of(std::int64_t count) { return {count, bit_width((count - 1) / max_leaf_size)}; }

  OGIVE_PORTABLE std::int64_t leaves() const { return std::int64_t{1} << depth; }

  /// The first entry of a node at `level`. begin(node + 1, level) is its end, even for a level's last node.
  OGIVE_PORTABLE std::int64_t begin(std::int64_t node, int level) const {
    const std::int64_t leaf = (node << (depth - level)) - leaves();
    return leaf * (count >> depth) + lesser(leaf, count & (leaves() - 1));
  }
};

struct TreeNode {
  double weight;
  /// The weighted mean squared distance from the centroid. Infinite if the box is too wide to have one.
  double variance;
  double split;  ///< between the two children, along `axis`
  std::int64_t axis;
};

struct Tree {
  /// Only a box whose diagonal, as an r, is at most this gets a centroid. A longer one cannot fit inside a
  /// compact kernel, and a centroid's rounding error grows with the box.
  static constexpr double max_diagonal = 2;
  /// The number of zeros after `rows`, so that SIMD loads may pass the end.
  static constexpr int padding = 8;

  TreeShape shape;
  std::int64_t dimensions;
  double scale;
  TreeNode* nodes;
  double* boxes;  ///< for each node: `low`, `high` and `centre`
  double* rows;   ///< the samples in the leaves' order: a row for each dimension, and one of weights

  OGIVE_PORTABLE double* low(std::int64_t node) const { return boxes + 3 * node * dimensions; }
  OGIVE_PORTABLE double* high(std::int64_t node) const { return low(node) + dimensions; }
  /// The weighted centroid minus `low`, which keeps its precision far from the origin.
  OGIVE_PORTABLE double* centre(std::int64_t node) const { return high(node) + dimensions; }
  OGIVE_PORTABLE double* row(std::int64_t j) const { return rows + j * shape.count; }

  OGIVE_PORTABLE bool is_narrow(std::int64_t node) const {
    double square = 0;
    for (std::int64_t j = 0; j < dimensions; ++j)
      square += (high(node)[j] - low(node)[j]) * (high(node)[j] - low(node)[j]);
    return square * scale * scale <= max_diagonal * max_diagonal;
  }

  OGIVE_PORTABLE std::int64_t child_towards(std::int64_t node, const double* point) const {
    return 2 * node + (point[nodes[node].axis] > nodes[node].split ? 1 : 0);
  }
};

/// Finds each leaf's bounding box and, once the entries' order `is_final`, its weight, centroid and variance.
struct FitLeaves {
  Tree tree;
  WhitenedPoints samples;
  const Entry* entries;
  bool is_final;

  OGIVE_PORTABLE std::int64_t tasks() const { return tree.shape.leaves(); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t leaf) const {
    const std::int64_t node = tree.shape.leaves() + leaf;
    const Entry* begin = entries + tree.shape.begin(node, tree.shape.depth);
    const Entry* end = entries + tree.shape.begin(node + 1, tree.shape.depth);
    for (std::int64_t j = 0; j < tree.dimensions; ++j) {
      double low = infinity<double>;
      double high = -infinity<double>;
      for (const Entry* at = begin; at != end; ++at) {
        low = lesser(low, samples.point(at->index)[j]);
        high = greater(high, samples.point(at->index)[j]);
      }
      tree.low(node)[j] = low;
      tree.high(node)[j] = high;
    }
    TreeNode fitted{0, infinity<double>, 0, 0};
    for (const Entry* at = begin; is_final && at != end; ++at) fitted.weight += samples.weight(at->index);
    if (is_final && tree.is_narrow(node)) fitted.variance = find_centroid(node, begin, end, fitted.weight);
    tree.nodes[node] = fitted;
  }

  /// Sets the centroid and returns the variance. Weights are normalised first, as products could underflow.
  OGIVE_DEVICE double find_centroid(std::int64_t node, const Entry* begin, const Entry* end,
                                    double weight) const {
    double variance = 0;
    for (std::int64_t j = 0; j < tree.dimensions; ++j) {
      const double low = tree.low(node)[j];
      double centre = 0;
      for (const Entry* at = begin; at != end; ++at)
        centre += samples.weight(at->index) / weight * (samples.point(at->index)[j] - low);
      for (const Entry* at = begin; at != end; ++at) {
        const double offset = samples.point(at->index)[j] - low - centre;
        variance += samples.weight(at->index) / weight * offset * offset;
      }
      tree.centre(node)[j] = centre;
    }
    return variance;
  }
};

/// Computes the nodes of one level from their children, and chooses each node's widest axis for splitting.
struct FitParents {
  Tree tree;
  int level;

  OGIVE_PORTABLE std::int64_t tasks() const { return std::int64_t{1} << level; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t node = tasks() + task;
    const std::int64_t left = 2 * node;
    const std::int64_t right = left + 1;
    TreeNode fitted{tree.nodes[left].weight + tree.nodes[right].weight, infinity<double>, 0, 0};
    double widest = 0;
    for (std::int64_t j = 0; j < tree.dimensions; ++j) {
      tree.low(node)[j] = lesser(tree.low(left)[j], tree.low(right)[j]);
      tree.high(node)[j] = greater(tree.high(left)[j], tree.high(right)[j]);
      const double width = tree.high(node)[j] - tree.low(node)[j];
      if (width > widest) fitted.axis = j;
      widest = greater(widest, width);
    }
    fitted.split = tree.high(left)[fitted.axis] / 2 + tree.low(right)[fitted.axis] / 2;
    if (is_finite(tree.nodes[left].variance + tree.nodes[right].variance) && tree.is_narrow(node))
      fitted.variance = find_centroid(node, fitted.weight);
    tree.nodes[node] = fitted;
  }

  /// Sets the centroid and returns the variance.
  OGIVE_DEVICE double find_centroid(std::int64_t node, double weight) const {
    const std::int64_t left = 2 * node;
    const std::int64_t right = left + 1;
    const double left_share = tree.nodes[left].weight / weight;
    const double right_share = tree.nodes[right].weight / weight;
    double variance = left_share * tree.nodes[left].variance + right_share * tree.nodes[right].variance;
    for (std::int64_t j = 0; j < tree.dimensions; ++j) {
      const double a = tree.low(left)[j] - tree.low(node)[j] + tree.centre(left)[j];
      const double b = tree.low(right)[j] - tree.low(node)[j] + tree.centre(right)[j];
      tree.centre(node)[j] = left_share * a + right_share * b;
      variance += left_share * right_share * (a - b) * (a - b);
    }
    return variance;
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

/// Sorts entries whose keys are integers below `keys`. Each back end has its own kernel.
struct SortEntries {
  Entry* entries;
  std::int64_t count;
  std::int64_t keys;
};

}  // namespace ogive::detail
