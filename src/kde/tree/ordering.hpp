#pragma once

// Puts points in the order of a balanced tree's leaves, so that each node's box is small. The order affects
// only the speed, and depends only on the points and the device.

#include "kde/tree/build.hpp"
#include "kde/workspace.hpp"

namespace ogive::detail {

/// The memory of a Tree's nodes and boxes.
struct TreeMemory {
  TreeMemory(const Workspace& workspace, const WhitenedPoints& points, TreeShape shape);

  /// Runs FitParents from above the leaves up to level `top`.
  void fit_parents(const Workspace& workspace, int top) const;

  Scratch<TreeNode> nodes;
  Scratch<double> boxes;
  Tree tree;
};

/// Whether so few dimensions usually allow one sort along a Hilbert curve. Otherwise each level of the tree
/// is split at its medians, as in a k-d tree.
bool sorts_along_curve(std::int64_t dimensions);

/// Orders a list of `points`. Overwrites the nodes and boxes of `memory`, whose shape is the list's.
void order_points(const Workspace& workspace, const WhitenedPoints& points, const Scratch<Entry>& list,
                  const TreeMemory& memory);

}  // namespace ogive::detail
