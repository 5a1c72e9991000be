#include "runtime/cpu/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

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

#include "core/interrupt.hpp"

namespace ogive::cpu {
namespace {

struct Job;

/// The job of the task that this thread is running.
thread_local Job* current_job = nullptr;

struct Stopped : std::exception {};

struct Job {
  const std::function<void(std::int64_t, int)>& run;
  std::int64_t tasks;
  int workers;
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> stopped = false;
  std::exception_ptr error{};
  int joined = 1;
  int helping = 0;

  template <class Step>
  void attempt(Step step) {
    try {
      step();
    } catch (const std::exception&) {
      if (!stopped.exchange(true)) error = std::current_exception();
    }
  }

  void work(int worker) {
    Job* outer = std::exchange(current_job, this);
    attempt([&] {
      for (std::int64_t task = next++; task < tasks && !stopped; task = next++) run(task, worker);
    });
    current_job = outer;
  }
};

/// The caller works on its own job, so every job ends however few threads could be started.
class Pool {
 public:
  void run(Job& job) {
    std::unique_lock lock(mutex_);
    offer(job);
    lock.unlock();
    for (int i = 1; i < job.workers; ++i) posted_.notify_one();
    job.work(0);
    lock.lock();
    std::erase(open_, &job);
    while (!left_.wait_for(lock, std::chrono::milliseconds(100), [&] { return job.helping == 0; })) {
      lock.unlock();
      if (!job.stopped) job.attempt(detail::check_interrupt);
      lock.lock();
    }
  }

 private:
  void offer(Job& job) {
    try {
      open_.push_back(&job);
      for (; threads_ < job.workers - 1; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): carry on with the threads there are
    }
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      posted_.wait(lock, [&] { return !open_.empty(); });
      Job& job = *open_.front();
      const int worker = job.joined++;
      if (job.joined == job.workers) open_.erase(open_.begin());
      ++job.helping;
      lock.unlock();
      job.work(worker);
      lock.lock();
      if (--job.helping == 0) left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable left_;
  std::vector<Job*> open_;
  int threads_ = 0;
};

/// Never destroyed, since its threads outlive main. A forked child has none of them and starts afresh.
Pool& pool() {
  alignas(Pool) static std::array<std::byte, sizeof(Pool)> room;
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new (room.data()) Pool; });
    return new (room.data()) Pool;
  }();
  return *current;
}

}  // namespace

int core_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void run_tasks(std::int64_t tasks, int workers, const std::function<void(std::int64_t, int)>& run) {
  Job job{.run = run, .tasks = tasks, .workers = static_cast<int>(std::min<std::int64_t>(workers, tasks))};
  if (job.workers > 1) {
    pool().run(job);
  } else {
    job.work(0);
  }
  if (job.error) std::rethrow_exception(job.error);
}

void stop_if_asked() {
  if (current_job != nullptr && current_job->stopped) throw Stopped();
  detail::check_interrupt();
}

}  // namespace ogive::cpu
