#pragma once

#include <algorithm>
#include <vector>

#include "kde/bandwidth/stages.hpp"
#include "kde/workspace.hpp"
#include "numeric/exact.hpp"

namespace ogive::detail {

/// Sets the `chunks` and `sums` of a summing stage, runs it over `rows` rows, and returns its totals.
template <class Stage>
std::vector<Exact> sum_in_chunks(const Workspace& workspace, Stage stage, std::int64_t rows) {
  // A chunk is one thread's task, so a GPU needs short ones. The maxima limit the scratch.
  constexpr std::int64_t cpu_chunk = 4096;
  constexpr std::int64_t gpu_chunk = 128;
  constexpr std::int64_t max_chunks = 8192;
  constexpr std::int64_t max_sums = std::int64_t{1} << 22;

  const std::int64_t width = stage.width();
  const std::int64_t most = std::clamp<std::int64_t>(max_sums / width, 1, max_chunks);
  stage.chunks = {rows, round_up(ceil_div(rows, most), workspace.like_cpu() ? cpu_chunk : gpu_chunk)};
  const auto sums = workspace.scratch<DoubleDouble>(stage.chunks.count() * width);
  stage.sums = sums.data();
  workspace.run(MomentStage{stage});

  for (std::int64_t step = 1; step < stage.chunks.count(); step *= FoldChunks::run_length)
    workspace.run(MomentStage{FoldChunks{sums.data(), width, stage.chunks.count(), step}});
  std::vector<Exact> totals;
  totals.reserve(width);
  for (const DoubleDouble sum : workspace.download(sums.data(), width))
    totals.push_back(Exact{sum.high} + sum.low);
  return totals;
}

}  // namespace ogive::detail
