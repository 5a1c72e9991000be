#include "kde/tree_stages.hpp"

#include "cpu/stages.hpp"

void ogive::cpu::run(const detail::TreeStage& stage, const Resources& resources) {
  std::visit([&](const auto& step) { run_tasks(step, resources); }, stage.step);
}
