#include "runtime/gpu/submission.hpp"

#include <chrono>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "core/interrupt.hpp"
#include "core/storage.hpp"
#include "core/text.hpp"
#include "runtime/gpu/move.hpp"
#include "runtime/gpu/signal_state.hpp"

namespace ogive::gpu {
namespace {

/// The end of an operation, with what it holds until then and its word of errors.
class Completion final : public SignalState {
 public:
  Completion(Signal signal, Stream stream, detail::Owners held, std::shared_ptr<void> errors, Events earlier)
      : SignalState(std::move(signal)),
        stream_(std::move(stream)),
        held_(std::move(held)),
        errors_(std::move(errors)),
        earlier_(std::move(earlier)) {}

  void wait() override {
    if (errors_ && detail::interruptible()) poll();
    SignalState::wait();
    release();
    for (const Event& event : earlier_) event.wait();
    std::uint32_t errors = 0;
    if (errors_) stream_.copy_now(&errors, errors_.get(), sizeof errors);
    detail::throw_data_errors(errors);
  }

  void release() {
    detail::Owners released;  // destroyed after the lock is, since an owner may run any code
    const std::scoped_lock lock(mutex_);
    released.swap(held_);
  }

 private:
  /// After an interrupt it raises every error, which ends a kernel that watches for one.
  void poll() {
    try {
      for (; !ready(); detail::check_interrupt()) std::this_thread::sleep_for(std::chrono::microseconds(20));
    } catch (...) {
      const std::uint32_t every_error = ~0U;
      stream_.copy_now(errors_.get(), &every_error, sizeof every_error);
      SignalState::wait();
      throw;
    }
  }

  Stream stream_;
  std::mutex mutex_;
  detail::Owners held_;
  std::shared_ptr<void> errors_;
  Events earlier_;
};

/// Operations that may still be running, oldest first. Each new one lets go of those that have ended, so
/// no thread or callback has to wait for them.
class Pending {
 public:
  void add(std::shared_ptr<Completion> completion) {
    const std::scoped_lock lock(mutex_);
    running_.push_back(std::move(completion));
  }

  /// Looks past an operation that is still running only when the list has doubled, so that the cost of a
  /// call stays constant and one slow queue does not hold the memory of the others.
  void sweep() {
    std::vector<std::shared_ptr<Completion>> ended;
    {
      const std::scoped_lock lock(mutex_);
      const auto take = [&](const std::shared_ptr<Completion>& completion) {
        const bool ready = completion->ready();
        if (ready) ended.push_back(completion);
        return ready;
      };
      while (!running_.empty() && take(running_.front())) running_.pop_front();
      survivors_ = std::min(survivors_, running_.size());
      if (running_.size() > 2 * survivors_) {
        std::erase_if(running_, take);
        survivors_ = running_.size();
      }
    }
    for (const auto& completion : ended) completion->release();
  }

 private:
  std::size_t survivors_ = 0;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Completion>> running_;
};

/// Never destroyed: at exit the runtime may be gone first.
Pending& pending() {
  static auto* const all = new Pending;
  return *all;
}

}  // namespace

Submission::Submission(Stream& stream, const detail::Tuning& tuning, const Events& after)
    : stream_(stream), tuning_(tuning), steps_(stream, after) {
  pending().sweep();
}

Submission::~Submission() {
  if (!finished_) steps_.abandon();
}

void Submission::hold(std::shared_ptr<const void> owner) {
  if (owner) held_.push_back(std::move(owner));
}

Operand Submission::in_order(const ArrayView& array) {
  return operand({detail::in_order(array), &array});
}

Operand Submission::operand(const detail::FlatArray& array) {
  hold(array.array->owner());
  return {array.elements, array.array->device() == Device{}};
}

Grid Submission::grid_to_reduce(std::int64_t count, std::uint32_t value_bytes) const {
  constexpr std::uint32_t groups_per_unit = 8;
  const std::uint32_t size = detail::group_size(tuning_);
  const Grid grid = grid_for(count, std::int64_t{16} * size, size);
  return {std::min(grid.groups, tuning_.limits.compute_units * groups_per_unit), size, size * value_bytes};
}

void Submission::report_errors_of(const Events& events) {
  // Only Ogive's own events have any, and a caller's may be gone by then.
  for (const Event& event : events) {
    if (dynamic_cast<Completion*>(detail::state_of(event)) != nullptr) earlier_.push_back(event);
  }
}

void Submission::require_float64(const char* label) const {
  if (tuning_.limits.float64) return;
  detail::refuse<UnsupportedType>(
      label, {"float32 or integer work, since ", to_string(stream_.device()), " has no float64"},
      "work that needs float64", "", ';');
}

std::uint32_t* Submission::errors() {
  if (!errors_) {
    errors_ = stream_.allocate(sizeof(std::uint32_t));
    steps_.zero(errors_.get(), sizeof(std::uint32_t));
  }
  return static_cast<std::uint32_t*>(errors_.get());
}

void Submission::read(const Operand& from, std::int64_t first, std::int64_t count, void* to) {
  move(from, first, count, to, true);
}

void Submission::write(void* from, const Operand& to, std::int64_t first, std::int64_t count) {
  move(to, first, count, from, false);
}

void Submission::move(const Operand& operand, std::int64_t first, std::int64_t count, void* plain,
                      bool to_plain) {
  const detail::Elements& elements = operand.elements;
  if (count == 0) return;
  if (elements.dense()) {
    void* there = elements.at(first);
    steps_.copy(to_plain ? plain : there, to_plain ? there : plain, count * elements.width, operand.on_host);
  } else if (!operand.on_host) {
    detail::with_bits(elements.width, [&]<class Bits>(Bits) {
      launch(grid_over(count),
             MoveElements<Bits>{elements, first, count, static_cast<Bits*>(plain), to_plain});
    });
  } else {
    // Only the host can walk an odd layout in its own memory, so this blocks.
    const std::int64_t block = std::min(count, block_elements(elements.width));
    const auto bounce = std::make_unique_for_overwrite<std::byte[]>(block * elements.width);
    steps_.wait();
    for (std::int64_t done = 0; done < count; done += block) {
      const std::int64_t length = std::min(block, count - done);
      std::byte* there = static_cast<std::byte*>(plain) + done * elements.width;
      if (to_plain) detail::gather(elements, first + done, length, bounce.get());
      steps_.copy(to_plain ? there : bounce.get(), to_plain ? bounce.get() : there, length * elements.width,
                  true);
      steps_.wait();
      if (!to_plain) detail::scatter(bounce.get(), elements, first + done, length);
    }
  }
}

void Submission::allow_interrupt() {
  if (!detail::interruptible()) return;
  steps_.wait();
  detail::check_interrupt();
}

Event Submission::finish() {
  Signal signal = steps_.finish(held_);
  const bool holds = !held_.empty() || errors_;
  auto completion = std::make_shared<Completion>(std::move(signal), stream_, std::move(held_),
                                                 std::move(errors_), std::move(earlier_));
  end_ = Event(completion);
  if (holds) pending().add(completion);
  finished_ = true;
  return end_;
}

}  // namespace ogive::gpu
