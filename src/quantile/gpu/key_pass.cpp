// A pass of a quantile search on a GPU. In the first, every sample increments the counter of its slot. In the
// others most samples are dismissed by one bit, that of their slot. Both are limited by memory bandwidth.

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/counters.hpp"
#include "quantile/gpu/key_reader.hpp"
#include "quantile/gpu/operations.hpp"

namespace ogive::gpu {

using detail::PassKind;

template <class Key, bool Float64>
struct PassOverKeys {
  static constexpr std::uint32_t max_group_size = 1024;
  static constexpr int n = KeyReader<Key>::per_item;

  CellSource source;
  GroupShares shares;
  KeyReader<Key> reader;
  ArrayReader weights;
  detail::KeyScale<Key> scale;
  detail::KeyPass pass;
  /// Whether shared memory starts with the work-group's own extremes, and then its counters and one to spare.
  bool is_private;
  SharedCopy cached_wanted;
  SharedCopy cached_starts;
  SharedCopy cached_brackets;

  template <class Group>
  OGIVE_DEVICE Ends<Key>* own_ends(const Group& group) const {
    return shared_array<Ends<Key>>(group);
  }
  template <class Group>
  OGIVE_DEVICE std::uint32_t* own_counts(const Group& group) const {
    return shared_array<std::uint32_t>(group, pass.bracket_count * sizeof(Ends<Key>));
  }

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    if (is_private)
      fill_shared(group, shared_array<std::uint32_t>(group),
                  pass.bracket_count * sizeof(Ends<Key>) / 4 + pass.counters + 1, 0);
    cached_wanted.of(group, pass.wanted);
    cached_starts.of(group, pass.brackets.starts);
    cached_brackets.of(group, pass.brackets.all);
    const Column* columns = source.prepare(group);
    for_each_tile<n>(group, shares.of(group.index()), [&](const Tile& tile) {
      Key keys[n];
      std::uint32_t slots[n];
      read(group, columns, tile, keys, slots);
      if (is_private && pass.bracket_count == 0) {
        OGIVE_EACH_SAMPLE
        for (const std::uint32_t slot : slots)
          Group::add_shared(shared_array<std::uint32_t>(group) + slot, 1);
      } else {
        visit_each(group, tile, slots, keys);
      }
    });
    if (!is_private) return;
    group.barrier();
    for (std::uint32_t i = group.item(); i < pass.counters; i += group.size()) {
      if (const std::uint32_t count = own_counts(group)[i]; count != 0)
        Group::add_global(pass.counts + i, count);
    }
    for (std::uint32_t i = group.item(); i < pass.bracket_count; i += group.size()) {
      const Ends<Key> own = own_ends(group)[i];
      static_cast<Ends<Key>*>(pass.extremes)[i].template widen<Group, false>(~own.inverted_least,
                                                                             own.greatest);
    }
  }

  OGIVE_DEVICE std::uint32_t no_slot() const { return pass.cells * scale.slots; }

