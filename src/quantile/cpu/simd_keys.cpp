// Keys on SIMD vectors, and quickselect among a few thousand of them. Its partition has no branch: it
// compresses the lesser keys into one buffer and the greater into another, and drops those equal to the
// pivot.

#include "quantile/cpu/simd_keys.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/storage.hpp"
#include "histogram/cpu/cells.hpp"
#include "histogram/cpu/simd_histogram.hpp"
#include "system/intrinsics.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quantile/cpu/simd_keys.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// The prefetch distance. The hardware's own prefetcher starts anew at each page.
constexpr std::size_t prefetch_bytes = 4096;
/// Up to so many keys are sorted, by counting for each how many are less.
constexpr std::size_t max_sorted = 16;

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_SSSE3
/// For each mask of eight lanes, the numbers of those that are set.
alignas(cache_line_bytes) constexpr auto set_lanes = [] {
  std::array<std::array<std::int32_t, 8>, 256> table{};
  for (std::size_t bits = 0; bits < table.size(); ++bits) {
    for (std::int32_t lane = 0, count = 0; lane < 8; ++lane) {
      if ((bits >> lane & 1U) != 0) table[bits][count++] = lane;
    }
  }
  return table;
}();

/// Moves the lanes that are set to the front. These targets have no such instruction, and GCC copies the
/// table of Highway 1.0's Compress to the stack for every vector.
template <class D>
hn::Vec<D> compress(D d, hn::Vec<D> v, hn::Mask<D> is_set) {
  const hn::Repartition<std::uint32_t, D> words;
  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(words, hn::MaskFromVec(hn::BitCast(words, hn::VecFromMask(d, is_set))), bits.data());
  const auto order = hn::SetTableIndices(words, set_lanes[bits[0]].data());
  return hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(words, v), order));
}
#else
template <class D>
hn::Vec<D> compress(D, hn::Vec<D> v, hn::Mask<D> is_set) {
  return hn::Compress(v, is_set);
}
#endif

/// The compiler vectorises this loop and the next for each target.
void read_keys(const detail::FlatArray& values, std::int64_t first, std::size_t count, void* to) {
  detail::with_bits(values.elements.width, [&]<class Bits>(Bits) HWY_ATTR {
    using Key = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::uint32_t>;
    Block<Bits> gathered;
    const auto* HWY_RESTRICT bytes =
        reinterpret_cast<const std::byte*>(read_samples(values.elements, first, count, gathered.data()));
    auto* HWY_RESTRICT keys = static_cast<Key*>(to);
    const auto code = detail::KeyCode<Bits>::of(values.dtype());
    for (std::size_t at = 0; at < count * sizeof(Bits); at += cache_line_bytes)
      detail::prefetch(bytes + at + prefetch_bytes);
    for (std::size_t i = 0; i < count; ++i)
      keys[i] = code.key(detail::load<Bits>(bytes + i * sizeof(Bits), false));
  });
}

template <class Key>
void find_slots_of(const detail::KeyScale<Key> scale, const Key* HWY_RESTRICT keys, std::size_t count,
                   const std::uint32_t* HWY_RESTRICT cells, std::uint32_t* HWY_RESTRICT counters) {
  for (std::size_t i = 0; i < count; ++i) counters[i] = cells[i] * scale.slots + scale.slot(keys[i]);
}

void find_slots(const detail::KeyScale<std::uint64_t>& scale, bool wide, const void* keys, std::size_t count,
                const std::uint32_t* cells, std::uint32_t* counters) {
  if (wide) return find_slots_of(scale, static_cast<const std::uint64_t*>(keys), count, cells, counters);
  find_slots_of(scale.as<std::uint32_t>(), static_cast<const std::uint32_t*>(keys), count, cells, counters);
}

std::size_t find_wanted(const std::uint32_t* wanted, std::uint32_t first, std::uint32_t last,
                        const std::uint32_t* counters, std::size_t count, std::uint32_t* hits) {
  const hn::ScalableTag<std::uint32_t> d;
  const hn::RebindToSigned<decltype(d)> indices;
  const auto lanes = hn::Iota(d, 0);
  std::size_t found = 0;
  std::uint32_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto bits = hn::Add(hn::Set(d, first), hn::Min(hn::LoadU(d, counters + i), hn::Set(d, last)));
    const auto words = hn::GatherIndex(d, wanted, hn::BitCast(indices, hn::ShiftRight<5>(bits)));
    const auto is_set = hn::TestBit(words, hn::Shl(hn::Set(d, 1U), hn::And(bits, hn::Set(d, 31U))));
    hn::StoreU(compress(d, hn::Add(lanes, hn::Set(d, i)), is_set), d, hits + found);
    found += hn::CountTrue(d, is_set);
  }
  for (; i < count; ++i) {
    const std::uint32_t bit = first + std::min(counters[i], last);
    hits[found] = i;
    found += wanted[bit / 32] >> bit % 32 & 1U;
  }
  return found;
}

