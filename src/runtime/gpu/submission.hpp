#pragma once

// The GPU sources are compiled once for each back end, against that back end's "runtime.hpp", which defines
//   Stream  A queue: may_be_cpu, may_lack_float64, device(), limits(), group_limit<Kernel>(), context(),
//           in_order(), is_nvidia(), why_inaccessible(), allows_atomics(address), is_page_locked(address) and
//           lend_page_locked(). allocate(bytes) and copy_now(to, from, bytes) do not wait for queued work.
//           Work is refused during graph capture, except on the copy from capturable(), which is for Steps
//           that allocate nothing.
//   Steps   The ordered commands of one operation: scratch, zero, copy, launch, wait and record. It ends with
//           finish, or after a failure with abandon, which waits so that the memory can be freed.
//   Fence   The runtime's event, from record or finish. It completes when the steps before it have finished.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <vector>

#include "core/backend.hpp"
#include "core/layout.hpp"
#include "runtime.hpp"
#include "runtime/gpu/sample_stream.hpp"

namespace ogive::gpu {

/// An input or output as a flat sequence of elements, on the host or the device.
struct Operand {
  detail::Elements elements;
  bool on_host;

  /// Whether kernels can use it in place as a C array.
  bool direct() const { return !on_host && elements.dense(); }
};

/// The caller's scratch for a prepared job.
struct GivenScratch {
  std::span<std::byte> memory{};
  bool measuring = false;  ///< nothing is enqueued, and `used` shows what a run would need
  detail::ScratchLayout used{};
  std::pmr::memory_resource* source = nullptr;  ///< if not null, it allocates, in place of `memory`
};

/// One operation being submitted to a GPU queue. Keeps its memory alive until the work has finished.
class Submission {
 public:
  Submission(Stream& stream, const detail::Tuning& tuning, const Events& after);
  /// For a prepared job, which allocates, holds and waits for nothing. It has no event, so finish() is not
  /// called.
  Submission(Stream& stream, const detail::Tuning& tuning, GivenScratch& scratch);
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission();

  Stream& stream() const { return stream_; }
  const detail::Tuning& tuning() const { return tuning_; }
  bool is_prepared() const { return given_ != nullptr; }
  /// For the host's own lists, which usually fit in this object. Nothing is freed before that is.
  std::pmr::memory_resource* host_memory() { return &host_memory_; }

  /// Keeps `owner` alive until the work has finished. in_c_order and operand do so for their array's owner.
  void hold(std::shared_ptr<const void> owner);
  Operand in_c_order(const ArrayView& array);
  Operand operand(const detail::FlatArray& array);

  /// Throws UnsupportedType, naming the argument `label`, if the device has no float64.
  void require_float64(const char* label) const;

  template <class T>
  T* scratch(std::int64_t count) {
    return static_cast<T*>(scratch_bytes(static_cast<std::size_t>(count) * sizeof(T)));
  }

  void zero(void* memory, std::size_t bytes) {
    if (enqueues()) steps_.zero(memory, bytes);
  }
  void copy(void* to, const void* from, std::size_t bytes, bool with_host = false) {
    if (enqueues()) steps_.copy(to, from, bytes, with_host);
  }
  /// Copies to the host after the steps so far, and waits for that.
  void download(void* to, const void* from, std::size_t bytes);

  /// The error word: device memory in which kernels set DataError bits, for Event::wait to throw.
  std::uint32_t* errors();

  /// Makes Event::wait throw the errors of these earlier events too.
  void report_errors_of(const Events& events);

  /// The largest work-group for this kernel: below the device's limit if the kernel needs many registers.
  template <class Kernel>
  std::uint32_t group_limit() const {
    const std::uint32_t limit = std::min(stream_.group_limit<Kernel>(), tuning_.limits.group_size);
    return std::min(limit, tuning_.kernel_group_limit.value_or(limit));
  }

  /// Launches a kernel, shrinking the work-groups to group_limit() if necessary. If the kernel's tiles depend
  /// on the work-group size, the caller must plan the grid within that limit.
  template <class Kernel>
  void launch(Grid grid, const Kernel& kernel) {
    grid.group_size = std::min(grid.group_size, group_limit<Kernel>());
    if (enqueues()) steps_.launch(grid, kernel);
  }

  /// A grid with one work-item for each of `count` indices, up to max_groups.
  Grid grid_over(std::int64_t count) const {
    const std::uint32_t size = detail::group_size(tuning_);
    return grid_for(count, size, size);
  }

