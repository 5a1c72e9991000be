#pragma once

#include <cstdint>
#include <functional>

#include "ogive/detail/export.hpp"

namespace ogive::cpu {

/// The cores this process may run on.
int core_count();

OGIVE_INTERNAL_EXPORT void run_tasks(std::int64_t tasks, int workers,
                                     const std::function<void(std::int64_t, int)>& run);

/// Calls `run(task, worker)` for each task in [0, tasks), on the calling thread and on up to `workers - 1`
/// threads of the pool. No two running calls have the same `worker`, which is below `workers`. The first
/// exception stops further tasks, and is rethrown. Any number of threads may call this at once.
///
/// It cannot itself run out of memory, so it may follow the first write to an output.
template <class Run>
void parallel_for(std::int64_t tasks, int workers, const Run& run) {
  run_tasks(tasks, workers, std::cref(run));
}

/// For a long task to call often. It throws if the caller interrupts (interrupt.hpp) or another task has
/// thrown.
OGIVE_INTERNAL_EXPORT void stop_if_asked();

}  // namespace ogive::cpu