/// Adding an offset puts a bracket's first key at the least signed number, so one comparison tests both ends.
template <class Key>
std::size_t find_bracketed_of(std::span<const detail::Bracket> brackets, const Key* keys, std::size_t count,
                              std::uint32_t* hits) {
  using Signed = std::make_signed_t<Key>;
  std::array<Signed, max_compared_brackets> offsets{};
  std::array<Signed, max_compared_brackets> limits{};
  for (std::size_t k = 0; k < brackets.size(); ++k) {
    constexpr Key sign = detail::KeyCode<Key>::sign;
    offsets[k] = static_cast<Signed>(sign - brackets[k].first);
    limits[k] = static_cast<Signed>(sign + brackets[k].last - brackets[k].first);
  }
  const hn::CappedTag<Signed, 16> d;
  const std::size_t lanes = hn::Lanes(d);
  std::size_t found = 0;
  std::size_t i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    const auto front = hn::LoadU(d, reinterpret_cast<const Signed*>(keys + i));
    const auto back = hn::LoadU(d, reinterpret_cast<const Signed*>(keys + i + lanes));
    auto front_outside = hn::Eq(front, front);
    auto back_outside = front_outside;
    for (std::size_t k = 0; k < brackets.size(); ++k) {
      const auto offset = hn::Set(d, offsets[k]);
      const auto limit = hn::Set(d, limits[k]);
      front_outside = hn::And(front_outside, hn::Gt(hn::Add(front, offset), limit));
      back_outside = hn::And(back_outside, hn::Gt(hn::Add(back, offset), limit));
    }
    if (hn::AllTrue(d, hn::And(front_outside, back_outside))) continue;
    const auto bits_of = [&](auto mask) HWY_ATTR {
      std::array<std::uint8_t, 8> bytes{};
      hn::StoreMaskBits(d, hn::Not(mask), bytes.data());
      return bytes[0] | std::uint32_t{bytes[1]} << 8U;
    };
    for (std::uint32_t bits = bits_of(front_outside) | bits_of(back_outside) << lanes; bits != 0;
         bits &= bits - 1)
      hits[found++] = static_cast<std::uint32_t>(i + std::countr_zero(bits));
  }
  for (; i < count; ++i) hits[found++] = static_cast<std::uint32_t>(i);
  return found;
}

std::size_t find_bracketed(std::span<const detail::Bracket> brackets, bool wide, const void* keys,
                           std::size_t count, std::uint32_t* hits) {
  return wide ? find_bracketed_of(brackets, static_cast<const std::uint64_t*>(keys), count, hits)
              : find_bracketed_of(brackets, static_cast<const std::uint32_t*>(keys), count, hits);
}

template <class Key>
std::array<Key, max_sorted> sorted(const Key* keys, std::size_t count) {
  const hn::CappedTag<Key, max_sorted> d;
  HWY_ALIGN std::array<Key, max_sorted> padded;
  padded.fill(~Key{0});
  std::copy_n(keys, count, padded.begin());
  std::array<Key, max_sorted> result{};
  for (const Key key : padded) {
    std::size_t less = 0;
    for (std::size_t i = 0; i < max_sorted; i += hn::Lanes(d))
      less += hn::CountTrue(d, hn::Lt(hn::Load(d, &padded[i]), hn::Set(d, key)));
    result[less] = key;
  }
  for (std::size_t i = 1; i < max_sorted; ++i)
    result[i] = std::max(result[i], result[i - 1]);  // after equal keys
  return result;
}