  /// A grid that fills the device at most once, with the shared memory to `reduce` values of `value_bytes`.
  Grid grid_to_reduce(std::int64_t count, std::uint32_t value_bytes) const;

  /// The KDE work for one launch (see Tuning::launch_terms): under a second's, even where float64 is slow.
  std::int64_t terms_per_launch(bool in_float64) const {
    return std::int64_t{tuning_.limits.compute_units} * tuning_.launch_terms /
           (in_float64 || tuning_.limits.is_cpu ? 32 : 1);
  }

  /// Copies elements [first, first + count) to a contiguous array on the device, or back.
  void read(const Operand& from, std::int64_t first, std::int64_t count, void* to) {
    move(from, first, count, to, true);
  }
  void write(void* from, const Operand& to, std::int64_t first, std::int64_t count) {
    move(to, first, count, from, false);
  }

  /// How many elements of `width` bytes fit in one staging block.
  std::int64_t block_elements(int width) const {
    return std::max<std::int64_t>(2, static_cast<std::int64_t>(tuning_.block_bytes) / width);
  }

  /// Calls `visit(stream, first)` for at most `most` samples at a time, in place or through a staging block.
  template <class T, class Visit>
  void for_each_sample_block(const Operand& samples, std::int64_t most, Visit visit) {
    const std::int64_t size = samples.elements.size;
    const std::int64_t length =
        std::min({size, most, samples_per_launch(), samples.direct() ? size : block_elements(sizeof(T))});
    T* block = samples.direct() || size == 0 ? nullptr : scratch<T>(length);
    for (std::int64_t first = 0; first < size; first += length) {
      const std::int64_t count = std::min(length, size - first);
      start_block(count);
      if (block != nullptr) read(samples, first, count, block);
      const T* data = block != nullptr ? block : reinterpret_cast<const T*>(samples.elements.data) + first;
      visit(SampleStream<T>{data, static_cast<std::uint32_t>(count)}, first);
    }
  }

  /// Call between the launches of long work. If this thread has a poll installed (core/interrupt.hpp), waits
  /// for the launches so far and throws on an interrupt. Otherwise returns at once.
  void allow_interrupt();

  /// How many samples may be enqueued between calls of allow_interrupt: at most half a second of work.
  std::int64_t samples_between_polls() const { return std::int64_t{1} << (tuning_.limits.is_cpu ? 23 : 31); }
  /// The most samples that one kernel may read.
  std::int64_t samples_per_launch() const;
  /// Call before each launch over `count` samples. Throws on an interrupt, and now and then waits to allow
  /// one.
  void start_block(std::int64_t count);

  Event finish();

 private:
  void move(const Operand& operand, std::int64_t first, std::int64_t count, void* plain, bool to_plain);
  void stream_in(const detail::Elements& from, std::int64_t first, std::int64_t count, std::byte* to);
  void* scratch_bytes(std::size_t bytes);
  bool enqueues() const { return given_ == nullptr || !given_->measuring; }

  Stream& stream_;
  const detail::Tuning& tuning_;
  Steps steps_;
  detail::Owners held_;
  std::shared_ptr<void> errors_;
  Events earlier_;
  Event end_;  ///< takes over the three members above, which must outlive the steps if finish() fails
  bool finished_ = false;
  GivenScratch* given_ = nullptr;
  std::int64_t unpolled_samples_ = 0;

  std::byte* page_locked_ = nullptr;
  std::size_t uploads_ = 0;
  std::array<std::optional<Fence>, 2>
      uploaded_;  ///< the end of the last upload from each half of that buffer

  std::array<std::byte, 16384> room_;
  std::pmr::monotonic_buffer_resource host_memory_{room_.data(), room_.size()};
};

/// An output as a contiguous device array: itself if kernels can use atomics on that, or scratch that
/// commit() copies back.
class Output {
 public:
  /// With `keep`, the scratch starts as a copy of the output.
  Output(Submission& submission, const detail::FlatArray& array, bool keep)
      : submission_(submission), operand_(submission.operand(array)), data_(operand_.elements.data) {
    if (operand_.direct() && submission.stream().allows_atomics(data_)) return;
    data_ = submission.scratch<std::byte>(array.elements.size * array.elements.width);
    if (keep) submission.read(operand_, 0, array.elements.size, data_);
  }

  void* data() const { return data_; }

  void commit() const {
    if (data_ != operand_.elements.data) submission_.write(data_, operand_, 0, operand_.elements.size);
  }

 private:
  Submission& submission_;
  Operand operand_;
  void* data_;
};

}  // namespace ogive::gpu
