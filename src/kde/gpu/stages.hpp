#pragma once

// Runs the stages of kde/workspace.hpp that are their own kernels.

#include "kde/gpu/operations.hpp"

namespace ogive::gpu {

template <class Stage>
struct RunTasks {
  static constexpr std::uint32_t max_group_size = 256;

  Stage stage;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, stage.tasks(), [&](std::int64_t task) { stage.template run<Group>(task); });
  }
};

template <class Stage>
void run_tasks(Submission& submission, const Stage& stage) {
  submission.launch(submission.grid_over(stage.tasks()), RunTasks<Stage>{stage});
}

}  // namespace ogive::gpu
