#include "kde/distribution/stages.hpp"

#include "kde/gpu/operations.hpp"

namespace ogive::gpu {

void run(Submission& submission, const detail::DistributionStage& stage) {
  std::visit([&](const auto& step) { run_tasks(submission, step); }, stage.step);
}

}  // namespace ogive::gpu
