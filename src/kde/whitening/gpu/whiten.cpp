// Whitening on a GPU: a work-item for each coordinate, or in many dimensions a tiled matrix product.

#include "kde/gpu/operations.hpp"
#include "kde/gpu/tiled_product.hpp"

namespace ogive::gpu {

/// Writes the points after their AxisMaps: in two parts if the product is compensated, and otherwise whole in
/// `fine`.
struct MapAxes {
  detail::Whitening stage;
  double* coarse;
  double* fine;

  OGIVE_PORTABLE std::int64_t tasks() const { return stage.tasks(); }
  template <class Group>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const detail::SplitNumber x =
        stage.read<Group>(task / stage.from.dimensions, task % stage.from.dimensions);
    if (coarse != nullptr) coarse[task] = x.coarse;
    fine[task] = coarse != nullptr ? x.fine : x.coarse + x.fine;
  }
};

/// One part of the points times one part of the matrix.
struct WhiteningProduct {
  Factor left;
  Factor right;
  double* to;
  bool adds;

  OGIVE_DEVICE static Span terms(std::int64_t /*part*/, Span /*points*/, Span rows) { return {0, rows.end}; }
  OGIVE_DEVICE void store(std::int64_t /*part*/, std::int64_t point, std::int64_t row, double sum) const {
    double& element = to[point * left.line_stride + row];
    element = adds ? element + sum : sum;
  }
};

void whiten(Submission& submission, const detail::Whitening& stage) {
  const std::int64_t d = stage.from.dimensions;
  if (stage.diagonal || d < least_product_columns) return run_tasks(submission, stage);
  const MapAxes parts{stage, stage.coarse != nullptr ? submission.scratch<double>(stage.tasks()) : nullptr,
                      submission.scratch<double>(stage.tasks())};
  run_tasks(submission, parts);
  const auto multiply = [&](const double* points, const double* matrix, bool adds) {
    multiply_in_tiles(submission, WhiteningProduct{{points, d, 1}, {matrix, d, 1}, stage.to, adds}, 1,
                      stage.from.count, d);
  };
  multiply(parts.fine, stage.matrix, false);
  if (stage.coarse == nullptr) return;
  multiply(parts.coarse, stage.fine, true);
  multiply(parts.coarse, stage.coarse, true);
}

}  // namespace ogive::gpu
