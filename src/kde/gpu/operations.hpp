#pragma once

// The KDE functions that a GPU back end calls, and a grid-stride loop over a stage's tasks.

#include "kde/direct/job.hpp"
#include "kde/whitening/whitening.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

void kde(Submission& submission, const detail::KdeJob& job);
void run(Submission& submission, const detail::PointStage& stage);
void run(Submission& submission, const detail::MomentStage& stage);
void run(Submission& submission, const detail::GridStage& stage);
void run(Submission& submission, const detail::TreeStage& stage);
void run(Submission& submission, const detail::DistributionStage& stage);
/// Only enqueues. Each step reuses the scratch of the one before.
void run(Submission& submission, const detail::KdeSequence& sequence, GivenScratch& scratch);
void whiten(Submission& submission, const detail::Whitening& stage);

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