  /// Each sample's key, and its counter in the first pass or no_slot() if it is in no cell. The keys are read
  /// last, since finding cells needs all the registers.
  template <class Group>
  OGIVE_DEVICE void read(const Group& group, const Column* columns, const Tile& tile, Key (&keys)[n],
                         std::uint32_t (&slots)[n]) const {
    if (source.has_one_cell() && tile.first + (n - 1) * tile.step < tile.end) {
      reader.read(tile, keys);
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < n; ++k) slots[k] = scale.slot(keys[k]);
      return;
    }
    source.find<Float64>(group, columns, tile, 0, slots);
    reader.read(tile, keys);
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < n; ++k)
      slots[k] = detail::lesser(slots[k] * scale.slots + scale.slot(keys[k]), no_slot());
  }

  template <class Group>
  OGIVE_DEVICE void visit_each(const Group& group, const Tile& tile, const std::uint32_t (&slots)[n],
                               const Key (&keys)[n]) const {
    std::uint32_t hits = (1U << n) - 1;
    if (pass.bracket_count != 0 && pass.kind != PassKind::label) {
      const std::uint32_t* wanted = cached_wanted.or_else(group, pass.wanted);
      hits = 0;
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < n; ++k) hits |= (wanted[slots[k] / 32] >> slots[k] % 32 & 1U) << k;
    }
    OGIVE_NO_UNROLL
    while (hits != 0) {
      const int k = detail::bit_width(hits) - 1;
      hits ^= 1U << k;
      const Key key = element_at(keys, k);
      const std::uint32_t counter = counter_of(group, element_at(slots, k), key);
      if (pass.kind == PassKind::label) {
        label(tile, k, counter, key);
      } else if (counter < pass.counters && is_private) {
        Group::add_shared(own_counts(group) + counter, 1);
      } else if (counter < pass.counters) {
        Group::add_global(pass.counts + counter, 1);
      }
    }
  }

  /// array[k] by a tree of selections, since indexing would move the array out of registers.
  template <int First = 0, int Count = n, class T>
  static OGIVE_DEVICE T element_at(const T (&array)[n], int k) {
    if constexpr (Count == 1) {
      return array[First];
    } else {
      const T lower = element_at<First, Count / 2>(array, k);
      const T upper = element_at<First + Count / 2, Count / 2>(array, k);
      return (k & Count / 2) != 0 ? upper : lower;
    }
  }

  template <class Group>
  OGIVE_DEVICE std::uint32_t counter_of(const Group& group, std::uint32_t slot, Key key) const {
    if (pass.bracket_count == 0) return slot;
    if (slot == no_slot() || key < scale.first_number) return pass.counters;
    const detail::CellBrackets table{cached_starts.or_else(group, pass.brackets.starts),
                                     cached_brackets.or_else(group, pass.brackets.all)};
    return pass.visit<Group>(
        table, pass.cells == 1 ? 0 : slot / scale.slots, key, [&](std::uint32_t number, Key) {
          is_private ? own_ends(group)[number].template widen<Group, true>(key, key)
                     : static_cast<Ends<Key>*>(pass.extremes)[number].template widen<Group, false>(key, key);
        });
  }

  OGIVE_DEVICE void label(const Tile& tile, int k, std::uint32_t counter, Key key) const {
    const std::uint32_t index = tile.first + k * tile.step;
    if (index >= tile.end) return;
    std::uint64_t bits = pass.unit_weight;
    if (counter < pass.counters && key >= scale.first_number) {
      const std::byte* weight = weights.address(index);
      bits = 0;
      for (int i = 0; i < weights.width; ++i) bits |= static_cast<std::uint64_t>(weight[i]) << 8 * i;
    }
    pass.labels[index] = counter;
    detail::store_bits(pass.weights, index, weights.width, bits);
  }
};

void pass_over_keys(Submission& submission, const detail::KeyPassJob& job) {
  for (const auto& owner : job.memory) submission.hold(owner);
  const detail::BinnedValues& samples = job.samples;
  const std::array arrays{samples.values, samples.weights != nullptr ? *samples.weights : samples.values};
  CellFinder finder(submission, samples.cells.axes, samples.cells.masks, arrays);
  const Passes passes(samples.cells, samples.cells.batches.parts);
  const std::uint32_t room = finder.tuning().limits.shared_bytes;
  detail::with_key(samples.values.dtype(), [&]<class Key>(Key) {
    for (std::int64_t first = job.begin; first < job.end; first += finder.block()) {
      const std::int64_t count = std::min(finder.block(), job.end - first);
      finder.seek(first, count);
      detail::KeyPass pass = job.pass;
      if (pass.kind == PassKind::label) {
        pass.labels += first - job.begin;
        pass.weights += (first - job.begin) * arrays[1].elements.width;
      }
      Grid grid = finder.grid_over(count, KeyReader<Key>::per_item);
      const std::int64_t private_bytes =
          std::int64_t{pass.bracket_count} * sizeof(Ends<Key>) + 4 * (std::int64_t{pass.counters} + 1);
      const bool is_private = pass.kind == PassKind::count && private_bytes <= room;
      grid.shared_bytes = is_private ? static_cast<std::uint32_t>(private_bytes) : 0;
      const auto cache = [&](std::uint32_t length, std::uint32_t width) {
        return SharedCopy::reserve(pass.bracket_count == 0 ? 0 : length, width, room, grid.shared_bytes);
      };
      const SharedCopy wanted = cache(pass.cells * job.scale.slots / 32 + 1, 4);
      const SharedCopy starts = cache(pass.cells + 1, 4);
      const SharedCopy brackets = cache(pass.bracket_count, sizeof(detail::Bracket));
      const CellSource source = finder.source(passes, grid);
      const KeyReader<Key> reader{finder.other(0), detail::WideKeyCode<Key>::of(samples.values.dtype())};
      with_float64_support(submission, [&](auto float64) {
        submission.launch(grid, PassOverKeys<Key, decltype(float64)::value>{
                                    source, passes.turns(first, count, grid), reader, finder.other(1),
                                    job.scale.as<Key>(), pass, is_private, wanted, starts, brackets});
      });
    }
  });
}

}  // namespace ogive::gpu