/// Moves the keys below the pivot to `spare`, and those above it to the front. Returns how many each are.
template <class Key>
std::pair<std::size_t, std::size_t> partition(Key* keys, Key* spare, std::size_t count, Key pivot) {
  const hn::ScalableTag<Key> d;
  std::size_t less = 0;
  std::size_t greater = 0;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto v = hn::LoadU(d, keys + i);
    const auto below = hn::Lt(v, hn::Set(d, pivot));
    const auto above = hn::Gt(v, hn::Set(d, pivot));
    // Compressing straight to memory is very slow on Zen 4.
    hn::StoreU(compress(d, v, below), d, spare + less);
    hn::StoreU(compress(d, v, above), d, keys + greater);
    less += hn::CountTrue(d, below);
    greater += hn::CountTrue(d, above);
  }
  for (; i < count; ++i) {
    const Key key = keys[i];
    spare[less] = keys[greater] = key;
    less += key < pivot ? 1 : 0;
    greater += key > pivot ? 1 : 0;
  }
  return {less, greater};
}

template <class Key>
Key median_of(Key a, Key b, Key c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

/// The keys have ranks from `base` on. After an uneven partition, the next pivot is the middle of the keys'
/// range. That can happen only once for each bit of a key, so the time is linear for any order.
template <class Key>
void select_among(Key* keys, Key* spare, std::size_t count, std::size_t base,
                  std::span<const std::uint32_t> ranks, std::uint64_t* found, bool bisects) {
  if (ranks.empty()) return;
  if (count <= max_sorted) {
    const std::array<Key, max_sorted> in_order = sorted(keys, count);
    for (const std::uint32_t rank : ranks) *found++ = in_order[rank - base];
    return;
  }
  const std::size_t step = count / 9;
  const auto third = [&](std::size_t i) {
    return median_of(keys[i * step], keys[(i + 3) * step], keys[(i + 6) * step]);
  };
  Key pivot = median_of(third(0), third(1), third(2));
  if (bisects) {
    const auto [least, greatest] = std::minmax_element(keys, keys + count);
    pivot = *least + (*greatest - *least) / 2;
  }
  const auto [less, greater] = partition(keys, spare, count, pivot);
  const auto ranks_below = [&](std::size_t rank) {
    return static_cast<std::size_t>(std::ranges::lower_bound(ranks, base + rank) - ranks.begin());
  };
  const std::size_t first_equal = ranks_below(less);
  const std::size_t first_greater = ranks_below(count - greater);
  std::fill(found + first_equal, found + first_greater, pivot);
  const auto is_uneven = [&](std::size_t side) { return !bisects && side > count - count / 8; };
  select_among(spare, keys + greater, less, base, ranks.first(first_equal), found, is_uneven(less));
  select_among(keys, spare, greater, base + count - greater, ranks.subspan(first_greater),
               found + first_greater, is_uneven(greater));
}

void select_ranks(bool wide, void* keys, void* spare, std::size_t count, std::span<const std::uint32_t> ranks,
                  std::uint64_t* found) {
  if (wide)
    return select_among(static_cast<std::uint64_t*>(keys), static_cast<std::uint64_t*>(spare), count, 0,
                        ranks, found, false);
  select_among(static_cast<std::uint32_t*>(keys), static_cast<std::uint32_t*>(spare), count, 0, ranks, found,
               false);
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(read_keys);
HWY_EXPORT(find_slots);
HWY_EXPORT(find_wanted);
HWY_EXPORT(find_bracketed);
HWY_EXPORT(select_ranks);

void simd_read_keys(const detail::FlatArray& values, std::int64_t first, std::size_t count, void* keys) {
  HWY_DYNAMIC_DISPATCH(read_keys)(values, first, count, keys);
}

void simd_find_slots(const detail::KeyScale<std::uint64_t>& scale, bool wide, const void* keys,
                     std::size_t count, const std::uint32_t* cells, std::uint32_t* counters) {
  HWY_DYNAMIC_DISPATCH(find_slots)(scale, wide, keys, count, cells, counters);
}

std::size_t simd_find_wanted(const std::uint32_t* wanted, std::uint32_t first, std::uint32_t last,
                             const std::uint32_t* counters, std::size_t count, std::uint32_t* hits) {
  return HWY_DYNAMIC_DISPATCH(find_wanted)(wanted, first, last, counters, count, hits);
}

std::size_t simd_find_bracketed(std::span<const detail::Bracket> brackets, bool wide, const void* keys,
                                std::size_t count, std::uint32_t* hits) {
  return HWY_DYNAMIC_DISPATCH(find_bracketed)(brackets, wide, keys, count, hits);
}

void simd_select_ranks(bool wide, void* keys, void* spare, std::size_t count,
                       std::span<const std::uint32_t> ranks, std::uint64_t* found) {
  HWY_DYNAMIC_DISPATCH(select_ranks)(wide, keys, spare, count, ranks, found);
}

}  // namespace ogive::cpu
#endif
