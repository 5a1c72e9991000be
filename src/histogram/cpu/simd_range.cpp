// The minimum and maximum key, or magnitude, of the selected samples, on the CPU. Limited by memory
// bandwidth.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "core/storage.hpp"
#include "histogram/cpu/cells.hpp"
#include "histogram/cpu/simd_histogram.hpp"
#include "system/intrinsics.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "histogram/cpu/simd_range.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// The prefetch distance. The hardware's own prefetcher starts anew at each page.
constexpr std::size_t prefetch_bytes = 4096;

template <class Key, bool OnlyFinite>
detail::KeyRange range_of(DType dtype, const void* memory, std::size_t count) {
  const auto code = detail::KeyCode<Key>::of(dtype);
  const auto* samples = static_cast<const Key*>(memory);
  const hn::ScalableTag<Key> d;
  const hn::RebindToSigned<decltype(d)> as_signed;
  const std::size_t lanes = hn::Lanes(d);
  auto lowest = hn::Set(d, static_cast<Key>(~Key{0}));
  auto highest = hn::Zero(d);
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    detail::prefetch(reinterpret_cast<const char*>(samples + i) + prefetch_bytes);
    const auto bits = hn::LoadU(d, samples + i);
    const auto negative = hn::BitCast(d, hn::BroadcastSignBit(hn::BitCast(as_signed, bits)));
    const auto flips = hn::OrAnd(hn::Set(d, code.flip), negative, hn::Set(d, code.negative_flip));
    const auto keys = hn::Add(hn::Xor(bits, flips), hn::Set(d, code.rotation));
    if constexpr (OnlyFinite) {
      const auto skipped =
          hn::Or(hn::Lt(keys, hn::Set(d, code.first_finite())), hn::Gt(keys, hn::Set(d, code.last_finite())));
      lowest = hn::Min(lowest, hn::Or(keys, hn::VecFromMask(d, skipped)));
      highest = hn::Max(highest, hn::IfThenZeroElse(skipped, keys));
    } else {
      lowest = hn::Min(lowest, keys);
      highest = hn::Max(highest, keys);
    }
  }
  Key ends[2][hn::MaxLanes(d)];
  hn::StoreU(lowest, d, ends[0]);
  hn::StoreU(highest, d, ends[1]);
  detail::KeyRange range;
  for (std::size_t lane = 0; lane < lanes; ++lane)
    range = range + detail::KeyRange{ends[0][lane], ends[1][lane]};
  for (; i < count; ++i) {
    const Key key = code.key(detail::load<Key>(reinterpret_cast<const std::byte*>(samples + i), false));
    if (!OnlyFinite || (key >= code.first_finite() && key <= code.last_finite()))
      range = range + detail::KeyRange{key, key};
  }
  return range;
}

/// Zero wraps round to the top for the minimum, and a key that is not finite is zeroed for the maximum.
template <class Key>
detail::KeyRange magnitudes_of(DType dtype, const void* memory, std::size_t count) {
  const auto code = detail::MagnitudeCode<Key>::of(dtype);
  const auto* samples = static_cast<const Key*>(memory);
  const hn::ScalableTag<Key> d;
  const hn::RebindToSigned<decltype(d)> as_signed;
  const std::size_t lanes = hn::Lanes(d);
  auto below_lowest = hn::Set(d, static_cast<Key>(~Key{0}));
  auto highest = hn::Zero(d);
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    detail::prefetch(reinterpret_cast<const char*>(samples + i) + prefetch_bytes);
    const auto bits = hn::And(hn::LoadU(d, samples + i), hn::Set(d, code.kept));
    const auto keys = code.negated != 0 ? hn::BitCast(d, hn::Abs(hn::BitCast(as_signed, bits))) : bits;
    below_lowest = hn::Min(below_lowest, hn::Sub(keys, hn::Set(d, 1)));
    highest = hn::Max(highest, hn::IfThenZeroElse(hn::Gt(keys, hn::Set(d, code.greatest)), keys));
  }
  Key ends[2][hn::MaxLanes(d)];
  hn::StoreU(hn::Add(below_lowest, hn::Set(d, 1)), d, ends[0]);
  hn::StoreU(highest, d, ends[1]);
  detail::KeyRange range;
  const auto include = [&](Key key) {
    if (code.counts(key)) range = range + detail::KeyRange{key, key};
  };
  for (const auto& keys : ends) std::for_each_n(keys, lanes, include);
  for (; i < count; ++i)
    include(code.key(detail::load<Key>(reinterpret_cast<const std::byte*>(samples + i), false)));
  return range;
}

detail::KeyRange block_range(const detail::RangeJob& job, const void* samples, std::size_t count) {
  const DType dtype = job.samples.dtype();
  return detail::with_bits(size_of(dtype), [&]<class Key>(Key) {
    if (job.of_magnitudes) return magnitudes_of<Key>(dtype, samples, count);
    return job.only_finite ? range_of<Key, true>(dtype, samples, count)
                           : range_of<Key, false>(dtype, samples, count);
  });
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(block_range);

namespace {

/// Copies the samples that the masks keep to `to`, which may be `samples`, and returns their number.
template <class Bits>
std::int64_t copy_selected(const detail::RangeJob& job, std::int64_t first, std::int64_t count,
                           const Bits* samples, Bits* to) {
  std::int64_t size = 0;
  for_each_block(0, count, block_samples, [&](std::int64_t done, std::int64_t length) {
    Block<std::uint8_t> kept;
    if (select(job.masks, first + done, length, kept.data()) == 0) return;
    for (std::int64_t i = 0; i < length; ++i) {
      to[size] = detail::load<Bits>(reinterpret_cast<const std::byte*>(samples + done + i), false);
      size += kept[i];
    }
  });
  return size;
}

}  // namespace

detail::KeyRange key_range(const detail::RangeJob& job, const Resources& resources) {
  const detail::Elements& elements = job.samples.elements;
  const int workers = resources.workers_for(elements.size * elements.width);
  std::vector<detail::KeyRange> ranges(workers);
  detail::with_bits(elements.width, [&]<class Bits>(Bits) {
    for_each_piece(0, elements.size, workers, [&](std::int64_t begin, std::int64_t end, int worker) {
      std::array<Bits, l1_cache_bytes / 2 / sizeof(Bits)> gathered;
      detail::KeyRange range = ranges[worker];
      for_each_block(begin, end, gathered.size(), [&](std::int64_t first, std::int64_t count) {
        const Bits* block = read_samples(elements, first, count, gathered.data());
        if (!job.masks.empty())
          count = copy_selected(job, first, count, std::exchange(block, gathered.data()), gathered.data());
        range = range + HWY_DYNAMIC_DISPATCH(block_range)(job, block, count);
        poll_after_block(first, std::ssize(gathered));
      });
      ranges[worker] = range;
    });
  });
  return std::reduce(ranges.begin(), ranges.end());
}

}  // namespace ogive::cpu
#endif
