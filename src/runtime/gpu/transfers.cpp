// The members of Submission that copy between a contiguous array on the device and an array of any layout, on
// the device or the host.

#include <algorithm>
#include <memory>

#include "core/storage.hpp"
#include "runtime/gpu/backend.hpp"
#include "runtime/gpu/page_locked.hpp"
#include "runtime/thread_pool.hpp"

namespace ogive::gpu {

/// The kernel for an array on the device.
template <class Bits>
struct MoveElements {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Elements elements;
  std::int64_t first;
  std::int64_t count;
  Bits* plain;
  bool to_plain;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const bool direct = elements.aligned && !elements.swapped;
    for_each_index(group, count, [&](std::int64_t i) {
      std::byte* element = elements.at(first + i);
      if (to_plain) {
        plain[i] = direct ? *reinterpret_cast<Bits*>(element) : detail::load<Bits>(element, elements.swapped);
      } else if (direct) {
        *reinterpret_cast<Bits*>(element) = plain[i];
      } else {
        detail::store(element, plain[i], elements.swapped);
      }
    });
  }
};

namespace {

/// An array of less than this share of a staging block does not repay waiting for the stream and waking
/// threads.
constexpr std::size_t min_streamed_share = 4;
/// What one thread copies at a time. It takes several threads to keep up with a PCIe 5 link.
constexpr std::int64_t task_bytes = std::int64_t{256} << 10U;
constexpr int max_copying_threads = 12;

}  // namespace

void Submission::move(const Operand& operand, std::int64_t first, std::int64_t count, void* plain,
                      bool to_plain) {
  const detail::Elements& elements = operand.elements;
  if (count == 0) return;
  if (operand.on_host && to_plain &&
      std::cmp_greater_equal(elements.size * elements.width, tuning_.block_bytes / min_streamed_share) &&
      !(elements.dense() && stream_.is_page_locked(elements.data))) {
    stream_in(elements, first, count, static_cast<std::byte*>(plain));
  } else if (elements.dense()) {
    void* there = elements.at(first);
    copy(to_plain ? plain : there, to_plain ? there : plain, count * elements.width, operand.on_host);
  } else if (!operand.on_host) {
    detail::with_bits(elements.width, [&]<class Bits>(Bits) {
      launch(grid_over(count),
             MoveElements<Bits>{elements, first, count, static_cast<Bits*>(plain), to_plain});
    });
  } else {
    // A kernel cannot read host memory, so the host gathers or scatters through a bounce buffer. This blocks.
    const std::int64_t block = std::min(count, block_elements(elements.width));
    const auto bounce = std::make_unique_for_overwrite<std::byte[]>(block * elements.width);
    steps_.wait();
    for (std::int64_t done = 0; done < count; done += block) {
      const std::int64_t length = std::min(block, count - done);
      std::byte* there = static_cast<std::byte*>(plain) + done * elements.width;
      if (to_plain) detail::gather(elements, first + done, length, bounce.get());
      copy(to_plain ? there : bounce.get(), to_plain ? bounce.get() : there, length * elements.width, true);
      steps_.wait();
      if (!to_plain) detail::scatter(bounce.get(), elements, first + done, length);
    }
  }
}

/// A runtime uploads pageable memory through its own page-locked buffer, which one thread fills. Here several
/// do.
void Submission::stream_in(const detail::Elements& from, std::int64_t first, std::int64_t count,
                           std::byte* to) {
  if (page_locked_ == nullptr) {
    const std::shared_ptr<void> buffer = stream_.lend_page_locked();
    hold(buffer);
    page_locked_ = static_cast<std::byte*>(buffer.get());
    steps_.wait();  // for earlier work that writes to the host's arrays
  }
  const std::int64_t most =
      std::min<std::int64_t>(block_elements(from.width), PageLockedBuffers::half_bytes / from.width);
  const std::int64_t task_length = task_bytes / from.width;
  const int threads = std::min(cpu::core_count(), max_copying_threads);
  for (std::int64_t done = 0; done < count; done += most) {
    const std::int64_t length = std::min(most, count - done);
    const std::size_t half = uploads_++ % uploaded_.size();
    std::byte* buffer = page_locked_ + half * PageLockedBuffers::half_bytes;
    if (const std::optional<Fence>& earlier = uploaded_.at(half)) FenceState(*earlier).wait();
    cpu::parallel_for(detail::ceil_div(length, task_length), threads, [&](std::int64_t task, int) {
      const std::int64_t start = task * task_length;
      detail::gather(from, first + done + start, std::min(task_length, length - start),
                     buffer + start * from.width);
    });
    copy(to + done * from.width, buffer, length * from.width, true);
    uploaded_.at(half) = steps_.record();
  }
}

}  // namespace ogive::gpu
