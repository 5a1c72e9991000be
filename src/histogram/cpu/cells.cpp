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
    const Sample* block = detail::read_block(samples, first, count, gathered.data());
    const Value* values = widened.data();
    if constexpr (std::is_same_v<Sample, Value>) {
      values = block;
    } else {
      for (std::int64_t i = 0; i < count; ++i) widened[i] = detail::value_of(block[i]);
    }
    std::get<LocateKernel<Value>>(best_locate_kernels())(binning.plan->tables<Sample>().locator, values,
                                                         count, slots);
    const detail::IndexRule rule = binning.rule(binning.plan->map());
    if (rule.marks_nan) simd_mark_nan(rule, dtype_of<Value>, values, count, slots);
  });
}

void apply_masks(const std::vector<detail::Mask>& masks, std::int64_t first, std::int64_t count,
                 std::uint32_t none, std::uint32_t* cells) {
  for (const auto& [flags, keeps] : masks) {
    Block<std::uint8_t> gathered;
    simd_apply_mask(detail::read_block(flags.elements, first, count, gathered.data()), keeps, count, none,
                    cells);
  }
}

CellFinder::CellFinder(const detail::HistogramJob& job) : job_(job) {
  const std::uint32_t channels = job.batches.channels;
  channel_starts_.resize(channels - 1 + block_samples);
  for (std::uint32_t i = 1; channels > 1 && i < channel_starts_.size(); ++i)
    channel_starts_[i] = i % channels * job.channel_cells;
}

void CellFinder::find(std::int64_t first, std::int64_t count, std::uint32_t* cells) const {
  const std::uint32_t* so_far = &channel_starts_[first % job_.batches.channels];
  for (const detail::Binning& binning : job_.axes) {
    Block<std::uint32_t> slots;
    find_slots(binning, binning.samples.elements, first, count, slots.data());
    simd_add_indices(binning.rule(binning.plan->map()), so_far, slots.data(), count, job_.part_cells(),
                     cells);
    so_far = cells;
  }
  apply_masks(job_.masks, first, count, job_.part_cells(), cells);
}

}  // namespace ogive::cpu
