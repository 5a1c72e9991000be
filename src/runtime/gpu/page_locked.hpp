#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace ogive::gpu {

/// The page-locked host buffers through which one device uploads pageable memory. Locking pages takes longer
/// than uploading them, so a buffer is kept for the next call. There are as many as calls have ever uploaded
/// at once.
class PageLockedBuffers {
 public:
  /// Two halves, so that the host fills one while the device reads the other.
  static constexpr std::size_t half_bytes = std::size_t{16} << 20U;

  /// An idle buffer, or else one from `allocate(bytes)`. It is idle again once the result is released, until
  /// when `owner` keeps this object alive.
  template <class Allocate>
  std::shared_ptr<void> lend(std::shared_ptr<const void> owner, Allocate allocate) {
    std::shared_ptr<void> buffer;
    {
      const std::scoped_lock lock(mutex_);
      if (idle_.empty()) {
        idle_.reserve(++count_);  // so that returning a buffer cannot fail
      } else {
        buffer = std::move(idle_.back());
        idle_.pop_back();
      }
    }
    if (!buffer) buffer = allocate(2 * half_bytes);
    return {buffer.get(), [this, buffer, owner = std::move(owner)](void*) {
              const std::scoped_lock lock(mutex_);
              idle_.push_back(buffer);
            }};
  }

 private:
  std::mutex mutex_;
  std::size_t count_ = 0;
  std::vector<std::shared_ptr<void>> idle_;
};

}  // namespace ogive::gpu
