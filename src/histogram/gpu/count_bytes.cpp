// Counts one contiguous array of bytes by raw value, with any batches. The general kernel (count_cells.cpp)
// spends more time locating a byte than memory takes to deliver it, so here a work-group locates only the 256
// values, as it flushes. Limited by memory bandwidth and by shared-memory atomics.

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/device_plan.hpp"
#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/strategy.hpp"

namespace ogive::gpu {

inline constexpr std::uint32_t byte_values = 256;

/// The output for one part, addressed by channel * 256 + byte.
struct ByteTotals {
  const detail::Locator<std::uint32_t>& locator;
  const detail::IndexRule& rule;
  std::uint64_t* counts;

  OGIVE_DEVICE bool needs_zeros() const { return false; }

  template <class Group>
  OGIVE_DEVICE void add(std::uint32_t entry, std::uint64_t n) const {
    const std::uint32_t index = rule.index(locator.slot(entry % byte_values));
    if (index < rule.extent) Group::add_global(counts + entry / byte_values * rule.extent + index, n);
  }
};

struct CountBytes {
  static constexpr std::uint32_t max_group_size = 1024;
  static constexpr int groups_per_unit = 1;
  /// How many loads a work-item issues before it uses the first, to hide memory latency.
  static constexpr std::uint32_t depth = 4;

  const std::uint8_t* bytes;
  GroupShares shares;
  std::uint32_t channels;
  SharedCounters counters;
  detail::Locator<std::uint32_t> locator;
  const detail::Locator<std::uint32_t>* fitted;  ///< if not null, replaces `locator`
  detail::IndexRule rule;
  std::uint64_t* counts;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    shares.for_each_pass(group.index(), [&](std::uint32_t part, const Share& share) {
      const ByteTotals totals{fitted != nullptr ? *fitted : locator, rule,
                              counts + part * channels * rule.extent};
      SharedCounters::Accumulator<Group, ByteTotals> accumulator(group, counters, totals);
      group.barrier();
      count(group, share);
      accumulator.finish();
      group.barrier();
    });
  }

  template <class Group>
  OGIVE_DEVICE void count(const Group& group, const Share& share) const {
    const std::uint32_t copy = group.item() & (counters.copies - 1);
    const std::uint32_t begin = share.begin;
    const std::uint32_t end = share.end;
    constexpr std::uint32_t n = sizeof(Words);
    const auto first_channel = static_cast<std::uint32_t>(shares.first % channels);
    const auto channel_start = [&](std::uint32_t i) {
      return (first_channel + i) % channels * byte_values * counters.copies;
    };
    const auto to_boundary =
        static_cast<std::uint32_t>((0 - reinterpret_cast<std::uintptr_t>(bytes + begin)) % n);
    const std::uint32_t head = detail::lesser(to_boundary, end - begin);
    const std::uint32_t loads = (end - begin - head) / n;
    const auto* body = reinterpret_cast<const Words*>(bytes + begin + head);

    // A work-item's loads are a multiple of `channels` apart, so each byte of a load keeps its channel.
    const std::uint32_t turn = detail::greater(group.size() / channels, 1U) * channels;
    const std::uint32_t stride = share.readers * turn;
    for (std::uint32_t start = group.item(); start < turn; start += group.size()) {
      std::uint32_t offsets[n];  // in bytes, so that an address takes one instruction
      OGIVE_UNROLL
      for (std::uint32_t k = 0; k < n; ++k)
        offsets[k] = unhoisted(4 * (copy + channel_start(begin + head + start * n + k)));
      const std::uint32_t pitch = unhoisted(4 * counters.copies);
      const auto add = [&](const Words& words) {
        const auto loaded = unpack<std::uint8_t>(words);
        OGIVE_UNROLL
        for (std::uint32_t k = 0; k < n; ++k)
          Group::add_shared(shared_array<std::uint32_t>(group, offsets[k] + loaded.values[k] * pitch), 1);
      };
      std::uint32_t i = share.reader * turn + start;
      OGIVE_NO_UNROLL
      for (; i + (depth - 1) * stride < loads; i += depth * stride) {
        Words loaded[depth];
        OGIVE_UNROLL
        for (std::uint32_t k = 0; k < depth; ++k) loaded[k] = body[i + k * stride];
        OGIVE_UNROLL
        for (const Words& words : loaded) add(words);
      }
      OGIVE_NO_UNROLL
      for (; i < loads; i += stride) add(Words(body[i]));
    }
    OGIVE_NO_UNROLL
    for (std::uint32_t k = group.item(); share.reader == 0 && k < end - begin - loads * n;
         k += group.size()) {
      const std::uint32_t i = begin + (k < head ? k : k + loads * n);
      Group::add_shared(
          shared_array<std::uint32_t>(group) + copy + channel_start(i) + bytes[i] * counters.copies, 1);
    }
  }
};

bool suits_raw_bytes(const detail::HistogramJob& job, const detail::Tuning& tuning) {
  // A part must repay locating every value.
  constexpr std::int64_t min_samples_per_entry = 16;
  const std::int64_t entries = std::int64_t{byte_values} * job.batches.channels;
  const detail::Elements& elements = job.axes[0].samples.elements;
  return job.axes.size() == 1 && job.masks.empty() && elements.width == 1 && elements.dense() &&
         4 * entries <= tuning.limits.shared_bytes &&
         (job.batches.parts == 1 || job.batches.part_size >= min_samples_per_entry * entries);
}

void count_bytes(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts, bool clear) {
  const detail::Binning& axis = job.axes[0];
  const auto plan = device_plan<std::uint8_t>(submission, axis);
  const Passes passes(job, 1);
  detail::Tuning tuning = submission.tuning();
  tuning.counter_copy_bytes *= 2;  // bytes come so fast that any bank conflict shows
  const auto clear_counts = [&] {
    if (clear) submission.steps().zero(counts, job.cells() * sizeof *counts);
  };
  if (job.samples() == 0) clear_counts();
  submission.for_each_sample_block<std::uint8_t>(
      submission.operand(axis.samples), job.samples(),
      [&](SampleStream<std::uint8_t> bytes, std::int64_t first) {
        if (first == 0) clear_counts();  // only now is all the scratch allocated
        const detail::CountStrategy strategy =
            detail::choose_counting({.samples = bytes.size,
                                     .sample_bytes = 1,
                                     .cells = byte_values * job.batches.channels,
                                     .part_size = passes.size},
                                    tuning);
        submission.launch(
            strategy.grid,
            CountBytes{bytes.data, passes.turns(first, bytes.size, strategy.grid), job.batches.channels,
                       strategy.privatised, plan.locator, plan.fitted, axis.rule(plan.map), counts});
      });
}

}  // namespace ogive::gpu
