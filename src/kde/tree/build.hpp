#pragma once

// An implicit, balanced tree of boxes, and the stages that fit it to samples which are in order
// (ordering.hpp). Node 1 is the root, node k has the children 2k and 2k + 1, and all leaves are at one level.

#include <cstdint>

#include "kde/subset_stages.hpp"

namespace ogive::detail {

/// How `count` entries are divided, in order, among 2^depth leaves.
struct TreeShape {
  static constexpr int max_leaf_size = 64;

  std::int64_t count;
  int depth;

  static TreeShape of(std::int64_t count, int leaf_size = max_leaf_size) {
    return {count, bit_width((count - 1) / leaf_size)};
  }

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
  std::int32_t axis;
  bool descends;  ///< whether the second child is the lower one along that axis
  double least_stretch;
  double greatest_stretch;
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
  /// The samples in the leaves' order: a row for each dimension, one of weights, and any stretches.
  double* rows = nullptr;
  bool stretched = false;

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
    return 2 * node + ((point[nodes[node].axis] > nodes[node].split) != nodes[node].descends ? 1 : 0);
  }
};

/// Finds the bounding box of each leaf's listed points.
struct BoxLeaves {
  Tree tree;
  WhitenedPoints points;
  const Entry* entries;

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
        low = lesser(low, points.point(at->index)[j]);
        high = greater(high, points.point(at->index)[j]);
      }
      tree.low(node)[j] = low;
      tree.high(node)[j] = high;
    }
  }
};

/// Finds each leaf's bounding box, weight, stretches, centroid and variance, from the tree's rows.
struct FitLeaves {
  Tree tree;

  OGIVE_PORTABLE std::int64_t tasks() const { return tree.shape.leaves(); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t leaf) const {
    const std::int64_t node = tree.shape.leaves() + leaf;
    const std::int64_t begin = tree.shape.begin(node, tree.shape.depth);
    const std::int64_t end = tree.shape.begin(node + 1, tree.shape.depth);
    const auto find_ends = [&](const double* row, double& low, double& high) {
      double least = row[begin];
      double greatest = least;
      for (std::int64_t i = begin; i < end; ++i) {
        least = lesser(least, row[i]);
        greatest = greater(greatest, row[i]);
      }
      low = least;
      high = greatest;
    };
    for (std::int64_t j = 0; j < tree.dimensions; ++j)
      find_ends(tree.row(j), tree.low(node)[j], tree.high(node)[j]);
    TreeNode fitted{0, infinity<double>, 0, 0, false, 1, 1};
    if (tree.stretched)
      find_ends(tree.row(tree.dimensions + 1), fitted.least_stretch, fitted.greatest_stretch);
    for (std::int64_t i = begin; i < end; ++i) fitted.weight += tree.row(tree.dimensions)[i];
    if (tree.is_narrow(node)) fitted.variance = find_centroid(node, begin, end, 1 / fitted.weight);
    tree.nodes[node] = fitted;
  }

  /// Sets the centroid and returns the variance. Weights are normalised first, as products could underflow.
  OGIVE_DEVICE double find_centroid(std::int64_t node, std::int64_t begin, std::int64_t end,
                                    double per_weight) const {
    const double* weights = tree.row(tree.dimensions);
    double variance = 0;
    for (std::int64_t j = 0; j < tree.dimensions; ++j) {
      const double* row = tree.row(j);
      const double low = tree.low(node)[j];
      double centre = 0;
      for (std::int64_t i = begin; i < end; ++i) centre += weights[i] * per_weight * (row[i] - low);
      for (std::int64_t i = begin; i < end; ++i) {
        const double offset = row[i] - low - centre;
        variance += weights[i] * per_weight * offset * offset;
      }
      tree.centre(node)[j] = centre;
    }
    return variance;
  }
};

/// Computes the nodes of one level from their children. Until the tree has its rows, that is only their boxes
/// and their widest axes, for splitting.
struct FitParents {
  Tree tree;
  int level;

  OGIVE_PORTABLE std::int64_t tasks() const { return std::int64_t{1} << level; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t node = tasks() + task;
    const std::int64_t left = 2 * node;
    const std::int64_t right = left + 1;
    TreeNode fitted{0, infinity<double>, 0, 0, false, 1, 1};
    double best = -infinity<double>;
    for (std::int32_t j = 0; j < tree.dimensions; ++j) {
      tree.low(node)[j] = lesser(tree.low(left)[j], tree.low(right)[j]);
      tree.high(node)[j] = greater(tree.high(left)[j], tree.high(right)[j]);
      const double rise = tree.low(right)[j] - tree.high(left)[j];
      const double fall = tree.low(left)[j] - tree.high(right)[j];
      const double width = tree.high(node)[j] - tree.low(node)[j];
      const double merit = tree.rows == nullptr ? width : greater(rise, fall);
      if (!(merit > best && width > 0)) continue;
      best = merit;
      fitted.axis = j;
      fitted.descends = fall > rise;
      fitted.split = fitted.descends ? tree.high(right)[j] + fall / 2 : tree.high(left)[j] + rise / 2;
    }
    if (tree.rows != nullptr) {
      const TreeNode& first = tree.nodes[left];
      const TreeNode& second = tree.nodes[right];
      fitted.weight = first.weight + second.weight;
      fitted.least_stretch = lesser(first.least_stretch, second.least_stretch);
      fitted.greatest_stretch = greater(first.greatest_stretch, second.greatest_stretch);
      if (is_finite(first.variance + second.variance) && tree.is_narrow(node))
        fitted.variance = find_centroid(node, fitted.weight);
    }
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

}  // namespace ogive::detail
