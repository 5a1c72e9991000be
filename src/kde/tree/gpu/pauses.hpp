#pragma once

// How long a walk of the tree takes depends on the data, but a driver's watchdog ends a kernel that runs for
// a few seconds. So a walk pauses once it has used an allowance of work, and the next launch resumes it. An
// interrupt is heard between launches.

#include <algorithm>
#include <cstdint>

#include "core/interrupt.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// Place is what a task must keep while it is paused.
template <class Place>
struct Pauses {
  Place* places;
  bool* is_paused;
  std::uint32_t* any_paused;
  std::int64_t allowance;
  bool resumes;  ///< false in the first launch, where the arrays hold nothing yet

  OGIVE_DEVICE bool has_ended(std::int64_t task) const { return resumes && !is_paused[task]; }

  template <class Group>
  OGIVE_DEVICE void note(std::int64_t task, bool ended, const Place& place) const {
    is_paused[task] = !ended;
    if (ended) return;
    places[task] = place;
    if (*any_paused == 0) Group::or_global(any_paused, 1);
  }
};

/// The nodes and terms that each of some walks may take in one launch.
inline std::int64_t walk_allowance(const Submission& submission, std::int64_t walks, std::int64_t dimensions,
                                   bool in_float64) {
  // Fewer walks than this take as long, since they leave the device idle.
  constexpr std::int64_t walks_per_unit = 2048;
  const std::int64_t busy = std::max(walks, walks_per_unit * submission.tuning().limits.compute_units);
  return std::max<std::int64_t>(1, submission.terms_per_launch(in_float64) / busy / (dimensions + 4));
}

/// Calls `launch(pauses)` until none of the tasks is paused. Waits for each launch.
template <class Place, class Launch>
void in_short_launches(Submission& submission, std::int64_t tasks, std::int64_t allowance, Launch launch) {
  Pauses<Place> pauses{submission.scratch<Place>(tasks), submission.scratch<bool>(tasks),
                       submission.scratch<std::uint32_t>(1), allowance, false};
  for (std::uint32_t any_paused = 1; any_paused != 0; pauses.resumes = true) {
    detail::check_interrupt();
    submission.zero(pauses.any_paused, sizeof any_paused);
    launch(pauses);
    submission.download(&any_paused, pauses.any_paused, sizeof any_paused);
  }
}

}  // namespace ogive::gpu
