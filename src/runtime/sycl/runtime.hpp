#pragma once

// The types that runtime/gpu/submission.hpp requires, for SYCL.

#include <cstddef>
#include <memory>
#include <vector>

#include "core/text.hpp"
#include "core/tuning.hpp"
#include "ogive/array_view.hpp"
#include "ogive/detail/services.hpp"
#include "ogive/event.hpp"
#include "ogive/gpu/sycl_group.hpp"

namespace ogive::gpu {

using Fence = sycl::event;

/// Runs `call`, and turns the runtime's exception into a DeviceError that says what was being done.
template <class Call>
auto checked(const char* doing, Call call) {
  try {
    return call();
  } catch (const sycl::exception& error) {
    detail::fail("sycl device failed while ", doing, ": ", error.what());
  }
}

struct Context;

class Stream {
 public:
  static constexpr bool may_be_cpu = true;
  static constexpr bool may_lack_float64 = true;

  explicit Stream(const sycl::queue& queue);

  Device device() const;
  const detail::Limits& limits() const;
  template <class Kernel>
  std::uint32_t group_limit() const {
    return checked("loading a kernel", [&] { return gpu::group_limit<Kernel>(queue_); });
  }
  const void* context() const { return context_.get(); }
  const char* why_inaccessible(const ArrayView& array) const;
  Stream capturable() const { return *this; }  ///< this back end has no graph capture
  bool in_order() const { return queue_.is_in_order(); }
  bool is_nvidia() const { return queue_.get_backend() == sycl::backend::ext_oneapi_cuda; }
  bool allows_atomics(const void* address) const;
  bool is_page_locked(const void* address) const;
  std::shared_ptr<void> lend_page_locked() const;
  std::shared_ptr<void> allocate(std::size_t bytes) const;
  void copy_now(void* to, const void* from, std::size_t bytes) const;

 private:
  friend class Steps;
  sycl::queue queue_;
  std::shared_ptr<Context> context_;
};

/// Each step depends on the one before, so the queue may be out of order.
class Steps {
 public:
  Steps(Stream& stream, const Events& after);

  void* scratch(std::size_t bytes);
  void zero(void* memory, std::size_t bytes);
  void copy(void* to, const void* from, std::size_t bytes, bool with_host);

  template <class Kernel>
  void launch(Grid grid, const Kernel& kernel) {
    submit("launching a kernel", [&](sycl::handler& handler) { gpu::launch(handler, grid, kernel); });
  }

  void wait();
  Fence record();
  /// Adds the scratch to `held`.
  Fence finish(detail::Owners& held);
  void abandon() noexcept;

 private:
  template <class Command>
  void submit(const char* doing, Command command) {
    if (submitted_ && stream_.in_order()) last_.clear();  // the queue orders them, at less cost
    last_ = {checked(doing, [&] {
      return stream_.queue_.submit([&](sycl::handler& handler) {
        handler.depends_on(last_);
        command(handler);
      });
    })};
    submitted_ = true;
  }

  Stream& stream_;
  std::vector<sycl::event> last_;
  bool submitted_ = false;
  detail::Owners scratch_;
};

}  // namespace ogive::gpu
