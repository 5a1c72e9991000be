// Reads a block of samples or masks into a contiguous array, for the layouts that real data has: one column
// of a narrow table, one channel of an image, and one mask for all channels. Limited by memory bandwidth.

#include <algorithm>
#include <array>

#include "core/layout.hpp"
#include "core/storage.hpp"
#include "histogram/cpu/simd_histogram.hpp"
#include "system/intrinsics.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "histogram/cpu/simd_read.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using detail::Elements;

/// The prefetch distance. The hardware prefetcher stalls while the caller increments counters.
constexpr std::size_t prefetch_bytes = 4096;
/// Shorter runs are left to detail::gather, which steps from one to the next more cheaply.
constexpr std::int64_t min_run = 32;

HWY_INLINE void prefetch_ahead(const void* from, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += 64)
    detail::prefetch(static_cast<const char*>(from) + prefetch_bytes + at);
}

/// Copies every Step-th element. The vector loop stops before the last, so that it reads nothing beyond that.
template <int Step, class Bits>
void deinterleave(const Bits* HWY_RESTRICT from, std::size_t count, Bits* HWY_RESTRICT to) {
  const hn::CappedTag<Bits, 32 / sizeof(Bits)> d;
  const std::size_t lanes = hn::Lanes(d);
  std::size_t i = 0;
  for (; i + lanes < count; i += lanes) {
    prefetch_ahead(from + Step * i, Step * lanes * sizeof(Bits));
    hn::Vec<decltype(d)> wanted;
    hn::Vec<decltype(d)> others[3];
    if constexpr (Step == 2) hn::LoadInterleaved2(d, from + Step * i, wanted, others[0]);
    if constexpr (Step == 3) hn::LoadInterleaved3(d, from + Step * i, wanted, others[0], others[1]);
    if constexpr (Step == 4)
      hn::LoadInterleaved4(d, from + Step * i, wanted, others[0], others[1], others[2]);
    hn::StoreU(wanted, d, to + i);
  }
  for (; i < count; ++i) to[i] = from[Step * i];
}

template <class Bits>
void read_run(const Bits* from, std::int64_t step, std::size_t count, Bits* to) {
  switch (step) {
    case 2: return deinterleave<2>(from, count, to);
    case 3: return deinterleave<3>(from, count, to);
    default: return deinterleave<4>(from, count, to);
  }
}

/// Copies each byte `times` times, which is 3 or 4.
void repeat(const std::uint8_t* HWY_RESTRICT from, std::size_t count, std::size_t times,
            std::uint8_t* HWY_RESTRICT to) {
  const hn::CappedTag<std::uint8_t, 32> d;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto v = hn::LoadU(d, from + i);
    times == 3 ? hn::StoreInterleaved3(v, v, v, d, to + 3 * i)
               : hn::StoreInterleaved4(v, v, v, v, d, to + 4 * i);
  }
  for (; i < count; ++i) std::fill_n(to + times * i, times, from[i]);
}

/// Reads bytes that are broadcast along their innermost dimension, the channels.
void read_for_channels(const Elements& bytes, std::int64_t first, std::int64_t count, std::uint8_t* to) {
  constexpr std::int64_t most_pixels = 512;
  const std::int64_t channels = bytes.extents[0];
  Elements pixels{.data = bytes.data, .size = bytes.size / channels, .rank = bytes.rank - 1};
  std::copy_n(bytes.extents + 1, pixels.rank, pixels.extents);
  std::copy_n(bytes.strides + 1, pixels.rank, pixels.strides);
  std::array<std::uint8_t, most_pixels> gathered;
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t pixel = (first + done) / channels;
    const std::int64_t whole =
        (first + done) % channels != 0 ? 0 : std::min(most_pixels, (count - done) / channels);
    if (whole == 0) {
      to[done++] = detail::load<std::uint8_t>(pixels.at(pixel), false);
    } else {
      repeat(detail::read_block(pixels, pixel, whole, gathered.data()), whole, channels, to + done);
      done += whole * channels;
    }
  }
}

const void* read(const Elements& from, std::int64_t first, std::int64_t count, void* block) {
  const std::int64_t run = from.extents[0];
  const std::int64_t step = from.aligned && !from.swapped ? from.strides[0] / from.width : -1;
  if (step == 1 && first % run + count <= run) return from.at(first);
  if (step == 0 && from.width == 1 && from.rank > 1 && (run == 3 || run == 4)) {
    read_for_channels(from, first, count, static_cast<std::uint8_t*>(block));
  } else if (step >= 2 && step <= 4 && run >= min_run) {
    detail::with_bits(from.width, [&]<class Bits>(Bits) {
      for (std::int64_t done = 0, length = 0; done < count; done += length) {
        length = std::min(count - done, run - (first + done) % run);
        read_run(reinterpret_cast<const Bits*>(from.at(first + done)), step, length,
                 static_cast<Bits*>(block) + done);
      }
    });
  } else {
    detail::gather(from, first, count, block);
  }
  return block;
}

/// The compiler vectorises this loop for each target.
template <class Sample>
void widen_all(const Sample* HWY_RESTRICT from, std::size_t count, detail::ValueOf<Sample>* HWY_RESTRICT to) {
  prefetch_ahead(from, count * sizeof(Sample));
  for (std::size_t i = 0; i < count; ++i) to[i] = detail::value_of(from[i]);
}

void widen_samples(DType dtype, const void* from, std::size_t count, void* to) {
  detail::with_storage(dtype, [&]<class Sample>(Sample) {
    if constexpr (sizeof(Sample) < 4)
      widen_all(static_cast<const Sample*>(from), count, static_cast<detail::ValueOf<Sample>*>(to));
  });
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(read);
HWY_EXPORT(widen_samples);

const void* simd_read(const detail::Elements& from, std::int64_t first, std::int64_t count, void* block) {
  return HWY_DYNAMIC_DISPATCH(read)(from, first, count, block);
}

void simd_widen_samples(DType dtype, const void* from, std::size_t count, void* to) {
  HWY_DYNAMIC_DISPATCH(widen_samples)(dtype, from, count, to);
}

}  // namespace ogive::cpu
#endif
