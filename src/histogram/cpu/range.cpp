#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "core/storage.hpp"
#include "histogram/cpu/cells.hpp"
#include "histogram/cpu/simd_histogram.hpp"

namespace ogive::cpu {
namespace {

/// Copies the samples that the masks keep to `kept`, which may be `samples`, and returns their number.
template <class Bits>
std::int64_t select(const detail::RangeJob& job, std::int64_t first, std::int64_t count, const Bits* samples,
                    Bits* kept) {
  std::int64_t size = 0;
  for_each_block(0, count, block_samples, [&](std::int64_t done, std::int64_t length) {
    Block<std::uint32_t> left_out{};
    apply_masks(job.masks, first + done, length, 1, left_out.data());
    for (std::int64_t i = 0; i < length; ++i) {
      kept[size] = detail::load<Bits>(reinterpret_cast<const std::byte*>(samples + done + i), false);
      size += 1 - left_out[i];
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
      std::array<Bits, 16384 / sizeof(Bits)> gathered;
      detail::KeyRange range = ranges[worker];
      for_each_block(begin, end, gathered.size(), [&](std::int64_t first, std::int64_t count) {
        const Bits* block = detail::read_block(elements, first, count, gathered.data());
        if (!job.masks.empty())
          count = select(job, first, count, std::exchange(block, gathered.data()), gathered.data());
        range = range + simd_key_range(job.samples.dtype(), block, count);
      });
      ranges[worker] = range;
    });
  });
  return std::reduce(ranges.begin(), ranges.end());
}

}  // namespace ogive::cpu
