// The bandwidth stages on a GPU. In many dimensions, the sums of products are a tiled matrix product.

#include "kde/bandwidth/stages.hpp"

#include "kde/gpu/operations.hpp"
#include "kde/gpu/tiled_product.hpp"

namespace ogive::gpu {

struct ScatterProduct {
  static constexpr bool terms_are_adjacent = false;

  detail::SumProducts stage;

  OGIVE_DEVICE Span terms(std::int64_t chunk, Span rows, Span columns) const {
    if (columns.begin >= rows.end) return {0, 0};
    return {stage.chunks.begin(chunk), stage.chunks.end(chunk)};
  }
  template <class Group>
  OGIVE_DEVICE double left(std::int64_t j, std::int64_t i) const {
    return stage.z(i, j, stage.weights == nullptr ? 1 : Group::sqrt(stage.weights[i]));
  }
  template <class Group>
  OGIVE_DEVICE double right(std::int64_t j, std::int64_t i) const {
    return left<Group>(j, i);
  }
  OGIVE_DEVICE void store(std::int64_t chunk, std::int64_t j, std::int64_t k, double sum) const {
    if (k <= j) stage.sums[chunk * stage.width() + detail::SumProducts::index(j, k)] = {sum, 0};
  }
};

void run(Submission& submission, const detail::MomentStage& stage) {
  const auto* products = std::get_if<detail::SumProducts>(&stage.step);
  if (products != nullptr && products->samples.dimensions >= least_product_columns) {
    const std::int64_t side = products->samples.dimensions + 1;
    return multiply_in_tiles(submission, ScatterProduct{*products}, products->chunks.count(), side, side);
  }
  std::visit([&](const auto& step) { run_tasks(submission, step); }, stage.step);
}

}  // namespace ogive::gpu
