#pragma once

// src/gpu/ is compiled once for each GPU back end, against that back end's "runtime.hpp". It provides
//   Stream   a queue: may_be_cpu, device(), limits(), group_limit<Kernel>(), context(), cannot_reach(view),
//            and memory that needs no ordering: allocate(bytes), copy_now(to, from, bytes). A runtime
//            with stream capture refuses to work during one, and also has capturable(): the same queue, for
//            Steps that only order events
//   Steps    the ordered steps of one operation: scratch, zero, copy, launch, wait, then finish or abandon
//   Signal   what finish returns, for a SignalState (signal_state.hpp) to wait on

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/backend.hpp"
#include "core/layout.hpp"
#include "runtime.hpp"
#include "runtime/gpu/sample_stream.hpp"

namespace ogive::gpu {

/// An array as a sequence of elements, on the host or the device.
struct Operand {
  detail::Elements elements;
  bool on_host;

  /// Whether kernels can use it as a plain array.
  bool direct() const { return !on_host && elements.dense(); }
};

/// One operation on its way to a GPU queue. It keeps what the work needs until the work has ended.
class Submission {
 public:
  Submission(Stream& stream, const detail::Tuning& tuning, const Events& after);
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission();

  Stream& stream() const { return stream_; }
  Steps& steps() { return steps_; }
  const detail::Tuning& tuning() const { return tuning_; }

  void hold(std::shared_ptr<const void> owner);
  Operand in_order(const ArrayView& array);
  Operand operand(const detail::FlatArray& array);

  /// Refuses float64 work, for the argument `label`, on a device that has none.
  void require_float64(const char* label) const;

  template <class T>
  T* scratch(std::int64_t count) {
    return static_cast<T*>(steps_.scratch(static_cast<std::size_t>(count) * sizeof(T)));
  }

  /// The word in which kernels raise DataErrors, for Event::wait to throw.
  std::uint32_t* errors();

  /// Makes Event::wait throw the errors of these earlier events too.
  void report_errors_of(const Events& events);

  /// The largest work-group that this kernel can have here. It is below the device's own limit if the kernel
  /// needs many registers.
  template <class Kernel>
  std::uint32_t group_limit() const {
    const std::uint32_t limit = std::min(stream_.group_limit<Kernel>(), tuning_.limits.group_size);
    return std::min(limit, tuning_.kernel_group_limit.value_or(limit));
  }

  /// Launches with smaller groups than `grid` has if the kernel's limit requires it. Most kernels work with
  /// groups of any size. For one whose tiles depend on the size, plan the grid within group_limit().
  template <class Kernel>
  void launch(Grid grid, const Kernel& kernel) {
    grid.group_size = std::min(grid.group_size, group_limit<Kernel>());
    steps_.launch(grid, kernel);
  }

  /// A grid with an item for each of `count` indices.
  Grid grid_over(std::int64_t count) const {
    const std::uint32_t size = detail::group_size(tuning_);
    return grid_for(count, size, size);
  }

  /// A grid that fills the device once, with shared memory to `reduce` values of that size.
  Grid grid_to_reduce(std::int64_t count, std::uint32_t value_bytes) const;

  /// The terms of one coordinate that keep the device busy for under a second, even where float64 is slow.
  std::int64_t terms_per_launch(bool in_float64) const {
    return std::int64_t{tuning_.limits.compute_units} * tuning_.launch_terms /
           (in_float64 || tuning_.limits.is_cpu ? 32 : 1);
  }

  /// Copies `count` elements from number `first` on into a plain array on the device, or back.
  void read(const Operand& from, std::int64_t first, std::int64_t count, void* to);
  void write(void* from, const Operand& to, std::int64_t first, std::int64_t count);

  /// The elements of `width` bytes in one staging block.
  std::int64_t block_elements(int width) const {
    return std::max<std::int64_t>(2, static_cast<std::int64_t>(tuning_.block_bytes) / width);
  }

  /// Calls `visit(stream, first)` for at most `most` samples at a time: where they lie, or else in a block.
  template <class T, class Visit>
  void for_each_batch(const Operand& samples, std::int64_t most, Visit visit) {
    const std::int64_t size = samples.elements.size;
    const std::int64_t batch =
        std::min({size, most, tuning_.batch_samples, samples.direct() ? size : block_elements(sizeof(T))});
    T* block = samples.direct() || size == 0 ? nullptr : scratch<T>(batch);
    for (std::int64_t first = 0; first < size; first += batch) {
      const std::int64_t count = std::min(batch, size - first);
      if (block != nullptr) read(samples, first, count, block);
      const T* data = block != nullptr ? block : reinterpret_cast<const T*>(samples.elements.data) + first;
      visit(SampleStream<T>{data, static_cast<std::uint32_t>(count)}, first);
    }
  }

  /// Between the launches of long work. If the caller can interrupt, it waits for those so far, and asks.
  void allow_interrupt();

  Event finish();

 private:
  void move(const Operand& operand, std::int64_t first, std::int64_t count, void* plain, bool to_plain);

  Stream& stream_;
  const detail::Tuning& tuning_;
  Steps steps_;
  detail::Owners held_;
  std::shared_ptr<void> errors_;
  Events earlier_;
  Event end_;  ///< takes over the three above, which must outlast the steps if finish() fails
  bool finished_ = false;
};

/// An output as a plain array on the device: itself if it can be, or else scratch that commit() copies back.
class Output {
 public:
  /// With `keep`, the plain array starts with the output's values.
  Output(Submission& submission, const ArrayView& array, bool keep)
      : submission_(submission), operand_(submission.in_order(array)), data_(operand_.elements.data) {
    if (operand_.direct()) return;
    data_ = submission.scratch<std::byte>(array.size() * operand_.elements.width);
    if (keep) submission.read(operand_, 0, array.size(), data_);
  }

  void* data() const { return data_; }

  void commit() const {
    if (!operand_.direct()) submission_.write(data_, operand_, 0, operand_.elements.size);
  }

 private:
  Submission& submission_;
  Operand operand_;
  void* data_;
};

}  // namespace ogive::gpu
