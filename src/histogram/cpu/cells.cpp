#include "histogram/cpu/cells.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "axis/cpu/simd_locate.hpp"
#include "core/storage.hpp"
#include "histogram/cpu/read_terms.hpp"
#include "histogram/cpu/simd_histogram.hpp"

namespace ogive::cpu {

namespace {

/// The slots of a column that repeats are found once and kept, if it repeats this often and is no longer.
constexpr std::int64_t min_kept_repeats = 32;
constexpr std::int64_t max_kept_slots = std::int64_t{1} << 22;

template <class Value>
void locate(const detail::Binning& binning, const Value* values, std::int64_t count, std::uint32_t* slots) {
  std::get<LocateKernel<Value>>(best_locate_kernels())(binning.plan->tables<Value>().locator, values, count,
                                                       slots);
  if (const std::vector<std::uint32_t>& recoding = binning.plan->recoding(); !recoding.empty())
    std::transform(slots, slots + count, slots, [&](std::uint32_t slot) { return recoding[slot]; });
  const detail::IndexRule rule = binning.rule(binning.plan->map());
  // No 32-bit integer is a NaN. An 8-bit float's has been given its slot by the recoding.
  if (rule.marks_nan && !std::is_same_v<Value, std::uint32_t>)
    simd_mark_nan(rule, dtype_of<Value>, values, count, slots);
}

void locate_wrapped(const detail::Binning& binning, const detail::IntegerWrap& wrap,
                    const detail::Elements& samples, std::int64_t first, std::int64_t count,
                    std::uint32_t* slots) {
  Block<std::uint64_t> wrapped;
  for (std::int64_t i = 0; i < count; ++i)
    wrapped[i] = wrap.bits_of<detail::HostMath>(samples.at(first + i), samples.swapped);
  locate(binning, wrapped.data(), count, slots);
}

void locate_wrapped(const detail::Binning& binning, const detail::RealWrap& wrap,
                    const detail::Elements& samples, std::int64_t first, std::int64_t count,
                    std::uint32_t* slots) {
  Block<double> numbers;
  Block<double> wrapped;
  simd_wrap(wrap, read_numbers({samples, binning.samples.array}, first, count, numbers.data()), count,
            wrapped.data());
  for (std::int64_t i = 0; i < count; ++i) {
    if (std::isnan(wrapped[i]))
      wrapped[i] = wrap.in_fixed_point(wrap.samples.read(samples.at(first + i), samples.swapped));
  }
  locate(binning, wrapped.data(), count, slots);
}

/// find_slots for samples that are broadcast along their innermost dimension. Each is located once.
void find_runs_of_slots(const detail::Binning& binning, std::int64_t first, std::int64_t count,
                        std::uint32_t* slots) {
  const detail::Elements& samples = binning.samples.elements;
  const std::int64_t run = samples.extents[0];
  detail::Elements distinct = samples;
  distinct.size /= run;
  distinct.rank = std::max(samples.rank - 1, 1);
  std::copy_n(samples.extents + 1, samples.rank - 1, distinct.extents);
  std::copy_n(samples.strides + 1, samples.rank - 1, distinct.strides);
  Block<std::uint32_t> found;
  find_slots(binning, distinct, first / run, (first + count - 1) / run - first / run + 1, found.data());
  std::int64_t length = run - first % run;
  for (const std::uint32_t* slot = found.data(); count > 0; count -= std::exchange(length, run))
    slots = std::fill_n(slots, std::min(length, count), *slot++);
}

}  // namespace

void find_slots(const detail::Binning& binning, const detail::Elements& samples, std::int64_t first,
                std::int64_t count, std::uint32_t* slots) {
  if (const detail::Wrap* wrap = binning.wrap())
    return std::visit([&](const auto& rule) { locate_wrapped(binning, rule, samples, first, count, slots); },
                      *wrap);
  detail::with_storage(binning.samples.dtype(), [&]<class Sample>(Sample) {
    using Value = detail::ValueOf<Sample>;
    Block<Sample> gathered;
    const Sample* block = read_samples(samples, first, count, gathered.data());
    if constexpr (std::is_same_v<Sample, Value>) {
      locate(binning, block, count, slots);
    } else {
      Block<Value> widened;
      simd_widen_samples(binning.samples.dtype(), block, count, widened.data());
      locate(binning, widened.data(), count, slots);
    }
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
    : job_(job), channel_starts_(memory), cycles_(memory) {
  const std::uint32_t channels = job.batches.channels;
  if (channels > 1) channel_starts_.resize(channels - 1 + block_samples);
  for (std::uint32_t i = 0, channel = 0; i < channel_starts_.size();
       ++i, channel = channel + 1 < channels ? channel + 1 : 0)
    channel_starts_[i] = channel * job.channel_cells;

  for (std::size_t axis = 0; axis < job.axes.size(); ++axis) {
    const detail::Elements& samples = job.axes[axis].samples.elements;
    const std::int64_t repeats = samples.extents[samples.rank - 1];
    if (samples.strides[samples.rank - 1] != 0 || repeats < min_kept_repeats || samples.size == 0 ||
        samples.size / repeats > max_kept_slots)
      continue;
    cycles_.resize(job.axes.size());
    const std::int64_t period = samples.size / repeats;
    std::pmr::vector<std::uint32_t>& slots = cycles_[axis];
    slots.resize(period + block_samples);
    for_each_block(0, period, block_samples, [&](std::int64_t first, std::int64_t count) {
      find_slots(job.axes[axis], samples, first, count, &slots[first]);
    });
    for (std::size_t i = period; i < slots.size(); ++i) slots[i] = slots[i - period];
  }
}

const std::uint32_t* CellFinder::slots_of(std::size_t axis, std::int64_t first, std::int64_t count,
                                          std::uint32_t* block) const {
  if (!cycles_.empty() && !cycles_[axis].empty())
    return &cycles_[axis][first % (std::ssize(cycles_[axis]) - block_samples)];
  const detail::Binning& binning = job_.axes[axis];
  if (binning.samples.elements.strides[0] == 0) {
    find_runs_of_slots(binning, first, count, block);
  } else {
    find_slots(binning, binning.samples.elements, first, count, block);
  }
  return block;
}

bool CellFinder::find(std::int64_t first, std::int64_t count, std::uint32_t* cells) const {
  static constexpr Block<std::uint32_t> zeros{};
  Block<std::uint8_t> kept;
  const std::int64_t kept_count = select(job_.masks, first, count, kept.data());
  if (kept_count == 0) return false;
  const std::uint32_t* so_far =
      channel_starts_.empty() ? zeros.data() : &channel_starts_[first % job_.batches.channels];
  for (std::size_t axis = 0; axis < job_.axes.size(); ++axis) {
    const detail::Binning& binning = job_.axes[axis];
    Block<std::uint32_t> block;
    simd_add_indices(binning.rule(binning.plan->map()), so_far, slots_of(axis, first, count, block.data()),
                     count, job_.part_cells(), cells);
    so_far = cells;
  }
  if (job_.axes.empty()) std::copy_n(so_far, count, cells);
  if (kept_count < count) simd_drop(kept.data(), count, job_.part_cells(), cells);
  return true;
}

}  // namespace ogive::cpu
