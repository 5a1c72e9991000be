// Adjacent difference on the CPU. Pair p is elements p and p + 1; its result goes to p + 1 (Side::left) or p
// (Side::right). Contiguous arrays go straight to the SIMD kernel, unless the call is in place. Otherwise
// data passes through blocks in the L1 cache, and the ends of each thread's range are saved before any write.

#include <array>
#include <cstring>
#include <vector>

#include "core/layout.hpp"
#include "difference/cpu/operations.hpp"
#include "difference/cpu/simd_combine.hpp"

namespace ogive::cpu {
namespace {

using detail::Elements;

constexpr std::int64_t block_bytes = 4096;
/// An output this large would not stay in a Zen 3's L3 cache, so it is written with non-temporal stores.
constexpr std::int64_t streamed_bytes = std::int64_t{32} << 20U;

class Differences {
 public:
  explicit Differences(const detail::DifferenceJob& job)
      : job_(job),
        x_(detail::in_c_order(job.x)),
        out_(detail::in_c_order(job.out)),
        left_(job.side == Side::left) {}

  void run(int workers) const {
    const Pieces pieces(x_.size - 1, workers);
    std::vector<std::uint64_t> ends(pieces.count + 1);
    for (std::int64_t piece = 0; piece <= pieces.count; ++piece) {
      detail::gather(x_, std::min(pieces.begin(piece), pieces.size), 1, &ends[piece]);
    }
    parallel_for(pieces.count, workers, [&](std::int64_t piece, int) {
      const std::int64_t begin = pieces.begin(piece);
      if (x_.dense() && out_.dense() && !job_.in_place) {
        combine(x_.at(begin), result_of(begin), pieces.end(piece) - begin,
                x_.size * x_.width >= streamed_bytes);
      } else {
        through_blocks(begin, pieces.end(piece), ends[piece], ends[piece + 1]);
      }
    });
    detail::scatter(left_ ? &ends.front() : &ends.back(), out_, left_ ? 0 : x_.size - 1, 1);
  }

 private:
  std::byte* result_of(std::int64_t pair) const { return out_.at(pair + (left_ ? 1 : 0)); }

  void combine(const std::byte* elements, std::byte* results, std::int64_t pairs,
               bool streamed = false) const {
    const std::byte* seconds = elements + x_.width;
    const auto kernel = streamed ? simd_combine_streaming : simd_combine;
    kernel(job_.x.dtype(), job_.op, left_ ? seconds : elements, left_ ? elements : seconds, results, pairs);
  }

  void through_blocks(std::int64_t begin, std::int64_t end, std::uint64_t first_element,
                      std::uint64_t last_element) const {
    alignas(64) std::array<std::byte, block_bytes + 64> elements;
    alignas(64) std::array<std::byte, block_bytes> results;
    const std::int64_t width = x_.width;
    std::memcpy(elements.data(), &first_element, width);
    for_each_block(begin, end, block_bytes / width, [&](std::int64_t first, std::int64_t pairs) {
      const bool last = first + pairs == end;
      detail::gather(x_, first + 1, last ? pairs - 1 : pairs, &elements[width]);
      if (last) std::memcpy(&elements[pairs * width], &last_element, width);
      combine(elements.data(), out_.dense() ? result_of(first) : results.data(), pairs);
      if (!out_.dense()) detail::scatter(results.data(), out_, first + (left_ ? 1 : 0), pairs);
      std::memcpy(elements.data(), &elements[pairs * width], width);
    });
  }

  const detail::DifferenceJob& job_;
  Elements x_;
  Elements out_;
  bool left_;
};

}  // namespace

void adjacent_difference(const detail::DifferenceJob& job, const Resources& resources) {
  if (job.x.size() > 0) Differences(job).run(resources.workers_for(job.x.size() * size_of(job.x.dtype())));
}

}  // namespace ogive::cpu
