#include "kde/direct/gpu/tensor_cores.hpp"

#include <algorithm>

#include "kde/direct/gpu/tensor_sum.hpp"

namespace ogive::gpu {

namespace {

/// With fewer queries, splitting the samples costs as much as KdeSum's whole sum.
constexpr std::int64_t least_queries = 128;
/// In fewer, so many pairs are close by chance that recomputing them costs more than the product saves.
constexpr std::int64_t least_dimensions = 20;
/// Work-groups that run together share their queries among at least this many parts of the samples. Otherwise
/// the queries of a wave outgrow the L2 cache in many dimensions.
constexpr std::int64_t least_parts = 8;

SplitPoints allocate(Submission& submission, std::int64_t rows, std::uint32_t dimensions) {
  const std::int64_t blocks = detail::ceil_div<std::int64_t>(rows, block_points);
  return {submission.scratch<Fragment>(blocks * chunks_of(dimensions) * block_fragments),
          submission.scratch<Pack<float, 4>>(rows)};
}

}  // namespace

bool TensorCores::suit(const Submission& submission, const detail::KdeJob& job) {
  const detail::Tuning& tuning = submission.tuning();
  const std::int64_t m = job.queries.shape()[0];
  return submission.stream().is_nvidia() && detail::suits_product_form(job) &&
         job.samples.shape()[1] >= least_dimensions && m >= least_queries &&
         job.samples.size() >= tuning.least_tensor_terms / m &&
         tuning.limits.shared_bytes >= TensorSum::shared_bytes &&
         submission.group_limit<TensorSum>() == TensorSum::max_group_size;
}

TensorCores::TensorCores(Submission& submission, const KdeInputs<float>& first) : submission_(submission) {
  const std::int64_t m = first.queries.rows;
  const std::int64_t query_tiles = detail::ceil_div<std::int64_t>(m, TensorSum::tile_queries);
  const std::int64_t sample_tiles =
      detail::ceil_div<std::int64_t>(first.samples.rows, TensorSum::tile_samples);
  const detail::Tuning& tuning = submission.tuning();
  const std::int64_t groups = std::int64_t{tuning.limits.compute_units} * tuning.kde_groups_per_unit;
  parts_ = static_cast<std::uint32_t>(std::min(std::max(groups / query_tiles, least_parts), sample_tiles));
  part_sums_ = submission.scratch<ScaledSum<float>>(parts_ * m);
  centre_ = submission.scratch<float>(first.dimensions);
  given_up_ = submission.scratch<std::uint32_t>(1);
  const std::int64_t rows = query_tiles * TensorSum::tile_queries;
  queries_ = allocate(submission, rows, first.dimensions);
  samples_ = allocate(submission, sample_tiles * TensorSum::tile_samples, first.dimensions);
  const std::int64_t sums = (first.tiling.parts + 1) * m;
  submission.launch(submission.grid_over(sums + first.dimensions),
                    StartTensorSum{first, sums, centre_, given_up_});
  submission.launch(submission.grid_over(rows / block_points * warp_size),
                    SplitIntoHalves{first, true, rows, centre_, 0, queries_, given_up_});
}

const std::uint32_t* TensorCores::add(const KdeInputs<float>& batch) {
  const std::int64_t m = batch.queries.rows;
  const std::int64_t tiles = detail::ceil_div<std::int64_t>(batch.samples.rows, TensorSum::tile_samples);
  const std::int64_t rows = tiles * TensorSum::tile_samples;
  const auto share = detail::least_product_share<float>(batch.dimensions, TensorSum::roundings_per_chunk);
  submission_.launch(submission_.grid_over(rows / block_points * warp_size),
                     SplitIntoHalves{batch, false, rows, centre_, share, samples_, given_up_});
  Grid grid = grid_for(detail::ceil_div<std::int64_t>(m, TensorSum::tile_queries) * parts_, 1,
                       TensorSum::max_group_size);
  grid.shared_bytes = TensorSum::shared_bytes;
  submission_.launch(grid, TensorSum{batch, queries_, samples_, share, parts_, part_sums_, given_up_});
  submission_.launch(submission_.grid_over(m),
                     KeepTensorSums{part_sums_, parts_, m, given_up_, batch.sums + batch.tiling.parts * m});
  return given_up_;
}

}  // namespace ogive::gpu
