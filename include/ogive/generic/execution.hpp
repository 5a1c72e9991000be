#pragma once

// Execution<Native> runs the steps of one call of a generic algorithm. host.hpp, cuda.hpp and sycl.hpp each
// specialise it for their kind of queue, by deriving from StepChain and adding
//   transfer<T>(in, first, count, out, guard)         a converting copy; see gpu::Transfer
//   difference<T>(in, out, size, op, left, in_place)  an adjacent difference

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

#include "ogive/detail/services.hpp"
#include "ogive/gpu/difference.hpp"
#include "ogive/gpu/transfer.hpp"
#include "ogive/ogive.hpp"

namespace ogive::generic::detail {

using namespace ogive::detail;

template <class Native>
class Execution;

template <class Iterator>
using Element = std::remove_cv_t<typename std::iterator_traits<Iterator>::value_type>;

/// A sequence of steps on a queue, each waiting for the one before, and the scratch memory that they use.
class StepChain {
 public:
  StepChain(Queue queue, Events after) : queue_(std::move(queue)), last_(std::move(after)) {}
  StepChain(const StepChain&) = delete;
  StepChain& operator=(const StepChain&) = delete;

  /// If an exception skipped finish(), keeps the scratch alive until the submitted steps have finished.
  ~StepChain() {
    try {
      if (!owners_.empty()) join_events(queue_, last_, owners_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): an earlier error is propagating
    }
  }

  const Queue& queue() const { return queue_; }
  const Events& last() const { return last_; }

  void follow(const Event& step) {
    last_ = {step};
    steps_.push_back(step);
  }

  template <class T>
  T* scratch(std::int64_t count) {
    const ArrayView memory =
        queue_.allocate(DType::uint8, {static_cast<std::int64_t>(count * sizeof(T) + alignof(T))});
    owners_.push_back(memory.owner());
    return reinterpret_cast<T*>(memory.data() +
                                (0 - reinterpret_cast<std::uintptr_t>(memory.data())) % alignof(T));
  }

  template <class T>
  ArrayView on_device(T* data, std::int64_t count) const {
    return ArrayView(data, {count}, queue_.device());
  }

  /// Views a contiguous range as `dtype` (by default, as bytes). A raw pointer must be usable by the queue's
  /// kernels; a container's iterator may also point to ordinary host memory.
  template <std::contiguous_iterator Iterator>
  ArrayView view(const char* label, Iterator first, std::int64_t count, DType dtype = DType::uint8) const {
    const auto* data = std::to_address(first);
    const bool usable = count == 0 || std::is_pointer_v<Iterator> || can_access(queue_, data);
    const ArrayView array(data, dtype, {count * static_cast<std::int64_t>(sizeof *data) / size_of(dtype)},
                          {.device = usable ? queue_.device() : Device{}, .writable = true});
    check::on_device_or_host(queue_, {label, array});
    return array;
  }

  /// Calls `use` with an iterator that kernels can dereference: the range's own, or a pointer to a device
  /// copy. The copy is filled beforehand if `read`, and copied back afterwards if `written`.
  template <class Iterator, class Use>
  void with_usable(const char* label, Iterator first, std::int64_t count, bool read, bool written, Use use) {
    if constexpr (std::contiguous_iterator<Iterator>) {
      const ArrayView given = view(label, first, count);
      if (given.device() == queue_.device()) return use(std::to_address(first));
      auto* copy = scratch<Element<Iterator>>(count);
      const ArrayView copied = on_device(reinterpret_cast<std::uint8_t*>(copy), given.size());
      if (read) follow(queue_.copy(given, copied, last_));
      use(static_cast<decltype(std::to_address(first))>(copy));
      if (written) follow(queue_.copy(copied, given, last_));
    } else {
      use(first);
    }
  }

  Event finish() {
    Event done = join_events(queue_, steps_.empty() ? last_ : steps_, owners_);
    owners_.clear();
    return done;
  }

 private:
  Queue queue_;
  Events last_;
  Events steps_;
  Owners owners_;
};

/// The base of the GPU Executions (CRTP). Derived provides `launch(grid, make, in, out)`.
template <class Derived>
class DeviceExecution : public StepChain {
 public:
  template <class T, class In, class Out>
  void transfer(In in, std::int64_t first, std::int64_t count, Out out, const std::int64_t* guard = nullptr) {
    const std::uint32_t size = group_size(queue());
    const auto make = [&](auto from, auto to) {
      return gpu::Transfer<T, decltype(from), decltype(to)>{from, to, first, count, guard};
    };
    static_cast<Derived*>(this)->launch(gpu::grid_for(count, std::int64_t{4} * size, size), make, in, out);
  }

  template <class T, class In, class Out, class Op>
  void difference(In in, Out out, std::int64_t size, Op op, bool left, bool in_place) {
    gpu::with_launches<T>(in, out, size, left, group_size(queue()), [&]<class Launches>(const Launches&) {
      const std::uint32_t limit =
          static_cast<Derived*>(this)->template tile_group_limit<Launches, In, Out, Op>();
      const Launches launches(size, left, std::min(limit, group_size(queue())));
      launches.run(
          op, in_place ? scratch<T>(launches.seam_bytes() / sizeof(T)) : nullptr,
          [&](gpu::Grid grid, auto make) { static_cast<Derived*>(this)->launch(grid, make, in, out); });
    });
  }

  /// The largest work-group for the difference kernel. On CUDA and HIP, launch bounds guarantee this size.
  template <class Launches, class In, class Out, class Op>
  std::uint32_t tile_group_limit() const {
    return Launches::template Kernel<In, Out, Op>::max_group_size;
  }

 private:
  friend Derived;
  DeviceExecution(Queue queue, Events after) : StepChain(std::move(queue), std::move(after)) {}
};

}  // namespace ogive::generic::detail
