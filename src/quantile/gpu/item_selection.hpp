#pragma once

// Selection by one work-item among a few keys. Each pass over them halves the range of keys that holds the
// rank, and moves the range's end to a key that occurs. That takes a few more passes than the logarithm of
// their number, and never more than a key has bits. Limited by instructions.

#include <cstdint>

#include "ogive/detail/portable.hpp"

namespace ogive::gpu {

template <class Key>
class ItemSelection {
 public:
  /// Moves the selected keys to the front. Those below `first_number` are NaN, and have no rank.
  OGIVE_DEVICE ItemSelection(Key* keys, const bool* selected, std::uint32_t length, Key first_number)
      : keys_(keys) {
    for (std::uint32_t i = 0; i < length; ++i) {
      const Key key = keys[i];
      has_nan_ = has_nan_ || (selected[i] && key < first_number);
      if (!selected[i] || key < first_number) continue;
      keys[count_++] = key;
      least_ = detail::lesser(least_, key);
      greatest_ = detail::greater(greatest_, key);
    }
  }

  OGIVE_DEVICE std::uint32_t count() const { return count_; }
  OGIVE_DEVICE bool has_nan() const { return has_nan_; }

  /// The rank after the last one needs no more work.
  OGIVE_DEVICE Key key_at(std::uint32_t rank) {
    if (rank >= below_ && rank < end_) return found_;
    if (rank == end_ && end_ != 0) return next_;
    Key first = least_;
    Key last = greatest_;
    below_ = 0;
    end_ = count_;
    while (first < last) {
      const Key middle = first + (last - first) / 2;
      // Differences wrap round, so each least one is from the nearest key on that side.
      Key down = ~Key{0};
      Key up = ~Key{0};
      std::uint32_t lower = 0;
      for (std::uint32_t i = 0; i < count_; ++i) {
        const Key key = keys_[i];
        lower += key <= middle ? 1 : 0;
        down = detail::lesser<Key>(down, middle - key);
        up = detail::lesser<Key>(up, key - middle - 1);
      }
      if (rank < lower) {
        last = middle - down;
        end_ = lower;
        next_ = middle + 1 + up;
      } else {
        first = middle + 1 + up;
        below_ = lower;
      }
    }
    return found_ = first;
  }

 private:
  const Key* keys_;
  std::uint32_t count_ = 0;
  bool has_nan_ = false;
  Key least_ = ~Key{0};
  Key greatest_ = 0;
  // The ranks from `below_` to before `end_` have the key `found_`, and rank `end_` has `next_`.
  std::uint32_t below_ = 0;
  std::uint32_t end_ = 0;
  Key found_ = 0;
  Key next_ = 0;
};

}  // namespace ogive::gpu
