#pragma once

// Memory, launches and events for src/gpu/ on CUDA, and on HIP through ogive/gpu/runtime_names.hpp.

#include <cstddef>
#include <memory>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/detail/services.hpp"
#include "ogive/event.hpp"
#include "ogive/gpu/cuda_group.hpp"
#include "tuning.hpp"

namespace ogive::gpu {

using NativeStream = OGIVE_RT(Stream_t);
using Signal = std::shared_ptr<std::remove_pointer_t<OGIVE_RT(Event_t)>>;

/// Throws DeviceError or OutOfDeviceMemory, saying what was being done, unless `error` is success.
void check(OGIVE_RT(Error_t) error, const char* doing);

/// Makes a device current for this thread, and then restores the caller's.
class DeviceScope {
 public:
  explicit DeviceScope(int index);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int previous_ = -1;
};

struct Context;

class Stream {
 public:
  static constexpr bool may_be_cpu = false;

  Stream(int index, NativeStream native);

  Device device() const;
  const detail::Limits& limits() const;
  /// Launch bounds make the compiler leave room for groups of this size.
  template <class Kernel>
  std::uint32_t group_limit() const {
    return Kernel::max_group_size;
  }
  const void* context() const { return context_; }
  const char* cannot_reach(const ArrayView& array) const;

  /// These wait for no work of the caller's.
  std::shared_ptr<void> allocate(std::size_t bytes) const;
  void copy_now(void* to, const void* from, std::size_t bytes) const;

 private:
  friend class Steps;
  const Context* context_;
  NativeStream native_;
};

class Steps {
 public:
  Steps(const Stream& stream, const Events& after);
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;

  void* scratch(std::size_t bytes);
  void zero(void* memory, std::size_t bytes);
  void copy(void* to, const void* from, std::size_t bytes, bool with_host);

  template <class Kernel>
  void launch(Grid grid, const Kernel& kernel) {
    check(gpu::launch(stream_.native_, grid, kernel, stream_.limits().local_bytes), "launching a kernel");
  }

  void wait();
  /// Scratch is freed in stream order, so nothing is added to `held`.
  Signal finish(detail::Owners& held);
  /// After a failure: waits for the steps so far, so that their memory can go.
  void abandon() noexcept;

 private:
  void free_scratch() noexcept;

  const Stream& stream_;
  DeviceScope scope_;
  bool awaits_events_ = false;
  std::vector<void*> scratch_;
};

}  // namespace ogive::gpu
