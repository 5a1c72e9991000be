#pragma once

// Histogram kernels. A persistent grid streams the samples, finds each one's slot by arithmetic, and counts
// in local memory; only totals reach global memory. Integer sums make the order irrelevant. Limited by the
// bandwidth of memory while the counters fit in local memory, and by global atomics beyond.

#include <cstdint>

#include "ogive/detail/keys.hpp"
#include "ogive/detail/locator.hpp"
#include "ogive/gpu/counters.hpp"
#include "ogive/gpu/sample_stream.hpp"
#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// The output, addressed by slot.
struct SlotTotals {
  std::uint64_t* counts;
  detail::SlotMap map;

  OGIVE_DEVICE bool wants(std::uint32_t slot) const { return map.bin(slot) < map.bins; }

  template <class Group>
  OGIVE_DEVICE void add(std::uint32_t slot, std::uint64_t n) const {
    if (wants(slot)) Group::add_global(counts + map.bin(slot), n);
  }
};

/// Where in local memory a table is cached, if it is.
struct LocalCopy {
  std::uint32_t offset = 0;
  std::uint32_t count = 0;

  /// The table to read once a barrier has passed.
  template <class Group, class T>
  OGIVE_DEVICE const T* of(const Group& group, const T* table) const {
    T* copy = local_array<T>(group, offset);
    for (std::uint32_t i = group.item(); i < count; i += group.size()) copy[i] = table[i];
    return count != 0 ? copy : table;
  }
};

/// The slots of one load's samples, with one branch for all that are in doubt.
template <class Sample, int N>
OGIVE_DEVICE void locate(detail::Method how, const detail::Locator<detail::ValueOf<Sample>>& locator,
                         const Pack<Sample, N>& pack, std::uint32_t (&slots)[N]) {
  std::uint32_t guesses[N];
  bool doubt = false;
  OGIVE_UNROLL
  for (int i = 0; i < N; ++i) {
    guesses[i] = locator.guess(how, detail::value_of(pack.values[i]));
    slots[i] = guesses[i] >> locator.fraction_bits;
    doubt |= locator.in_doubt(guesses[i]);
  }
  if (!doubt) return;
  OGIVE_UNROLL
  for (int i = 0; i < N; ++i) {
    if (locator.in_doubt(guesses[i]))
      slots[i] = locator.settle(how, detail::value_of(pack.values[i]), guesses[i]);
  }
}

/// The keys that one pass over the samples counts. The others all become one value that is outside them, so
/// that the pass reads only its own part of the tables.
template <class Value>
struct KeySlab {
  using Key = detail::BitsOf<Value>;

  Key first = 0;
  Key last = ~Key{0};

  OGIVE_DEVICE Value confine(const detail::Locator<Value>& locator, Value value) const {
    const Key key = locator.key(value);
    return key >= first && key <= last ? value : locator.value_at(first != 0 ? 0 : ~Key{0});
  }
};

template <class Sample, detail::Method How, class Counters>
struct CountSamples {
  static constexpr std::uint32_t max_group_size = 1024;

  SampleStream<Sample> samples;
  detail::Locator<detail::ValueOf<Sample>> locator;
  const detail::Locator<detail::ValueOf<Sample>>*
      fitted;  ///< stands in for `locator` if not null: see fit.hpp
  LocalCopy floors;
  LocalCopy guide;
  Counters counters;
  SlotTotals totals;
  KeySlab<detail::ValueOf<Sample>> slab;  ///< for global counters and samples of 32 or 64 bits

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    typename Counters::template Tally<Group, SlotTotals> tally(group, counters, totals);
    auto cached = How == detail::Method::guided_by_key && fitted != nullptr ? *fitted : locator;
    cached.floors = floors.of(group, locator.floors);
    if constexpr (How != detail::Method::even) cached.guide = guide.of(group, locator.guide);
    group.barrier();
    const std::uint32_t windows = counters.windows();
    samples.for_each(group, group.index() / windows, group.count() / windows, [&](auto pack) {
      if constexpr (std::is_same_v<Counters, GlobalCounters> && sizeof(Sample) >= 4) {
        OGIVE_UNROLL
        for (Sample& value : pack.values) value = slab.confine(cached, value);
      }
      std::uint32_t slots[sizeof pack / sizeof(Sample)];
      locate(How, cached, pack, slots);
      tally.add(slots);
    });
    tally.finish();
  }
};

/// Bytes are counted as they are, and each group locates the 256 values once, at the end.
struct CountBytes {
  static constexpr std::uint32_t max_group_size = 1024;

  struct Totals {
    detail::Locator<std::uint32_t> locator;
    const detail::Locator<std::uint32_t>* fitted;
    SlotTotals slots;

    template <class Group>
    OGIVE_DEVICE void add(std::uint32_t byte, std::uint64_t n) const {
      slots.add<Group>((fitted != nullptr ? *fitted : locator).slot(byte), n);
    }
  };

  SampleStream<std::uint8_t> samples;
  LocalCounters counters;
  Totals totals;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    LocalCounters::Tally<Group, Totals> tally(group, counters, totals);
    group.barrier();
    samples.for_each(group, group.index(), group.count(), [&](const auto& pack) {
      std::uint32_t bytes[sizeof pack];
      OGIVE_UNROLL
      for (unsigned i = 0; i < sizeof pack; ++i) bytes[i] = pack.values[i];
      tally.add(bytes);
    });
    tally.finish();
  }
};

}  // namespace ogive::gpu
