#include "kde/point_stages.hpp"

#include "kde/gpu/operations.hpp"

namespace ogive::gpu {

void run(Submission& submission, const detail::PointStage& stage) {
  std::visit(
      [&]<class Step>(const Step& step) {
        if constexpr (std::is_same_v<Step, detail::Clear>) {
          submission.zero(step.memory, step.bytes);
        } else {
          run_tasks(submission, step);
        }
      },
      stage.step);
}

}  // namespace ogive::gpu
