#pragma once

// The types that runtime/gpu/submission.hpp requires, for CUDA and (through runtime_names.hpp) for HIP.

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

struct Fence {
  std::shared_ptr<std::remove_pointer_t<OGIVE_RT(Event_t)>> event;
  std::optional<int> device{};  ///< unknown for an event that the caller made
  bool captured = false;        ///< recorded during stream capture, so that the host cannot wait for it
};

/// Throws DeviceError or OutOfDeviceMemory, saying what was being done, unless `error` is success.
void check(OGIVE_RT(Error_t) error, const char* doing);

/// What determines a thread's current device: an index in HIP; a driver context, or null, in CUDA.
using ThreadState = std::conditional_t<DeviceKind::OGIVE_RT_KIND == DeviceKind::hip, int, void*>;

/// A scope guard that makes a device current. It restores the previous one without creating a context there.
class DeviceScope {
 public:
  explicit DeviceScope(int index);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  std::optional<ThreadState> previous_;
};

/// A scope guard that lets this thread allocate, free and wait while another stream is being captured into a
/// graph. In the default mode those calls would invalidate that capture, and no API reports that one exists.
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
  static constexpr bool may_lack_float64 = false;

  Stream(int index, NativeStream native);

  Device device() const;
  const detail::Limits& limits() const;
  /// Launch bounds guarantee that the kernel can run with its maximum work-group size.
  template <class Kernel>
  std::uint32_t group_limit() const {
    return Kernel::max_group_size;
  }
  const void* context() const { return context_; }
  const char* why_inaccessible(const ArrayView& array) const;
  static bool in_order() { return true; }
  bool is_nvidia() const { return device().kind == DeviceKind::cuda; }
  Stream capturable() const;
  bool allows_atomics(const void* address) const;
  bool is_page_locked(const void* address) const;
  std::shared_ptr<void> lend_page_locked() const;
  std::shared_ptr<void> allocate(std::size_t bytes) const;
  void copy_now(void* to, const void* from, std::size_t bytes) const;

 private:
  friend class Steps;

  /// Whether the stream is being captured. Throws if it is, unless capturable. Needs an open DeviceScope.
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
  Fence record();
  /// Frees pooled scratch in stream order, and adds any other scratch to `held`.
  Fence finish(detail::Owners& held);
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
