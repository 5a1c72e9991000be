#pragma once

// A balanced k-d tree with no links, and the steps that build it. Node 1 is the root, node k has the children
// 2k and 2k + 1, and every leaf is at the same level. Each level is split at the medians of its nodes' widest
// axes, with ties broken by number, so the tree depends on nothing but the samples. Limited by those splits.

#include <cstdint>

#include "kde/tree/subset_stages.hpp"

namespace ogive::detail {

/// How `count` entries are dealt, in order, to 2^depth leaves.
struct TreeShape {
  static constexpr int max_leaf_size = 64;

  std::int64_t count;
  int depth;

  static TreeShape of(std::int64_t count) { return {count, bit_width((count - 1) / max_leaf_size)}; }

  OGIVE_PORTABLE std::int64_t leaves() const { return std::int64_t{1} << depth; }

  /// The first entry of a node at that level. That of node + 1 is its end, also for the last of the level.
  OGIVE_PORTABLE std::int64_t begin(std::int64_t node, int level) const {
    const std::int64_t leaf = (node << (depth - level)) - leaves();
    return leaf * (count >> depth) + lesser(leaf, count & (leaves() - 1));
  }
};

struct TreeNode {
  double weight;
  /// The mean squared distance of the weight from its centre. Infinite if the box is too wide to have one.
  double spread;
  double split;  ///< between the two children, along `axis`
  std::int64_t axis;
};

struct Tree {
  /// The longest diagonal, as an r, of a box with a centre. No longer one fits inside a compact kernel, and a
  /// centre's rounding grows with it.
  static constexpr double max_diagonal = 2;
  /// The zeros after `rows`, into which a vector may read.
  static constexpr int padding = 8;

  TreeShape shape;
  std::int64_t dimensions;
  double scale;
  TreeNode* nodes;
  double* boxes;  ///< for each node, what `low`, `high` and `centre` give
  double* rows;   ///< the samples in the leaves' order: a row for each dimension, and one of weights

  OGIVE_PORTABLE double* low(std::int64_t node) const { return boxes + 3 * node * dimensions; }
  OGIVE_PORTABLE double* high(std::int64_t node) const { return low(node) + dimensions; }
  /// The centre of weight less `low`, which keeps its digits far from zero.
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

/// Finds the box of each leaf's entries, and once they are `in_place` their weight, centre and spread.
struct FitLeaves {
  Tree tree;
  Cloud samples;
  const Entry* entries;
  bool in_place;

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
        low = lesser(low, samples.point(at->number)[j]);
        high = greater(high, samples.point(at->number)[j]);
      }
      tree.low(node)[j] = low;
      tree.high(node)[j] = high;
    }
    TreeNode fitted{0, infinity<double>, 0, 0};
    for (const Entry* at = begin; in_place && at != end; ++at) fitted.weight += samples.weight(at->number);
    if (in_place && tree.is_narrow(node)) fitted.spread = find_centre(node, begin, end, fitted.weight);
    tree.nodes[node] = fitted;
  }

  /// Returns the spread. Weights are made shares first, since their products could underflow.
  OGIVE_DEVICE double find_centre(std::int64_t node, const Entry* begin, const Entry* end,
                                  double weight) const {
    double spread = 0;
    for (std::int64_t j = 0; j < tree.dimensions; ++j) {
      const double low = tree.low(node)[j];
      double centre = 0;
      for (const Entry* at = begin; at != end; ++at)
        centre += samples.weight(at->number) / weight * (samples.point(at->number)[j] - low);
      for (const Entry* at = begin; at != end; ++at) {
        const double offset = samples.point(at->number)[j] - low - centre;
        spread += samples.weight(at->number) / weight * offset * offset;
      }
      tree.centre(node)[j] = centre;
    }
    return spread;
  }
};

/// Fits the nodes of a level to their children.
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
    if (is_finite(tree.nodes[left].spread + tree.nodes[right].spread) && tree.is_narrow(node))
      fitted.spread = find_centre(node, fitted.weight);
    tree.nodes[node] = fitted;
  }

  /// Returns the spread.
  OGIVE_DEVICE double find_centre(std::int64_t node, double weight) const {
    const std::int64_t left = 2 * node;
    const std::int64_t right = left + 1;
    const double left_share = tree.nodes[left].weight / weight;
    const double right_share = tree.nodes[right].weight / weight;
    double spread = left_share * tree.nodes[left].spread + right_share * tree.nodes[right].spread;
    for (std::int64_t j = 0; j < tree.dimensions; ++j) {
      const double a = tree.low(left)[j] - tree.low(node)[j] + tree.centre(left)[j];
      const double b = tree.low(right)[j] - tree.low(node)[j] + tree.centre(right)[j];
      tree.centre(node)[j] = left_share * a + right_share * b;
      spread += left_share * right_share * (a - b) * (a - b);
    }
    return spread;
  }
};

/// Keys each sample by its coordinate along the axis of its node at `level`.
struct KeySamples {
  Tree tree;
  int level;
  Cloud samples;
  Entry* entries;

  OGIVE_PORTABLE std::int64_t tasks() const { return tree.shape.leaves(); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t leaf) const {
    const int depth = tree.shape.depth;
    const std::int64_t node = tree.shape.leaves() + leaf;
    const std::int64_t axis = tree.nodes[node >> (depth - level)].axis;
    const std::int64_t end = tree.shape.begin(node + 1, depth);
    for (std::int64_t i = tree.shape.begin(node, depth); i < end; ++i)
      entries[i].key = samples.point(entries[i].number)[axis];
  }
};

/// Moves the lesser entries of each node at `level` to its first child. Each back end has its own kernel.
struct SplitNodes {
  TreeShape shape;
  int level;
  Entry* entries;
};

/// Keys each query by the leaf that it would fall in.
struct KeyQueries {
  Tree tree;
  Cloud queries;
  Entry* entries;
  std::int64_t count;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    std::int64_t node = 1;
    while (node < tree.shape.leaves()) node = tree.child_towards(node, queries.point(entries[i].number));
    entries[i].key = static_cast<double>(node - tree.shape.leaves());
  }
};

/// Sorts entries whose keys are whole numbers below `keys`. Each back end has its own kernel.
struct SortEntries {
  Entry* entries;
  std::int64_t count;
  std::int64_t keys;
};

}  // namespace ogive::detail
