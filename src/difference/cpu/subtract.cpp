// Subtracts arrays of any layout with the SIMD kernel. Long contiguous runs go straight through it. Short
// ones are first packed into blocks in the L1 cache, by moves of a fixed size, as are strided elements.
// Limited by memory, or for runs of a few bytes by the packing.

#include <algorithm>
#include <array>
#include <cstring>

#include "core/layout.hpp"
#include "difference/cpu/operations.hpp"
#include "difference/cpu/simd_combine.hpp"

namespace ogive::cpu {
namespace {

using detail::Elements;

constexpr std::int64_t block_bytes = 4096;
/// From this length on, a call of the kernel for each run costs less than packing it.
constexpr std::int64_t long_run_bytes = 512;

/// Copies rows of `bytes`, which is below 2 * Size, as two moves of Size that overlap.
template <std::int64_t Size = long_run_bytes / 2>
void copy_rows(std::byte* to, std::int64_t to_pitch, const std::byte* from, std::int64_t from_pitch,
               std::int64_t rows, std::int64_t bytes) {
  if constexpr (Size > 1) {
    if (bytes < Size) return copy_rows<Size / 2>(to, to_pitch, from, from_pitch, rows, bytes);
  }
#pragma GCC unroll 4
  for (std::int64_t row = 0; row < rows; ++row) {
    std::memcpy(to + row * to_pitch, from + row * from_pitch, Size);
    if (bytes > Size)
      std::memcpy(to + row * to_pitch + bytes - Size, from + row * from_pitch + bytes - Size, Size);
  }
}

/// One of the three arrays.
class Operand {
 public:
  explicit Operand(const ArrayView& array)
      : elements_(detail::in_order(array)),
        plain_(elements_.strides[0] == elements_.width && elements_.aligned && !elements_.swapped) {}

  /// The elements along its innermost dimension.
  std::int64_t run() const { return elements_.extents[0]; }
  /// Whether each run is a plain array.
  bool plain() const { return plain_; }

  /// The address of these elements if they are a plain array, or else null.
  std::byte* in_place(std::int64_t first, std::int64_t count) const {
    return plain_ && first % run() + count <= run() ? elements_.at(first) : nullptr;
  }

  const std::byte* read(std::int64_t first, std::int64_t count, std::byte* block) const {
    if (const std::byte* there = in_place(first, count)) return there;
    if (!move_rows(first, count, block, true)) detail::gather(elements_, first, count, block);
    return block;
  }

  void write(std::int64_t first, std::int64_t count, std::byte* block) const {
    if (!move_rows(first, count, block, false)) detail::scatter(block, elements_, first, count);
  }

 private:
  /// A row is a plain run, or else one element. Does nothing, and says so, unless these are whole short rows
  /// in native byte order.
  bool move_rows(std::int64_t first, std::int64_t count, std::byte* block, bool to_block) const {
    const std::int64_t length = plain_ ? run() : 1;
    const std::int64_t bytes = length * elements_.width;
    if (elements_.swapped || bytes >= long_run_bytes || first % length != 0 || count % length != 0)
      return false;
    const std::int64_t extent = elements_.extents[plain_ ? 1 : 0];
    const std::int64_t pitch = elements_.strides[plain_ ? 1 : 0];
    const std::int64_t end = (first + count) / length;
    for (std::int64_t row = first / length; row < end;) {
      const std::int64_t rows = std::min(end - row, extent - row % extent);
      std::byte* there = elements_.at(row * length);
      if (to_block) {
        copy_rows(block, bytes, there, pitch, rows, bytes);
      } else {
        copy_rows(there, pitch, block, bytes, rows, bytes);
      }
      block += rows * bytes;
      row += rows;
    }
    return true;
  }

  Elements elements_;
  bool plain_;
};

}  // namespace

void subtract(const detail::SubtractJob& job, const Resources& resources) {
  const Operand later(job.later);
  const Operand earlier(job.earlier);
  const Operand out(job.out);
  const std::int64_t width = size_of(job.out.dtype());
  // The shape is the same, so the shortest run divides the others.
  const std::int64_t run = std::min({later.run(), earlier.run(), out.run()});
  const bool long_runs = run * width >= long_run_bytes;
  const bool direct = long_runs && later.plain() && earlier.plain() && out.plain();
  const std::int64_t unit = long_runs ? 1 : run;
  const std::int64_t most = direct ? run : block_bytes / width / unit * unit;

  const int workers = resources.workers_for(job.out.size() * width);
  const Pieces pieces(job.out.size() / unit, workers);
  parallel_for(pieces.count, workers, [&](std::int64_t piece, int) {
    alignas(64) std::array<std::array<std::byte, block_bytes>, 3> blocks;
    const std::int64_t end = pieces.end(piece) * unit;
    for (std::int64_t first = pieces.begin(piece) * unit; first < end;) {
      const std::int64_t count = std::min({most, end - first, long_runs ? run - first % run : most});
      std::byte* results = out.in_place(first, count);
      simd_combine(job.out.dtype(), job.op, later.read(first, count, blocks[0].data()),
                   earlier.read(first, count, blocks[1].data()),
                   results != nullptr ? results : blocks[2].data(), count);
      if (results == nullptr) out.write(first, count, blocks[2].data());
      first += count;
    }
  });
}

}  // namespace ogive::cpu
