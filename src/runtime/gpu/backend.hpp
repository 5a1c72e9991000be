#pragma once

// What each back end's runtime.cpp shares with the common GPU code.

#include <memory>
#include <utility>

#include "core/backend.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// The state of an Event that completes with a Fence. Each runtime.cpp defines `ready` and `wait`.
class FenceState : public detail::EventState {
 public:
  explicit FenceState(Fence fence) : fence_(std::move(fence)) {}

  bool ready() override;
  void wait() override;
  const Fence& fence() const { return fence_; }

 private:
  Fence fence_;
};

std::shared_ptr<detail::Backend> make_backend(Stream stream);

}  // namespace ogive::gpu
