// The point stages on the CPU.

#include "kde/point_stages.hpp"

#include <cstring>

#include "kde/cpu/operations.hpp"
#include "kde/sequence.hpp"

namespace ogive::cpu {

void run(const detail::PointStage& stage, const Resources& resources) {
  std::visit(
      [&]<class Step>(const Step& step) {
        if constexpr (std::is_same_v<Step, detail::Clear>) {
          std::memset(step.memory, 0, step.bytes);
        } else if constexpr (std::is_same_v<Step, detail::Whitening>) {
          whiten(step, resources);
        } else if constexpr (std::is_same_v<Step, detail::ListPoints>) {
          run_tasks(step, resources, 8 * Step::tile_size);
        } else if constexpr (requires { step.from.dimensions; }) {
          run_tasks(step, resources, 16 + 4 * step.from.dimensions);
        } else {
          run_tasks(step, resources);
        }
      },
      stage.step);
}

void run(const detail::KdeSequence& sequence, const Resources& resources) {
  for (const auto& step : sequence.steps) {
    if (const auto* job = std::get_if<detail::KdeJob>(&step)) {
      kde(*job, resources);
    } else {
      run(std::get<detail::PointStage>(step), resources);
    }
  }
}

}  // namespace ogive::cpu
