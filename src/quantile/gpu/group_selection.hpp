#pragma once

// Radix select by one work-group. It counts the keys in even parts of a range, and narrows the range to the
// part that holds the rank, until few enough keys are left to sort in shared memory. The keys are read again
// at each step, from the cache. Limited by instructions.

#include <cstdint>

#include "histogram/gpu/counters.hpp"
#include "quantile/gpu/key_reader.hpp"

namespace ogive::gpu {

/// The shared memory of a GroupSelection. Parts are counted in a square, whose rows are summed in parallel.
struct SelectionLayout {
  std::uint32_t side_bits;
  std::uint32_t capacity;  ///< the most keys that are sorted

  static SelectionLayout for_group(std::uint32_t size) {
    return size <= 64 ? SelectionLayout{4, 32} : SelectionLayout{5, 128};
  }

  OGIVE_PORTABLE std::uint32_t side() const { return 1U << side_bits; }
  OGIVE_PORTABLE std::uint32_t parts() const { return 1U << 2 * side_bits; }
  std::uint32_t bytes() const { return 48 + 16 * capacity + 4 * (parts() + side()); }
};

/// Every work-item makes one, and all call it alike. `for_each(visit)` must call `visit(key)` for this
/// work-item's share of the keys.
template <class Key, class Group, class ForEach>
class GroupSelection {
 public:
  /// Keys below `first_number` are NaN, and have no rank.
  OGIVE_DEVICE GroupSelection(const Group& group, SelectionLayout layout, Key first_number, ForEach for_each)
      : group_(group), layout_(layout), for_each_(for_each), state_(*shared_array<State>(group)) {
    group.barrier();
    if (group.item() == 0) state_ = {};
    group.barrier();
    Key least = ~Key{0};
    Key most = 0;
    std::uint32_t count = 0;
    bool has_nan = false;
    for_each([&](Key key) {
      const bool is_number = key >= first_number;
      has_nan = has_nan || !is_number;
      least = is_number ? detail::lesser(least, key) : least;
      most = detail::greater(most, key);
      count += is_number ? 1 : 0;
    });
    if (has_nan) Group::add_shared(&state_.has_nan, 1);
    if (count != 0) {
      Group::add_shared(&state_.count, count);
      state_.ends.template widen<Group, true>(least, most);
    }
    group.barrier();
  }

  OGIVE_DEVICE std::uint32_t count() const { return state_.count; }
  OGIVE_DEVICE bool has_nan() const { return state_.has_nan != 0; }

  /// A rank near the last one often needs no more work.
  OGIVE_DEVICE Key key_at(std::uint32_t rank) {
    if (rank - below_ >= inside_) {
      first_ = ~state_.ends.inverted_least;
      last_ = state_.ends.greatest;
      below_ = 0;
      inside_ = count();
      while (first_ < last_ && inside_ > layout_.capacity) narrow(rank);
      if (first_ < last_) sort_inside();
    }
    // Keys that change meanwhile may leave the rank outside.
    return first_ < last_ ? sorted()[detail::lesser(rank - below_, layout_.capacity - 1)] : first_;
  }

 private:
  struct State {
    Ends<Key> ends;
    std::uint32_t count;
    std::uint32_t has_nan;
    std::uint32_t part;
    std::uint32_t below;
    std::uint32_t inside;
    std::uint32_t listed;
  };

  OGIVE_DEVICE Key* listed() const { return shared_array<Key>(group_, 48); }
  OGIVE_DEVICE Key* sorted() const { return listed() + layout_.capacity; }
  OGIVE_DEVICE std::uint32_t* counters() const {
    return shared_array<std::uint32_t>(group_, 48 + 16 * layout_.capacity);
  }

  OGIVE_DEVICE void narrow(std::uint32_t rank) {
    const Key span = last_ - first_;
    const int shift = detail::greater(detail::bit_width(span) - 2 * static_cast<int>(layout_.side_bits), 0);
    const std::uint32_t side = layout_.side();
    std::uint32_t* parts = counters();
    std::uint32_t* rows = parts + layout_.parts();
    fill_shared(group_, parts, layout_.parts(), 0);
    group_.barrier();
    for_each_([&](Key key) {
      if (static_cast<Key>(key - first_) <= span) Group::add_shared(parts + ((key - first_) >> shift), 1);
    });
    group_.barrier();
    for (std::uint32_t row = group_.item(); row < side; row += group_.size()) {
      std::uint32_t sum = 0;
      for (std::uint32_t i = 0; i < side; ++i)
        sum += parts[row * side + ((i + row) & (side - 1))];  // each in its own bank
      rows[row] = sum;
    }
    group_.barrier();
    if (group_.item() == 0) {
      std::uint32_t below = below_;
      const auto find = [&](const std::uint32_t* counts) {
        std::uint32_t i = 0;
        for (; i + 1 < side && below + counts[i] <= rank; ++i) below += counts[i];
        return i;
      };
      const std::uint32_t start = find(rows) * side;
      state_.part =
          static_cast<std::uint32_t>(detail::lesser<Key>(start + find(parts + start), span >> shift));
      state_.below = below;
      state_.inside = parts[state_.part];
    }
    group_.barrier();
    below_ = state_.below;
    inside_ = state_.inside;
    first_ += Key{state_.part} << shift;
    last_ = first_ + detail::lesser<Key>(last_ - first_, (Key{1} << shift) - 1);
  }

  OGIVE_DEVICE void sort_inside() {
    if (group_.item() == 0) state_.listed = 0;
    group_.barrier();
    for_each_([&](Key key) {
      if (static_cast<Key>(key - first_) > last_ - first_) return;
      const std::uint32_t place = Group::add_shared(&state_.listed, 1);
      if (place < layout_.capacity) listed()[place] = key;
    });
    group_.barrier();
    const std::uint32_t count = detail::lesser(state_.listed, layout_.capacity);
    for (std::uint32_t i = group_.item(); i < count; i += group_.size()) {
      const Key key = listed()[i];
      std::uint32_t before = 0;
      for (std::uint32_t j = 0; j < count; ++j)
        before += listed()[j] < key || (listed()[j] == key && j < i) ? 1 : 0;
      sorted()[before] = key;
    }
    group_.barrier();
  }

  const Group& group_;
  SelectionLayout layout_;
  ForEach for_each_;
  State& state_;
  // The range that holds the last rank, and how many keys are below it and in it.
  Key first_ = 0;
  Key last_ = 0;
  std::uint32_t below_ = 0;
  std::uint32_t inside_ = 0;
};

}  // namespace ogive::gpu
