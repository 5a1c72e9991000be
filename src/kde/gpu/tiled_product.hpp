#pragma once

// A blocked float64 matrix product, for whitening and for the covariance. A work-group loads strips of both
// factors into shared memory, and each work-item sums 4 x 4 elements of the result. Limited by shared
// memory's bandwidth.

#include <cstdint>

#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// With fewer columns than this, most of a tile would be idle.
inline constexpr std::int64_t least_product_columns = 12;

struct Span {
  std::int64_t begin;
  std::int64_t end;
};

/// A factor of a product. Its lines are the result's rows or columns.
struct Factor {
  const double* data;
  std::int64_t line_stride;
  std::int64_t term_stride;
};

/// Problem has `parts` independent results of `rows` by `columns`, and
///   left, right                     the Factors
///   terms(part, rows, columns)      the Span of terms that a tile needs, which may be empty
///   store(part, row, column, sum)
template <class Problem>
struct TiledProduct {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr int side = 4;
  static constexpr std::uint32_t strip = 16;

  Problem problem;
  std::int64_t parts;
  std::int64_t rows;
  std::int64_t columns;
  std::uint32_t items_across;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const std::uint32_t height = group.size() / items_across * side;
    const std::uint32_t width = items_across * side;
    const std::int64_t tiles_across = detail::ceil_div<std::int64_t>(columns, width);
    const std::int64_t tiles = tiles_across * detail::ceil_div<std::int64_t>(rows, height);
    double* left = shared_array<double>(group);
    double* right = left + strip * (height + 1);
    for (std::int64_t task = group.index(); task < parts * tiles; task += group.count()) {
      const std::int64_t top = task % tiles / tiles_across * height;
      const std::int64_t start = task % tiles_across * width;
      const Span down{top, detail::lesser(top + height, rows)};
      const Span across{start, detail::lesser(start + width, columns)};
      const Span terms = problem.terms(task / tiles, down, across);
      const std::uint32_t my_row = group.item() / items_across;
      const std::uint32_t my_column = group.item() % items_across;
      double sums[side][side] = {};
      for (std::int64_t first = terms.begin; first < terms.end; first += strip) {
        group.barrier();
        load(group, left, height, problem.left, down, {first, terms.end});
        load(group, right, width, problem.right, across, {first, terms.end});
        group.barrier();
        for (std::uint32_t k = 0; k < strip; ++k) {
          OGIVE_UNROLL
          for (int i = 0; i < side * side; ++i) {
            double& sum = sums[i / side][i % side];
            sum = Group::fma(left[k * (height + 1) + my_row + i / side * (height / side)],
                             right[k * (width + 1) + my_column + i % side * items_across], sum);
          }
        }
      }
      OGIVE_UNROLL
      for (int i = 0; i < side * side; ++i) {
        const std::int64_t row = top + my_row + i / side * (height / side);
        const std::int64_t column = start + my_column + i % side * items_across;
        if (row < rows && column < columns)
          problem.store(task / tiles, row, column, sums[i / side][i % side]);
      }
    }
  }

  /// Fills a strip of `lines` rows or columns, a power of two, with zeros past the ends.
  template <class Group>
  static OGIVE_DEVICE void load(const Group& group, double* to, std::uint32_t lines, Factor factor,
                                Span present, Span terms) {
    const int line_bits = detail::bit_width(lines - 1);
    const double* corner =
        factor.data + present.begin * factor.line_stride + terms.begin * factor.term_stride;
    const auto line_count = static_cast<std::uint32_t>(present.end - present.begin);
    const auto term_count =
        static_cast<std::uint32_t>(detail::lesser<std::int64_t>(terms.end - terms.begin, strip));
    // A strip has at least `side` values for each work-item, and loads of that many overlap.
    for (std::uint32_t first = group.item(); first < lines * strip; first += side * group.size()) {
      double values[side];
      std::uint32_t places[side];
      OGIVE_UNROLL
      for (int step = 0; step < side; ++step) {
        const std::uint32_t i = first + step * group.size();
        const std::uint32_t line = factor.term_stride == 1 ? i / strip : i & (lines - 1);
        const std::uint32_t k = factor.term_stride == 1 ? i % strip : i >> line_bits;
        values[step] = line < line_count && k < term_count
                           ? corner[line * factor.line_stride + k * factor.term_stride]
                           : 0;
        places[step] = k * (lines + 1) + line;
      }
      OGIVE_UNROLL
      for (int step = 0; step < side; ++step) to[places[step]] = values[step];
    }
  }
};

template <class Problem>
void multiply_in_tiles(Submission& submission, const Problem& problem, std::int64_t parts, std::int64_t rows,
                       std::int64_t columns) {
  using Product = TiledProduct<Problem>;
  const std::uint32_t size = detail::group_size(submission.tuning(), submission.group_limit<Product>());
  const std::uint32_t across = 1U << (detail::bit_width(size - 1) / 2);
  const std::uint32_t height = size / across * Product::side;
  const std::uint32_t width = across * Product::side;
  Grid grid = grid_for(
      parts * detail::ceil_div<std::int64_t>(rows, height) * detail::ceil_div<std::int64_t>(columns, width),
      1, size);
  grid.shared_bytes = Product::strip * (height + width + 2) * sizeof(double);
  submission.launch(grid, Product{problem, parts, rows, columns, across});
}

}  // namespace ogive::gpu
