#pragma once

#include <utility>

#include "ogive/event.hpp"
#include "runtime.hpp"

namespace ogive::gpu {

/// The state of an Event that ends with a Signal. Each runtime.cpp defines `ready` and `wait`.
class SignalState : public detail::EventState {
 public:
  explicit SignalState(Signal signal) : signal_(std::move(signal)) {}

  bool ready() override;
  void wait() override;
  const Signal& signal() const { return signal_; }

 private:
  Signal signal_;
};

}  // namespace ogive::gpu
