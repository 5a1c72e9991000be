#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "ogive/detail/export.hpp"

namespace ogive {

class Event;

namespace detail {

class OGIVE_EXPORT EventState {
 public:
  virtual ~EventState() = default;
  virtual bool ready() = 0;
  virtual void wait() = 0;
};

/// Null for a default Event.
inline EventState* state_of(const Event& event);

/// Specialised by a back end's header for the event type of its runtime.
template <class Native>
struct NativeEvent;

}  // namespace detail

/// The completion of one operation. A default Event is already complete, as is every Event of a CPU queue.
class Event {
 public:
  Event() = default;
  explicit Event(std::shared_ptr<detail::EventState> state) : state_(std::move(state)) {}

  /// Converts from and to cudaEvent_t, hipEvent_t or sycl::event, once that back end's header is included.
  template <class Native, class = decltype(&detail::NativeEvent<Native>::wrap)>
  Event(const Native& native) : Event(detail::NativeEvent<Native>::wrap(native)) {}
  template <class Native, class = decltype(&detail::NativeEvent<Native>::unwrap)>
  operator Native() const& {
    return detail::NativeEvent<Native>::unwrap(*this);
  }
  /// Deleted because a CUDA or HIP event is destroyed with its Event: a temporary's handle would dangle.
  template <class Handle, class = decltype(&detail::NativeEvent<Handle*>::unwrap)>
  operator Handle*() && = delete;

  /// Whether the work has finished. Does not block.
  bool ready() const { return !state_ || state_->ready(); }

  /// Blocks until the work has finished. Throws InvalidArgument for bad data, or DeviceError.
  void wait() const {
    if (state_) state_->wait();
  }

 private:
  friend detail::EventState* detail::state_of(const Event& event);

  std::shared_ptr<detail::EventState> state_;
};

inline detail::EventState* detail::state_of(const Event& event) {
  return event.state_.get();
}

using Events = std::vector<Event>;

}  // namespace ogive
