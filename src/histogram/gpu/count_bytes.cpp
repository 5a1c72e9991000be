// Counts one array of bytes by raw value, if it is contiguous or has long rows, with any batches. The general
// kernel (count_cells.cpp) spends more time locating a byte than memory takes to deliver it, so here a
// work-group locates only the 256 values, as it flushes. Limited by memory bandwidth and by shared-memory
// atomics.

#include <algorithm>
#include <bit>

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/device_plan.hpp"
#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/strategy.hpp"

namespace ogive::gpu {

inline constexpr std::uint32_t byte_values = 256;
/// The most contiguous bytes in one launch, so that an index plus the number of channels fits a Quotient.
inline constexpr std::int64_t max_dense_bytes = (std::int64_t{1} << 31) - (1 << 20);
/// A work-item needs this many bytes of a row, to repay finding its channels and its unaligned ends.
inline constexpr std::int64_t row_bytes_per_item = 128;

/// The output for one part, addressed by channel * 256 + byte.
struct ByteTotals {
  const detail::Locator<std::uint32_t>& locator;
  const std::uint32_t* recoding;
  const detail::IndexRule& rule;
  std::uint64_t* counts;

  OGIVE_DEVICE bool needs_zeros() const { return false; }

  template <class Group>
  OGIVE_DEVICE void add(std::uint32_t entry, std::uint64_t n) const {
    const std::uint32_t slot = locator.slot(entry % byte_values);
    const std::uint32_t index = rule.index(recoding != nullptr ? recoding[slot] : slot);
    if (index < rule.extent) Group::add_global(counts + entry / byte_values * rule.extent + index, n);
  }
};

struct CountBytes {
  static constexpr std::uint32_t max_group_size = 1024;
  static constexpr int groups_per_unit = 1;
  /// How many loads a work-item issues before it uses the first, to hide memory latency.
  static constexpr std::uint32_t depth = 4;

  ArrayReader reader;
  std::uint32_t row_length;  ///< 0 if the bytes are contiguous
  std::uint32_t team_size;   ///< the work-items that read one row together: a power of two
  GroupShares shares;
  std::uint32_t channels;
  Quotient pixel;
  SharedCounters counters;
  detail::Locator<std::uint32_t> locator;
  const detail::Locator<std::uint32_t>* fitted;  ///< if not null, replaces `locator`
  const std::uint32_t* recoding;                 ///< BinPlan::recoding, or null
  detail::IndexRule rule;
  std::uint64_t* counts;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    shares.for_each_pass(group.index(), [&](std::uint32_t part, const Share& share) {
      const ByteTotals totals{fitted != nullptr ? *fitted : locator, recoding, rule,
                              counts + part * channels * rule.extent};
      SharedCounters::Accumulator<Group, ByteTotals> accumulator(group, counters, totals);
      group.barrier();
      if (row_length == 0) {
        count(group, share, group.item(), group.size());
      } else {
        count_rows(group, share);
      }
      accumulator.finish();
      group.barrier();
    });
  }

  template <class Group>
  OGIVE_DEVICE void count_rows(const Group& group, const Share& share) const {
    const std::uint32_t members = detail::lesser(team_size, group.size());
    const auto skipped = static_cast<std::uint32_t>((shares.first + share.begin) % row_length);
    const std::uint32_t size = share.end - share.begin + skipped;
    OGIVE_NO_UNROLL
    for (std::uint32_t row = group.item() / members; row < detail::ceil_div(size, row_length);
         row += group.size() / members) {
      const std::uint32_t begin = detail::greater(row * row_length, skipped) - skipped;
      const std::uint32_t end = detail::lesser((row + 1) * row_length, size) - skipped;
      count(group, {share.begin + begin, share.begin + end, share.launch_end}, group.item() % members,
            members);
    }
  }

