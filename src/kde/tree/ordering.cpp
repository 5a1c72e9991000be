#include "kde/tree/ordering.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "kde/direct/direct.hpp"
#include "kde/tree/stages.hpp"

namespace ogive::detail {
namespace {

/// The curve fills a cube round this many of the points, widened by a share of its side.
constexpr std::int64_t subsample_size = 1024;
constexpr double margin = 0.25;
/// Tails are heavy if that cube is this many times as wide as one without a share of the points at each end.
/// A run along the curve would then join points that are far apart.
constexpr double heavy_tails = 6;
constexpr std::size_t tail_divisor = 50;
/// A cell of the curve is at most 2^-this of the kernel's width.
constexpr int bits_per_kernel = 6;
/// A key is a float64.
constexpr int most_key_bits = 52;

/// KeyAlongCurve::table, by the algorithm in Hamilton's "Compact Hilbert indices" (2006). An orientation is
/// the corner at which the curve enters a cube, and the axis along which it leaves.
std::vector<std::uint16_t> hilbert_table(unsigned d) {
  const unsigned step = KeyAlongCurve::step_bits(d);
  const unsigned corners = 1U << d;
  const auto rotate_left = [&](unsigned bits, unsigned by) {
    return (bits << by % d | bits >> (d - by % d)) % corners;
  };
  const auto gray = [](unsigned i) { return i ^ i >> 1U; };
  std::vector<std::uint16_t> table((d * corners) << d * step);
  for (unsigned index = 0; index < table.size(); ++index) {
    unsigned entry = (index >> d * step) % corners;
    unsigned axis = (index >> d * step) / corners;
    unsigned digits = 0;
    for (unsigned bit = step; bit-- > 0;) {
      unsigned corner = 0;
      for (unsigned j = 0; j < d; ++j) corner |= (index >> (j * step + bit) & 1U) << j;
      const unsigned code = rotate_left(corner ^ entry, 2 * d - axis - 1);
      const unsigned digit = code ^ code >> 1U ^ code >> 2U;
      digits = digits << d | digit;
      if (digit > 0) entry ^= rotate_left(gray((digit - 1) / 2 * 2), axis + 1);
      axis = (axis + 1 + (digit == 0 ? 0 : std::countr_one(digit - 1 + digit % 2))) % d;
    }
    table[index] = static_cast<std::uint16_t>((axis * corners + entry) << d * step | digits);
  }
  return table;
}

/// Returns false, having done nothing, if the points have heavy tails or span too many kernels for the bits
/// of a key.
bool sort_along_curve(const Workspace& workspace, const WhitenedPoints& points, const Scratch<Entry>& list) {
  const auto d = static_cast<int>(points.dimensions);
  const ArrayView some = workspace.subsample_rows(view_of(workspace, points), subsample_size);
  const auto* rows = reinterpret_cast<const double*>(some.data());
  KeyAlongCurve stage{points, list.data(), list.size(), {}, 0, 0, nullptr};
  double side = 0;
  double inner_side = 0;
  std::vector<double> column(some.size() / d);
  const std::size_t tail = column.size() / tail_divisor;
  for (int j = 0; j < d; ++j) {
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = rows[i * d + j];
    std::ranges::sort(column);
    stage.low[j] = column.front();
    side = std::max(side, column.back() - column.front());
    inner_side = std::max(inner_side, column[column.size() - 1 - tail] - column[tail]);
  }
  if (d > 1 && side > heavy_tails * inner_side) return false;
  const double kernels = (1 + 2 * margin) * side * points.scale;
  if (!(side > 0x1p-900 && kernels < 0x1p52)) return false;
  const int wanted = std::max(std::ilogb(kernels + 1) + 1 + bits_per_kernel, bit_width(list.size()) / d + 3);
  stage.bits = round_up(wanted, KeyAlongCurve::step_bits(d));
  if (stage.bits * d > most_key_bits) return false;
  for (double& low : stage.low) low -= margin * side;
  stage.cells_per_unit = std::ldexp(1 / ((1 + 2 * margin) * side), stage.bits);

  static const std::vector<std::uint16_t> plane = hilbert_table(2);
  static const std::vector<std::uint16_t> space = hilbert_table(3);
  const auto table = d == 1 ? Scratch<std::uint16_t>() : workspace.upload(d == 2 ? plane : space);
  stage.table = table.data();
  workspace.run(TreeStage{stage});
  workspace.run(TreeStage{SortEntries{list.data(), list.size(), std::int64_t{1} << stage.bits * d}});
  return true;
}

}  // namespace

TreeMemory::TreeMemory(const Workspace& workspace, const WhitenedPoints& points, TreeShape shape)
    : nodes(workspace.scratch<TreeNode>(2 * shape.leaves())),
      boxes(workspace.scratch<double>(3 * points.dimensions * nodes.size())),
      tree{shape, points.dimensions, points.scale, nodes.data(), boxes.data()} {}

void TreeMemory::fit_parents(const Workspace& workspace, int top) const {
  for (int level = tree.shape.depth - 1; level >= top; --level)
    workspace.run(TreeStage{FitParents{tree, level}});
}

bool sorts_along_curve(std::int64_t dimensions) {
  return dimensions <= KeyAlongCurve::max_dimensions;
}

void order_points(const Workspace& workspace, const WhitenedPoints& points, const Scratch<Entry>& list,
                  const TreeMemory& memory) {
  const Tree& tree = memory.tree;
  if (tree.shape.depth == 0 ||
      (sorts_along_curve(points.dimensions) && sort_along_curve(workspace, points, list)))
    return;
  for (int level = 0; level < tree.shape.depth; ++level) {
    if (level == 0 || points.dimensions > 1) {  // in 1-D the sort keys never change
      workspace.run(TreeStage{BoxLeaves{tree, points, list.data()}});
      memory.fit_parents(workspace, level);
      workspace.run(TreeStage{KeySamples{tree, level, points, list.data()}});
    }
    workspace.run(TreeStage{SplitNodes{tree.shape, level, list.data()}});
  }
}

}  // namespace ogive::detail
