// Subtracts arrays of any layout on the CPU. A run is the elements along an array's innermost dimension. Long
// contiguous runs go straight to the SIMD kernel; short or strided ones are first packed into blocks in the
// L1 cache. Limited by memory bandwidth, or by the packing if runs are only a few bytes long.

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
/// From this length on, calling the kernel for each run costs less than packing the runs.
constexpr std::int64_t long_run_bytes = 512;

/// Copies rows of `bytes` < 2 * Size, each as two overlapping fixed-size copies that the compiler inlines.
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

/// An input or the output of the subtraction.
class Operand {
 public:
  explicit Operand(const ArrayView& array)
      : elements_(detail::in_c_order(array)),
        plain_(elements_.strides[0] == elements_.width && elements_.aligned && !elements_.swapped) {}

  std::int64_t run() const { return elements_.extents[0]; }
  /// Whether each run is contiguous, aligned and in native byte order.
  bool plain() const { return plain_; }

  /// The address of these elements if they lie within one such run, or else null.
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
  /// Copies rows to or from `block`. A row is a run if plain(), or else one element. Returns false, having
  /// copied nothing, unless the range is whole short rows in native byte order.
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
  const bool second = job.terms.size() > 2;
  const Operand earlier(job.terms[0]);
  const Operand later(job.terms[1]);
  const Operand last(job.terms.back());
  const Operand out(job.out);
  const std::int64_t width = size_of(job.out.dtype());
  // The arrays have one shape, so the shortest run's length divides the others'.
  const std::int64_t run = std::min({earlier.run(), later.run(), last.run(), out.run()});
  const bool long_runs = run * width >= long_run_bytes;
  const bool direct = !second && long_runs && later.plain() && earlier.plain() && out.plain();
  const std::int64_t unit = long_runs ? 1 : run;
  const std::int64_t most = direct ? run : block_bytes / width / unit * unit;

  const int workers = resources.workers_for(job.out.size() * width);
  const Pieces pieces(job.out.size() / unit, workers);
  parallel_for(pieces.count, workers, [&](std::int64_t piece, int) {
    alignas(64) std::array<std::array<std::byte, block_bytes>, 4> blocks;
    const auto combine = [&](const std::byte* a, const std::byte* b, std::byte* to, std::int64_t count) {
      simd_combine(job.out.dtype(), job.op, a, b, to, count);
      return to;
    };
    const std::int64_t end = pieces.end(piece) * unit;
    for (std::int64_t first = pieces.begin(piece) * unit; first < end;) {
      const std::int64_t count = std::min({most, end - first, long_runs ? run - first % run : most});
      std::byte* results = out.in_place(first, count);
      const std::byte* subtrahends = earlier.read(first, count, blocks[0].data());
      const std::byte* minuends = later.read(first, count, blocks[1].data());
      if (second) {
        subtrahends = combine(minuends, subtrahends, blocks[2].data(), count);
        minuends = combine(last.read(first, count, blocks[0].data()), minuends, blocks[3].data(), count);
      }
      std::byte* spare = blocks[second ? 0 : 2].data();
      combine(minuends, subtrahends, results != nullptr ? results : spare, count);
      if (results == nullptr) out.write(first, count, spare);
      first += count;
    }
  });
}

}  // namespace ogive::cpu
