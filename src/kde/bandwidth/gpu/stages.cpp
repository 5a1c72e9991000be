// The bandwidth stages on a GPU. In many dimensions, the sums of products are a tiled matrix product.

#include "kde/bandwidth/stages.hpp"

#include "kde/gpu/operations.hpp"
#include "kde/gpu/tiled_product.hpp"

namespace ogive::gpu {

/// Writes the z of SumProducts, with a row for each sample.
struct CentreSamples {
  detail::SumProducts stage;
  double* rows;

  OGIVE_PORTABLE std::int64_t tasks() const { return stage.samples.count * (stage.samples.dimensions + 1); }
  template <class Group>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t i = task / (stage.samples.dimensions + 1);
    rows[task] = stage.z(i, task % (stage.samples.dimensions + 1),
                         stage.weights == nullptr ? 1 : Group::sqrt(stage.weights[i]));
  }
};

struct ScatterProduct {
  detail::SumProducts stage;
  Factor left;
  Factor right;

  OGIVE_DEVICE Span terms(std::int64_t chunk, Span rows, Span columns) const {
    if (columns.begin >= rows.end) return {0, 0};
    return {stage.chunks.begin(chunk), stage.chunks.end(chunk)};
  }
  OGIVE_DEVICE void store(std::int64_t chunk, std::int64_t j, std::int64_t k, double sum) const {
    if (k <= j) stage.sums[chunk * stage.width() + detail::SumProducts::index(j, k)] = {sum, 0};
  }
};

void run(Submission& submission, const detail::MomentStage& stage) {
  const auto* products = std::get_if<detail::SumProducts>(&stage.step);
  if (products != nullptr && products->samples.dimensions >= least_product_columns) {
    const std::int64_t side = products->samples.dimensions + 1;
    auto* rows = submission.scratch<double>(products->samples.count * side);
    run_tasks(submission, CentreSamples{*products, rows});
    const Factor z{rows, 1, side};
    return multiply_in_tiles(submission, ScatterProduct{*products, z, z}, products->chunks.count(), side,
                             side);
  }
  std::visit([&](const auto& step) { run_tasks(submission, step); }, stage.step);
}

}  // namespace ogive::gpu
