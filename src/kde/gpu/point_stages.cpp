#include "kde/point_stages.hpp"

#include "kde/gpu/operations.hpp"
#include "kde/sequence.hpp"

namespace ogive::gpu {

void run(Submission& submission, const detail::PointStage& stage) {
  std::visit(
      [&]<class Step>(const Step& step) {
        if constexpr (std::is_same_v<Step, detail::Clear>) {
          submission.zero(step.memory, step.bytes);
        } else if constexpr (std::is_same_v<Step, detail::Whitening>) {
          whiten(submission, step);
        } else {
          run_tasks(submission, step);
        }
      },
      stage.step);
}

void run(Submission& submission, const detail::KdeSequence& sequence, GivenScratch& scratch) {
  submission.errors();  // comes first in the scratch, and is shared
  const std::size_t start = scratch.used.bytes;
  std::size_t end = start;
  for (const auto& step : sequence.steps) {
    scratch.used.bytes = start;
    if (const auto* job = std::get_if<detail::KdeJob>(&step)) {
      kde(submission, *job);
    } else {
      run(submission, std::get<detail::PointStage>(step));
    }
    end = std::max(end, scratch.used.bytes);
  }
  scratch.used.bytes = end;
}

}  // namespace ogive::gpu
