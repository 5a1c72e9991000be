#include "kde/tree_stages.hpp"

#include "gpu/stages.hpp"

void ogive::gpu::run(Submission& submission, const detail::TreeStage& stage) {
  std::visit([&](const auto& step) { run_tasks(submission, step); }, stage.step);
}
