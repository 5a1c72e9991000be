#include "histogram/cpu/cells.hpp"

#include "axis/cpu/simd_locate.hpp"
#include "core/storage.hpp"
#include "histogram/cpu/simd_histogram.hpp"

namespace ogive::cpu {

void find_slots(const detail::Binning& binning, const detail::Elements& samples, std::int64_t first,
                std::int64_t count, std::uint32_t* slots) {
  detail::with_storage(binning.samples.dtype(), [&]<class Sample>(Sample) {
    using Value = detail::ValueOf<Sample>;
    Block<Sample> gathered;
    Block<Value> widened;
    const Sample* block = read_samples(samples, first, count, gathered.data());
    const Value* values = widened.data();
    if constexpr (std::is_same_v<Sample, Value>) {
      values = block;
    } else {
      simd_widen_samples(binning.samples.dtype(), block, count, widened.data());
    }
    std::get<LocateKernel<Value>>(best_locate_kernels())(binning.plan->tables<Sample>().locator, values,
                                                         count, slots);
    const detail::IndexRule rule = binning.rule(binning.plan->map());
    if (rule.marks_nan) simd_mark_nan(rule, dtype_of<Value>, values, count, slots);
  });
}

std::int64_t select(std::span<const detail::Mask> masks, std::int64_t first, std::int64_t count,
                    std::uint8_t* kept) {
  std::int64_t total = masks.empty() ? count : 0;
  for (const detail::Mask& mask : masks) {
    std::array<std::uint8_t, 4 * block_samples> gathered;
    total = 0;
    for_each_block(0, count, gathered.size(), [&](std::int64_t done, std::int64_t length) {
      const std::uint8_t* flags = read_samples(mask.flags.elements, first + done, length, gathered.data());
      total += static_cast<std::int64_t>(
          simd_select(flags, mask.keeps, &mask != masks.data(), length, kept + done));
    });
  }
  return total;
}

CellFinder::CellFinder(const detail::HistogramJob& job, std::pmr::memory_resource* memory)
    : job_(job), channel_starts_(memory) {
  const std::uint32_t channels = job.batches.channels;
  if (channels > 1) channel_starts_.resize(channels - 1 + block_samples);
  for (std::uint32_t i = 0, channel = 0; i < channel_starts_.size();
       ++i, channel = channel + 1 < channels ? channel + 1 : 0)
    channel_starts_[i] = channel * job.channel_cells;
}

bool CellFinder::find(std::int64_t first, std::int64_t count, std::uint32_t* cells) const {
  static constexpr Block<std::uint32_t> zeros{};
  Block<std::uint8_t> kept;
  const std::int64_t kept_count = select(job_.masks, first, count, kept.data());
  if (kept_count == 0) return false;
  const std::uint32_t* so_far =
      channel_starts_.empty() ? zeros.data() : &channel_starts_[first % job_.batches.channels];
  for (const detail::Binning& binning : job_.axes) {
    Block<std::uint32_t> slots;
    find_slots(binning, binning.samples.elements, first, count, slots.data());
    simd_add_indices(binning.rule(binning.plan->map()), so_far, slots.data(), count, job_.part_cells(),
                     cells);
    so_far = cells;
  }
  if (job_.axes.empty()) std::copy_n(so_far, count, cells);
  if (kept_count < count) simd_drop(kept.data(), count, job_.part_cells(), cells);
  return true;
}

}  // namespace ogive::cpu
