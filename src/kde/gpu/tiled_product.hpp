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

/// Problem has `parts` independent results of `rows` by `columns`, and
///   terms_are_adjacent                     whether a factor's consecutive terms lie together in memory
///   terms(part, rows, columns)             the Span of terms that a tile needs, which may be empty
///   left(row, term), right(column, term)   the factors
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
        load(group, left, height, down, {first, terms.end},
             [&](std::int64_t row, std::int64_t term) { return problem.template left<Group>(row, term); });
        load(group, right, width, across, {first, terms.end}, [&](std::int64_t column, std::int64_t term) {
          return problem.template right<Group>(column, term);
        });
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
  template <class Group, class Read>
  static OGIVE_DEVICE void load(const Group& group, double* to, std::uint32_t lines, Span present, Span terms,
                                Read read) {
    const int line_bits = detail::bit_width(lines - 1);
    OGIVE_NO_UNROLL
    for (std::uint32_t i = group.item(); i < lines * strip; i += group.size()) {
      const std::uint32_t line = Problem::terms_are_adjacent ? i / strip : i & (lines - 1);
      const std::uint32_t k = Problem::terms_are_adjacent ? i % strip : i >> line_bits;
      const bool inside = present.begin + line < present.end && terms.begin + k < terms.end;
      to[k * (lines + 1) + line] = inside ? read(present.begin + line, terms.begin + k) : 0;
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
