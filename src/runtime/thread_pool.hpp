#pragma once

#include <cstdint>
#include <functional>

#include "ogive/detail/export.hpp"

namespace ogive::cpu {

/// The number of cores that this process may run on.
OGIVE_INTERNAL_EXPORT int core_count();

OGIVE_INTERNAL_EXPORT void run_tasks(std::int64_t tasks, int workers,
                                     const std::function<void(std::int64_t, int)>& run);

/// Calls `run(task, worker)` for each task in [0, tasks), on the calling thread and up to `workers - 1` pool
/// threads. `worker` is below `workers`, and differs between concurrent calls. The first exception cancels
/// the remaining tasks and is rethrown. Thread-safe. It never throws std::bad_alloc itself, so it is safe to
/// call after an output has been partly written.
template <class Run>
void parallel_for(std::int64_t tasks, int workers, const Run& run) {
  run_tasks(tasks, workers, std::cref(run));
}

/// A long task calls this regularly. Throws on an interrupt (core/interrupt.hpp) or if another task has
/// thrown.
OGIVE_INTERNAL_EXPORT void stop_if_asked();

}  // namespace ogive::cpu
