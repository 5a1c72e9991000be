#include <array>
#include <numeric>
#include <vector>

#include "cpu/operations.hpp"
#include "cpu/simd.hpp"
#include "layout.hpp"
#include "storage.hpp"

namespace ogive::cpu {

detail::KeyRange key_range(const ArrayView& samples, const Resources& resources) {
  const detail::Elements elements = detail::in_any_order(samples);
  const int workers = resources.workers_for(elements.size * elements.width);
  const Pieces pieces(elements.size, workers);
  std::vector<detail::KeyRange> ranges(pieces.count);
  detail::with_bits(elements.width, [&]<class Bits>(Bits) {
    parallel_for(pieces.count, workers, [&](std::int64_t piece, int) {
      std::array<Bits, 16384 / sizeof(Bits)> gathered;
      detail::KeyRange range;
      for_each_block(pieces.begin(piece), pieces.end(piece), gathered.size(),
                     [&](std::int64_t first, std::int64_t count) {
                       range =
                           range + simd_key_range(samples.dtype(),
                                                  detail::read_block(elements, first, count, gathered.data()),
                                                  count);
                     });
      ranges[piece] = range;
    });
  });
  return std::reduce(ranges.begin(), ranges.end());
}

}  // namespace ogive::cpu
