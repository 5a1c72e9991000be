#pragma once

// Memory, launches and events for src/gpu/ on CUDA, and on HIP through ogive/gpu/runtime_names.hpp.

#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "core/tuning.hpp"
#include "ogive/array_view.hpp"
#include "ogive/detail/services.hpp"
#include "ogive/event.hpp"
#include "ogive/gpu/cuda_group.hpp"

namespace ogive::gpu {

using NativeStream = OGIVE_RT(Stream_t);

/// The event that ends an operation.
struct Signal {
  std::shared_ptr<std::remove_pointer_t<OGIVE_RT(Event_t)>> event;
  std::optional<int> device{};  ///< unknown for an event that the caller made
  bool captured = false;        ///< recorded during stream capture, so that the host cannot wait for it
};

/// Throws DeviceError or OutOfDeviceMemory, saying what was being done, unless `error` is success.
void check(OGIVE_RT(Error_t) error, const char* doing);

/// What decides a thread's current device: an index in HIP, and in CUDA a driver context or null.
using ThreadState = std::conditional_t<DeviceKind::OGIVE_RT_KIND == DeviceKind::hip, int, void*>;

/// Makes a device current for this thread, and then restores the caller's without starting a context on it.
class DeviceScope {
 public:
  explicit DeviceScope(int index);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  std::optional<ThreadState> previous_;
};

/// Lets this thread allocate, free and wait while some other stream is being captured into a graph. In the
/// default capture mode those calls would invalidate that capture, and no call tells whether there is one.
class RelaxedCaptureScope {
 public:
  RelaxedCaptureScope() { exchange(); }
  RelaxedCaptureScope(const RelaxedCaptureScope&) = delete;
  RelaxedCaptureScope& operator=(const RelaxedCaptureScope&) = delete;
  ~RelaxedCaptureScope() { exchange(); }

 private:
  void exchange() noexcept;

  OGIVE_RT(StreamCaptureMode) other_mode_ = OGIVE_RT(StreamCaptureModeRelaxed);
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

  /// The same stream, for Steps that only order events. All others are refused during stream capture.
  Stream capturable() const;

  /// These wait for no work of the caller's.
  std::shared_ptr<void> allocate(std::size_t bytes) const;
  void copy_now(void* to, const void* from, std::size_t bytes) const;

 private:
  friend class Steps;

  /// Whether the stream is being captured, which is an error unless it is capturable. Needs a DeviceScope.
  bool check_capture() const;

  const Context* context_;
  NativeStream native_;
  bool capturable_ = false;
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
    check(gpu::launch(stream_.native_, grid, kernel, stream_.limits().shared_bytes), "launching a kernel");
  }

  void wait();
  /// Scratch from a memory pool is freed in stream order. Any other is added to `held`.
  Signal finish(detail::Owners& held);
  /// After a failure: waits for the steps so far, so that their memory can go.
  void abandon() noexcept;

 private:
  void free_pooled_scratch() noexcept;

  const Stream& stream_;
  DeviceScope scope_;
  RelaxedCaptureScope relaxed_;
  bool captured_;
  bool awaits_events_ = false;
  std::vector<void*> pooled_scratch_;
  std::vector<std::shared_ptr<void>> plain_scratch_;
};

}  // namespace ogive::gpu
