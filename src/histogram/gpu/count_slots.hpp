#pragma once

// The kernel that counts one array on one axis. A persistent grid streams the samples, finds each one's slot,
// and counts it in privatised counters (counters.hpp); only their totals go to global memory. Limited by
// memory bandwidth, or by shared-memory atomics for narrow samples. For very many bins, see partition.hpp.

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

  OGIVE_DEVICE bool needs_zeros() const { return false; }
  OGIVE_DEVICE bool wants(std::uint32_t slot) const { return map.bin(slot) < map.bins; }

  template <class Group>
  OGIVE_DEVICE void add(std::uint32_t slot, std::uint64_t n) const {
    if (wants(slot)) Group::add_global(counts + map.bin(slot), n);
  }
};

/// Where a table is cached in shared memory. `count` is 0 if it is not cached.
struct SharedCopy {
  std::uint32_t offset = 0;
  std::uint32_t count = 0;

  /// Reserves shared memory for a table after the `used` bytes, if it fits under `limit`.
  static SharedCopy reserve(std::uint32_t count, std::uint32_t width, std::uint32_t limit,
                            std::uint32_t& used) {
    const std::uint32_t offset = detail::round_up(used, 16);
    if (count == 0 || offset + std::uint64_t{count} * width > limit) return {};
    used = offset + count * width;
    return {offset, count};
  }

  /// Fills the cache, and returns the table to read. A barrier must come before the first read.
  template <class Group, class T>
  OGIVE_DEVICE const T* of(const Group& group, const T* table) const {
    T* copy = shared_array<T>(group, offset);
    for (std::uint32_t i = group.item(); i < count; i += group.size()) copy[i] = table[i];
    return count != 0 ? copy : table;
  }

  /// The cache if there is one, and otherwise the table itself.
  template <class Group, class T>
  OGIVE_DEVICE const T* or_else(const Group& group, const T* table) const {
    return count != 0 ? shared_array<T>(group, offset) : table;
  }
};

/// Finds the slots of one load's samples, with a single branch for all the uncertain guesses.
template <class Sample, int N>
OGIVE_DEVICE void locate(detail::Method how, const detail::Locator<detail::ValueOf<Sample>>& locator,
                         const Pack<Sample, N>& pack, std::uint32_t (&slots)[N]) {
  std::uint32_t guesses[N];
  bool uncertain = false;
  OGIVE_UNROLL
  for (int i = 0; i < N; ++i) {
    guesses[i] = locator.guess(how, detail::value_of(pack.values[i]));
    slots[i] = guesses[i] >> locator.fraction_bits;
    uncertain |= locator.is_uncertain(guesses[i]);
  }
  if (!uncertain) return;
  OGIVE_UNROLL
  for (int i = 0; i < N; ++i) {
    if (locator.is_uncertain(guesses[i]))
      slots[i] = locator.resolve(how, detail::value_of(pack.values[i]), guesses[i]);
  }
}

/// The same for CPU devices, as loops that are not unrolled, so that the compiler can vectorise them.
template <class Sample>
OGIVE_DEVICE void locate(detail::Method how, const detail::Locator<detail::ValueOf<Sample>>& locator,
                         const Run<Sample>& run, std::uint32_t (&slots)[Run<Sample>::length]) {
  std::uint32_t uncertain = 0;
  OGIVE_NO_UNROLL
  for (std::uint32_t i = 0; i < Run<Sample>::length; ++i) {
    const std::uint32_t guess = locator.guess(how, detail::value_of(run.values[i]));
    slots[i] = guess >> locator.fraction_bits;
    uncertain |= locator.is_uncertain(guess) ? 1 : 0;
  }
  if (uncertain == 0) return;
  OGIVE_NO_UNROLL
  for (std::uint32_t i = 0; i < Run<Sample>::length; ++i) {
    const auto value = detail::value_of(run.values[i]);
    const std::uint32_t guess = locator.guess(how, value);
    if (locator.is_uncertain(guess)) slots[i] = locator.resolve(how, value, guess);
  }
}

/// Counts samples of 16 bits or more. Samples is a SampleStream or SampleRuns.
template <class Samples, detail::Method How, class Counters>
struct CountSamples {
  static constexpr std::uint32_t max_group_size = 1024;
  using Sample = typename Samples::Sample;

  Samples samples;
  detail::Locator<detail::ValueOf<Sample>> locator;
  const detail::Locator<detail::ValueOf<Sample>>* fitted;  ///< if not null, replaces `locator`
  SharedCopy thresholds;
  SharedCopy guide;
  Counters counters;
  SlotTotals totals;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    typename Counters::template Accumulator<Group, SlotTotals> accumulator(group, counters, totals);
    auto cached = How != detail::Method::even && fitted != nullptr ? *fitted : locator;
    cached.thresholds = thresholds.of(group, locator.thresholds);
    if constexpr (How != detail::Method::even) cached.guide = guide.of(group, locator.guide);
    group.barrier();
    const std::uint32_t windows = counters.windows();
    samples.for_each(group, group.index() / windows, group.count() / windows, [&](const auto& pack) {
      std::uint32_t slots[sizeof pack / sizeof(Sample)];
      locate(How, cached, pack, slots);
      accumulator.add(slots);
    });
    accumulator.finish();
  }
};

}  // namespace ogive::gpu
