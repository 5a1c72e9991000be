// The point stages on the CPU.

#include "kde/point_stages.hpp"

#include <cstring>

#include "kde/cpu/operations.hpp"
#include "kde/sequence.hpp"
#include "system/intrinsics.hpp"

namespace ogive::cpu {
namespace {

/// A sorted list reads its points in no order, so each is fetched well before it is needed.
struct GatherAhead {
  static constexpr std::int64_t distance = 32;

  detail::GatherPoints stage;

  std::int64_t tasks() const { return stage.count; }
  template <class Math>
  void run(std::int64_t i) const {
    const std::int64_t later = stage.entries[std::min(i + distance, stage.count - 1)].index;
    detail::prefetch(stage.from.point(later));
    if (stage.from.weights != nullptr) detail::prefetch(stage.from.weights + later);
    stage.run<Math>(i);
  }
};

}  // namespace

void run(const detail::PointStage& stage, const Resources& resources) {
  std::visit(
      [&]<class Step>(const Step& step) {
        if constexpr (std::is_same_v<Step, detail::Clear>) {
          std::memset(step.memory, 0, step.bytes);
        } else if constexpr (std::is_same_v<Step, detail::Whitening>) {
          whiten(step, resources);
        } else if constexpr (std::is_same_v<Step, detail::ListPoints>) {
          run_tasks(step, resources, 8 * Step::tile_size);
        } else if constexpr (std::is_same_v<Step, detail::GatherPoints>) {
          run_tasks(GatherAhead{step}, resources, 16 + 4 * step.from.dimensions);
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
