// Runs the bandwidth stages on the CPU's threads.

#include "kde/bandwidth/stages.hpp"

#include <vector>

#include "kde/bandwidth/cpu/simd_moments.hpp"
#include "kde/cpu/operations.hpp"

namespace ogive::cpu {
namespace {

/// The cost of a row with one or two special functions, in the units of Tuning::thread_grain.
constexpr std::int64_t row_cost = 32;

void run_step(const detail::SumProducts& step, const Resources& resources) {
  const std::int64_t scratch_size = (step.samples.dimensions + product_tile) * product_block;
  const int workers = resources.workers_for(step.chunks.rows * step.width());
  std::vector<double> scratch(workers * scratch_size);
  parallel_for(step.chunks.count(), workers, [&](std::int64_t chunk, int worker) {
    stop_if_asked();
    simd_sum_products(step, chunk, &scratch[worker * scratch_size]);
  });
}

template <class Step>
void run_step(const Step& step, const Resources& resources) {
  if constexpr (requires { step.chunks; }) {
    parallel_for(step.tasks(), resources.workers_for(step.chunks.rows * row_cost),
                 [&](std::int64_t chunk, int) { step.template run<Math>(chunk); });
  } else {
    run_tasks(step, resources);
  }
}

}  // namespace

void run(const detail::MomentStage& stage, const Resources& resources) {
  std::visit([&](const auto& step) { run_step(step, resources); }, stage.step);
}

}  // namespace ogive::cpu
