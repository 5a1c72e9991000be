#include "runtime/thread_pool.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "core/float_mode.hpp"
#include "core/interrupt.hpp"
#include "system/system.hpp"

namespace ogive::cpu {
namespace {

struct TaskSet;

/// The set to which this thread's current task belongs.
thread_local TaskSet* current_set = nullptr;

struct Stopped : std::exception {};

/// The tasks of one parallel_for. Each worker claims the next task from an atomic counter.
struct TaskSet {
  const std::function<void(std::int64_t, int)>& run;
  std::int64_t tasks;
  int workers;
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> stopped = false;
  std::exception_ptr error{};
  int joined = 1;   ///< workers that have ever joined, including the caller
  int helping = 0;  ///< pool threads that are working on it now

  template <class Step>
  void attempt(Step step) {
    try {
      step();
    } catch (const std::exception&) {
      if (!stopped.exchange(true)) error = std::current_exception();
    }
  }

  void work(int worker) {
    TaskSet* outer = std::exchange(current_set, this);
    attempt([&] {
      for (std::int64_t task = next++; task < tasks && !stopped; task = next++) run(task, worker);
    });
    current_set = outer;
  }
};

/// The calling thread also runs its own tasks, so they all finish even if no thread can be started.
class Pool {
 public:
  void run(TaskSet& set) {
    std::unique_lock lock(mutex_);
    offer(set);
    lock.unlock();
    for (int i = 1; i < set.workers; ++i) posted_.notify_one();
    set.work(0);
    lock.lock();
    std::erase(open_, &set);
    while (!left_.wait_for(lock, std::chrono::milliseconds(100), [&] { return set.helping == 0; })) {
      lock.unlock();
      if (!set.stopped) set.attempt(detail::check_interrupt);
      lock.lock();
    }
  }

 private:
  void offer(TaskSet& set) {
    try {
      open_.push_back(&set);
      for (; threads_ < set.workers - 1; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): use the threads that exist
    }
  }

  [[noreturn]] void serve() {
    const detail::IeeeMode ieee;
    std::unique_lock lock(mutex_);
    for (;;) {
      posted_.wait(lock, [&] { return !open_.empty(); });
      TaskSet& set = *open_.front();
      const int worker = set.joined++;
      if (set.joined == set.workers) open_.erase(open_.begin());
      ++set.helping;
      lock.unlock();
      set.work(worker);
      lock.lock();
      if (--set.helping == 0) left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable left_;
  std::vector<TaskSet*> open_;
  int threads_ = 0;
};

/// Never destroyed, since its threads outlive main. A forked child has no threads, so it gets a new pool.
Pool& pool() {
  alignas(Pool) static std::array<std::byte, sizeof(Pool)> room;
  static Pool* current = [] {
    detail::keep_core_loaded();
    detail::call_in_forked_children([] { current = new (room.data()) Pool; });
    return new (room.data()) Pool;
  }();
  return *current;
}

}  // namespace

int core_count() {
  return detail::allowed_processors();
}

void run_tasks(std::int64_t tasks, int workers, const std::function<void(std::int64_t, int)>& run) {
  TaskSet set{
      .run = run, .tasks = tasks, .workers = static_cast<int>(std::min<std::int64_t>(workers, tasks))};
  if (set.workers > 1) {
    pool().run(set);
  } else {
    set.work(0);
  }
  if (set.error) std::rethrow_exception(set.error);
}

void stop_if_asked() {
  if (current_set != nullptr && current_set->stopped) throw Stopped();
  detail::check_interrupt();
}

}  // namespace ogive::cpu
