// Whitening on a GPU: a work-item for each coordinate, or in many dimensions a tiled matrix product.

#include "kde/gpu/operations.hpp"
#include "kde/gpu/tiled_product.hpp"

namespace ogive::gpu {

/// One part of the points times one part of the matrix.
struct WhiteningProduct {
  enum class Part : std::uint8_t { whole, coarse, fine };
  static constexpr bool terms_are_adjacent = true;

  detail::Whitening stage;
  Part part;
  const double* matrix;
  bool adds;

  OGIVE_DEVICE static Span terms(std::int64_t /*part*/, Span /*points*/, Span rows) { return {0, rows.end}; }
  template <class Group>
  OGIVE_DEVICE double left(std::int64_t point, std::int64_t j) const {
    const detail::SplitNumber x = stage.read<Group>(point, j);
    return part == Part::whole ? x.coarse + x.fine : part == Part::coarse ? x.coarse : x.fine;
  }
  template <class Group>
  OGIVE_DEVICE double right(std::int64_t row, std::int64_t j) const {
    return matrix[row * stage.from.dimensions + j];
  }
  OGIVE_DEVICE void store(std::int64_t /*part*/, std::int64_t point, std::int64_t row, double sum) const {
    double& to = stage.to[point * stage.from.dimensions + row];
    to = adds ? to + sum : sum;
  }
};

void whiten(Submission& submission, const detail::Whitening& stage) {
  if (stage.diagonal || stage.from.dimensions < least_product_columns) return run_tasks(submission, stage);
  using enum WhiteningProduct::Part;
  const auto multiply = [&](WhiteningProduct::Part part, const double* matrix, bool adds) {
    multiply_in_tiles(submission, WhiteningProduct{stage, part, matrix, adds}, 1, stage.from.count,
                      stage.from.dimensions);
  };
  if (stage.coarse == nullptr) return multiply(whole, stage.matrix, false);
  multiply(fine, stage.matrix, false);
  multiply(coarse, stage.fine, true);
  multiply(coarse, stage.coarse, true);
}

}  // namespace ogive::gpu