  /// Counts contiguous bytes, as one `member` of a team of work-items.
  template <class Group>
  OGIVE_DEVICE void count(const Group& group, const Share& share, std::uint32_t member,
                          std::uint32_t members) const {
    const std::uint32_t copy = group.item() & (counters.copies - 1);
    const std::uint32_t begin = share.begin;
    const std::uint32_t end = share.end;
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(reader.address(begin));
    constexpr std::uint32_t n = sizeof(Words);
    const auto channel_of = [&](std::uint32_t i) { return pixel.bias + i - pixel.of(i) * channels; };
    const std::uint32_t channel_words = byte_values * counters.copies;
    const auto to_boundary = static_cast<std::uint32_t>((0 - reinterpret_cast<std::uintptr_t>(bytes)) % n);
    const std::uint32_t head = detail::lesser(to_boundary, end - begin);
    const std::uint32_t loads = (end - begin - head) / n;
    const auto* body = reinterpret_cast<const Words*>(bytes + head);

    // A work-item's loads are a multiple of `channels` apart, so each byte of a load keeps its channel.
    const std::uint32_t turn = detail::greater(members / channels, 1U) * channels;
    const std::uint32_t stride = share.readers * turn;
    for (std::uint32_t start = member; start < turn; start += members) {
      std::uint32_t offsets[n];  // in bytes, so that an address takes one instruction
      std::uint32_t channel = channel_of(begin + head + start * n);
      OGIVE_UNROLL
      for (std::uint32_t& offset : offsets) {
        offset = unhoisted(4 * (copy + channel * channel_words));
        channel = channel + 1 == channels ? 0 : channel + 1;
      }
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
    for (std::uint32_t k = member; share.reader == 0 && k < end - begin - loads * n; k += members) {
      const std::uint32_t i = k < head ? k : k + loads * n;
      Group::add_shared(shared_array<std::uint32_t>(group) + copy + channel_of(begin + i) * channel_words +
                            bytes[i] * counters.copies,
                        1);
    }
  }
};

bool suits_raw_bytes(const detail::HistogramJob& job, const detail::Tuning& tuning) {
  // A part must repay locating every value.
  constexpr std::int64_t min_samples_per_entry = 16;
  const std::int64_t entries = std::int64_t{byte_values} * job.batches.channels;
  const detail::Elements& elements = job.axes[0].samples.elements;
  const bool in_rows = elements.strides[0] == 1 && elements.extents[0] >= 2 * row_bytes_per_item &&
                       elements.extents[0] <= max_launch_samples &&
                       is_read_in_place({elements, job.axes[0].samples.array->device() == Device{}});
  return job.axes.size() == 1 && job.axes[0].wrap() == nullptr && job.masks.empty() && elements.width == 1 &&
         (elements.dense() || in_rows) && 4 * entries <= tuning.limits.shared_bytes &&
         (job.batches.parts == 1 || job.batches.part_size >= min_samples_per_entry * entries);
}

void count_bytes(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts, bool clear) {
  const detail::Binning& axis = job.axes[0];
  const auto plan = device_plan<std::uint8_t>(submission, axis);
  const Passes passes(job, 1);
  detail::Tuning tuning = submission.tuning();
  tuning.counter_copy_bytes *= 2;  // bytes come so fast that any bank conflict shows
  const auto clear_counts = [&] {
    if (clear) submission.zero(counts, job.cells() * sizeof *counts);
  };
  if (job.samples() == 0) clear_counts();
  const auto launch = [&](const ArrayReader& reader, std::int64_t row_length, std::int64_t first,
                          std::int64_t count) {
    if (first == 0) clear_counts();  // only now is all the scratch allocated
    const std::uint32_t channels = job.batches.channels;
    const detail::CountStrategy strategy = detail::choose_counting(
        {.samples = count, .sample_bytes = 1, .cells = byte_values * channels, .part_size = passes.size},
        tuning);
    const Grid grid = strategy.grid;
    const auto team_size = std::bit_floor(
        static_cast<std::uint32_t>(std::max<std::int64_t>(row_length / row_bytes_per_item, channels)));
    submission.launch(grid,
                      CountBytes{reader, static_cast<std::uint32_t>(row_length), team_size,
                                 row_length == 0 ? passes.turns(first, count, grid)
                                                 : passes.shares(first, count, grid.groups),
                                 channels, Quotient::by(channels, first), strategy.privatised, plan.locator,
                                 plan.fitted, plan.recoding, axis.rule(plan.map), counts});
  };
  const Operand samples = submission.operand(axis.samples);
  if (samples.elements.dense()) {
    return submission.for_each_sample_block<std::uint8_t>(
        samples, max_dense_bytes, [&](SampleStream<std::uint8_t> bytes, std::int64_t first) {
          launch({reinterpret_cast<const std::byte*>(bytes.data), 1, DType::uint8, 1, 0, true, {}}, 0, first,
                 bytes.size);
        });
  }
  const std::int64_t block = std::min(max_launch_samples, submission.samples_per_launch());
  for (std::int64_t first = 0; first < job.samples(); first += block) {
    const std::int64_t count = std::min(block, job.samples() - first);
    submission.start_block(count);
    launch(reader_of(samples.elements, DType::uint8, first), samples.elements.extents[0], first, count);
  }
}

}  // namespace ogive::gpu
