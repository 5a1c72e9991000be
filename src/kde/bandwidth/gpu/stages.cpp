#include "kde/bandwidth/stages.hpp"

#include "kde/gpu/operations.hpp"

namespace ogive::gpu {

void run(Submission& submission, const detail::MomentStage& stage) {
  std::visit([&](const auto& step) { run_tasks(submission, step); }, stage.step);
}

}  // namespace ogive::gpu
