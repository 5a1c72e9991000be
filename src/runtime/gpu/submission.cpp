#include "runtime/gpu/submission.hpp"

#include <chrono>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "runtime/gpu/backend.hpp"

namespace ogive::gpu {

namespace {

/// Polling spins at first, since a sleep would be slow next to a short kernel, and then sleeps between polls.
constexpr std::chrono::milliseconds spin_time{5};
constexpr std::chrono::microseconds sleep_time{20};

/// Blocks until `fence` completes. This is the only wait for a GPU that an interrupt can end, and only if the
/// work has an error word. The interrupt sets every bit of that word, so that kernels which read it
/// skip their output, and is rethrown once they have finished.
void wait_for(const Fence& fence, const Stream& stream, void* errors) {
  FenceState state(fence);
  if (errors == nullptr || !detail::interruptible()) return state.wait();
  try {
    const auto spin_end = std::chrono::steady_clock::now() + spin_time;
    for (; !state.ready(); detail::check_interrupt()) {
      if (std::chrono::steady_clock::now() > spin_end) std::this_thread::sleep_for(sleep_time);
      std::this_thread::yield();
    }
  } catch (...) {
    const std::uint32_t every_error = ~0U;
    stream.copy_now(errors, &every_error, sizeof every_error);
    state.wait();
    throw;
  }
  state.wait();  // reports a failure of the device
}

/// The state of a submitted operation's Event: its fence, the memory that it keeps alive, and its error word.
class Completion final : public FenceState {
 public:
  Completion(Fence fence, Stream stream, detail::Owners held, std::shared_ptr<void> errors, Events earlier)
      : FenceState(std::move(fence)),
        stream_(std::move(stream)),
        held_(std::move(held)),
        errors_(std::move(errors)),
        earlier_(std::move(earlier)) {}

  void wait() override {
    wait_for(fence(), stream_, errors_.get());
    release();
    for (const Event& event : earlier_) event.wait();
    std::uint32_t errors = 0;
    if (errors_) stream_.copy_now(&errors, errors_.get(), sizeof errors);
    detail::throw_data_errors(errors);
  }

  void release() {
    detail::Owners released;  // destroyed after the unlock, since an owner's deleter may run any code
    const std::scoped_lock lock(mutex_);
    released.swap(held_);
  }

 private:
  Stream stream_;
  std::mutex mutex_;
  detail::Owners held_;
  std::shared_ptr<void> errors_;
  Events earlier_;
};

/// The operations that may still be running, oldest first. Each new submission releases the memory of those
/// that have finished, so no background thread or callback is needed.
class Pending {
 public:
  void add(std::shared_ptr<Completion> completion) {
    const std::scoped_lock lock(mutex_);
    running_.push_back(std::move(completion));
  }

  /// Releases finished operations from the front. Scans the whole list only when it has doubled: that keeps
  /// the amortised cost constant, and still stops one slow queue from holding the memory of the others.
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

/// Never destroyed, since at exit the GPU runtime may shut down first.
Pending& pending() {
  static auto* const all = new Pending;
  return *all;
}

}  // namespace

Submission::Submission(Stream& stream, const detail::Tuning& tuning, const Events& after)
    : stream_(stream), tuning_(tuning), steps_(stream, after) {
  pending().sweep();
}

Submission::Submission(Stream& stream, const detail::Tuning& tuning, GivenScratch& scratch)
    : stream_(stream), tuning_(tuning), steps_(stream, {}), finished_(true), given_(&scratch) {
  if (!stream.in_order())
    detail::refuse("queue", "one that is in order, for a prepared call", "one that is not");
}

Submission::~Submission() {
  if (!finished_) steps_.abandon();
}

void Submission::hold(std::shared_ptr<const void> owner) {
  if (owner && given_ == nullptr) held_.push_back(std::move(owner));
}

Operand Submission::in_c_order(const ArrayView& array) {
  return operand(detail::flat(array));
}

Operand Submission::operand(const detail::FlatArray& array) {
  hold(array.array->owner());
  return {array.elements, array.array->device() == Device{}};
}

void Submission::download(void* to, const void* from, std::size_t bytes) {
  if (is_prepared()) detail::fail("queue: this call would wait for the device, which it must not");
  steps_.copy(to, from, bytes, true);
  steps_.wait();
}

Grid Submission::grid_to_reduce(std::int64_t count, std::uint32_t value_bytes) const {
  constexpr std::uint32_t groups_per_unit = 8;
  const std::uint32_t size = detail::group_size(tuning_);
  const Grid grid = grid_for(count, std::int64_t{16} * size, size);
  return {std::min(grid.groups, tuning_.limits.compute_units * groups_per_unit), size, size * value_bytes};
}

void Submission::report_errors_of(const Events& events) {
  // Only Ogive's own events carry errors, and a caller's event may be destroyed before the wait.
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
    if (given_ == nullptr) {
      errors_ = stream_.allocate(sizeof(std::uint32_t));
    } else {
      given_->used.error_word = given_->used.bytes;
      errors_ = {std::shared_ptr<void>(), scratch<std::uint32_t>(1)};
    }
    zero(errors_.get(), sizeof(std::uint32_t));
  }
  return static_cast<std::uint32_t*>(errors_.get());
}

void* Submission::scratch_bytes(std::size_t bytes) {
  if (given_ == nullptr) return steps_.scratch(bytes);
  if (given_->source != nullptr) return given_->source->allocate(bytes, detail::ScratchLayout::alignment);
  const std::size_t offset = given_->used.bytes;
  given_->used.bytes += detail::round_up(bytes, detail::ScratchLayout::alignment);
  // While measuring, any address serves that is not null: nothing reads it.
  if (given_->measuring) return room_.data();
  if (given_->used.bytes > given_->memory.size())
    detail::refuse("queue", "one with the limits that the call was prepared for",
                   "one that needs more scratch");
  return given_->memory.data() + offset;
}

std::int64_t Submission::samples_per_launch() const {
  return std::min(tuning_.samples_per_flush, detail::interruptible() ? samples_between_polls() : INT64_MAX);
}

void Submission::start_block(std::int64_t count) {
  if (unpolled_samples_ + count > samples_between_polls()) {
    unpolled_samples_ = 0;
    allow_interrupt();
  }
  unpolled_samples_ += count;
  detail::check_interrupt();
}

void Submission::allow_interrupt() {
  if (!detail::interruptible()) return;
  wait_for(steps_.record(), stream_, errors_.get());
  detail::check_interrupt();
}

Event Submission::finish() {
  Fence fence = steps_.finish(held_);
  const bool holds = !held_.empty() || errors_;
  auto completion = std::make_shared<Completion>(std::move(fence), stream_, std::move(held_),
                                                 std::move(errors_), std::move(earlier_));
  end_ = Event(completion);
  if (holds) pending().add(completion);
  finished_ = true;
  return end_;
}

}  // namespace ogive::gpu
