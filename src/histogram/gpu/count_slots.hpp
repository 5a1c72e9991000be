#pragma once

// Histogram kernels. A persistent grid streams the samples, finds each one's slot by arithmetic, and counts
// in shared memory; only totals reach global memory. Integer sums make the order irrelevant. Limited by the
// bandwidth of memory, or by local atomics for narrow samples. Very many bins are counted by partition.hpp.

#include <cstdint>

#include "axis/locator.hpp"
#include "histogram/gpu/counters.hpp"
#include "numeric/keys.hpp"
#include "ogive/gpu/work_group.hpp"
#include "runtime/gpu/sample_stream.hpp"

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

/// Where in shared memory a table is cached, if it is.
struct SharedCopy {
  std::uint32_t offset = 0;
  std::uint32_t count = 0;

  /// The table to read once a barrier has passed.
  template <class Group, class T>
  OGIVE_DEVICE const T* of(const Group& group, const T* table) const {
    T* copy = shared_array<T>(group, offset);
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

/// The same as a loop, which unrolling would keep from being vectorised.
template <class Sample>
OGIVE_DEVICE void locate(detail::Method how, const detail::Locator<detail::ValueOf<Sample>>& locator,
                         const Run<Sample>& run, std::uint32_t (&slots)[Run<Sample>::length]) {
  std::uint32_t doubts = 0;
  OGIVE_ROLLED
  for (std::uint32_t i = 0; i < Run<Sample>::length; ++i) {
    const std::uint32_t guess = locator.guess(how, detail::value_of(run.values[i]));
    slots[i] = guess >> locator.fraction_bits;
    doubts |= locator.in_doubt(guess) ? 1 : 0;
  }
  if (doubts == 0) return;
  OGIVE_ROLLED
  for (std::uint32_t i = 0; i < Run<Sample>::length; ++i) {
    const auto value = detail::value_of(run.values[i]);
    const std::uint32_t guess = locator.guess(how, value);
    if (locator.in_doubt(guess)) slots[i] = locator.settle(how, value, guess);
  }
}

/// Samples is a SampleStream or SampleRuns.
template <class Samples, detail::Method How, class Counters>
struct CountSamples {
  static constexpr std::uint32_t max_group_size = 1024;
  using Sample = typename Samples::Sample;

  Samples samples;
  detail::Locator<detail::ValueOf<Sample>> locator;
  const detail::Locator<detail::ValueOf<Sample>>*
      fitted;  ///< stands in for `locator` if not null: see fit.hpp
  SharedCopy thresholds;
  SharedCopy guide;
  Counters counters;
  SlotTotals totals;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    typename Counters::template Tally<Group, SlotTotals> tally(group, counters, totals);
    auto cached = How == detail::Method::guided_by_key && fitted != nullptr ? *fitted : locator;
    cached.thresholds = thresholds.of(group, locator.thresholds);
    if constexpr (How != detail::Method::even) cached.guide = guide.of(group, locator.guide);
    group.barrier();
    const std::uint32_t windows = counters.windows();
    samples.for_each(group, group.index() / windows, group.count() / windows, [&](const auto& pack) {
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
  SharedCounters counters;
  Totals totals;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    SharedCounters::Tally<Group, Totals> tally(group, counters, totals);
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
