#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "core/tuning.hpp"

namespace ogive::gpu {

/// Keeps freed device memory for the next call, for a runtime that has no pool of its own. Allocating and
/// freeing there can take longer than a kernel, and wait for the device.
class MemoryPool {
 public:
  /// An idle block of about that size, or else one from `allocate(bytes)`, which returns null if there is no
  /// room. The block is idle again once the result is released, until when `owner` keeps this object alive.
  template <class Allocate>
  std::shared_ptr<void> lend(std::shared_ptr<const void> owner, std::size_t bytes, Allocate allocate) {
    bytes = std::max(bytes, least_bytes);
    auto lent = std::make_shared<Blocks>(take(bytes));
    if (lent->empty()) {
      std::shared_ptr<void> memory = allocate(bytes);
      if (!memory) {
        shrink_to(0);
        memory = allocate(bytes);
      }
      if (!memory) return nullptr;
      lent->push_back({std::move(memory), bytes});
    }
    return {lent->front().memory.get(), [this, lent, owner = std::move(owner)](void*) { give_back(*lent); }};
  }

 private:
  static constexpr std::size_t least_bytes = 256;
  /// More would make the search for a block slow.
  static constexpr std::size_t most_blocks = 256;

  struct Block {
    std::shared_ptr<void> memory;
    std::size_t bytes;
  };
  /// A block moves between lists with no allocation, so giving it back cannot fail.
  using Blocks = std::list<Block>;

  Blocks take(std::size_t bytes) {
    Blocks taken;
    const std::scoped_lock lock(mutex_);
    const auto fits = [&](const Block& block) {
      return block.bytes >= bytes && block.bytes - bytes <= bytes / 4;
    };
    if (const auto found = std::ranges::find_if(idle_, fits); found != idle_.end()) {
      idle_bytes_ -= found->bytes;
      taken.splice(taken.end(), idle_, found);
    }
    return taken;
  }

  void give_back(Blocks& lent) {
    if (lent.front().bytes > detail::pool_keeps_bytes) return lent.clear();
    {
      const std::scoped_lock lock(mutex_);
      idle_bytes_ += lent.front().bytes;
      idle_.splice(idle_.begin(), lent);
    }
    shrink_to(detail::pool_keeps_bytes);
  }

  /// Frees the blocks that have been idle the longest.
  void shrink_to(std::size_t bytes) {
    Blocks freed;  // destroyed after the unlock
    const std::scoped_lock lock(mutex_);
    while (idle_bytes_ > bytes || idle_.size() > most_blocks) {
      idle_bytes_ -= idle_.back().bytes;
      freed.splice(freed.end(), idle_, std::prev(idle_.end()));
    }
  }

  std::mutex mutex_;
  Blocks idle_;  ///< the most recently used first
  std::size_t idle_bytes_ = 0;
};

}  // namespace ogive::gpu
