// Decides whether two strided arrays share a byte, in time logarithmic in their strides.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "core/layout.hpp"
#include "ogive/checks.hpp"
#include "system/int128.hpp"

namespace ogive::check {
namespace {

using Wide = detail::Int128;

/// `count` elements of `width` bytes, `stride` bytes apart, upward from address `start`.
struct Run {
  Wide start;
  Wide stride;
  Wide count;
  Wide width;
};

/// The view as a Run if it has a single stride, or else one element that covers its whole address range.
Run run_of(const detail::Elements& elements) {
  const Wide start = reinterpret_cast<std::uintptr_t>(elements.data);
  if (elements.rank == 1 && elements.strides[0] > elements.width) {
    return {start, elements.strides[0], elements.size, elements.width};
  }
  Wide width = elements.width;
  for (int i = 0; i < elements.rank; ++i) width += Wide{elements.extents[i] - 1} * elements.strides[i];
  return {start, width, 1, width};
}

/// The address of a view's lowest byte, and that just past its highest.
std::pair<Wide, Wide> extent_of(const ArrayView& view) {
  Wide low = reinterpret_cast<std::uintptr_t>(view.data());
  Wide high = low + size_of(view.dtype());
  for (int i = 0; i < view.ndim(); ++i)
    (view.strides()[i] < 0 ? low : high) += (view.shape()[i] - 1) * view.strides()[i];
  return {low, high};
}

Wide floor_div(Wide a, Wide b) {
  return a / b - (a % b < 0 ? 1 : 0);
}

/// The sum of floor((a * i + b) / m) for i in [0, n), by the Euclid-like "floor sum" algorithm.
Wide floor_sum(Wide n, Wide m, Wide a, Wide b) {
  Wide sum = 0;
  while (n > 0) {
    const Wide whole = floor_div(b, m);
    sum += n * (n - 1) / 2 * (a / m) + n * whole;
    a = a % m;
    const Wide top = a * n + b - whole * m;
    n = top / m;
    b = top % m;
    std::swap(a, m);
  }
  return sum;
}

/// Element i of `a` overlaps element j of `b` when gap + i * a.stride - j * b.stride is in (-a.width,
/// b.width). The floor sums count such pairs for the i within the span of `b`. They need not bound j: if such
/// an i overlaps a j past either end of `b`, it also overlaps the element at that end.
bool runs_overlap(const Run& a, const Run& b) {
  const Wide gap = a.start - b.start;
  const Wide span = (b.count - 1) * b.stride + b.width;
  const Wide first = std::max<Wide>(0, floor_div(-gap - a.width, a.stride) + 1);
  const Wide last = std::min(a.count - 1, floor_div(span - 1 - gap, a.stride));
  const Wide start = gap + first * a.stride;
  const Wide count = last - first + 1;
  return floor_sum(count, b.stride, a.stride, start + a.width - 1) >
         floor_sum(count, b.stride, a.stride, start - b.width);
}

}  // namespace

bool may_overlap(const ArrayView& a, const ArrayView& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  if (extent_of(a).second <= extent_of(b).first || extent_of(b).second <= extent_of(a).first) return false;
  return runs_overlap(run_of(detail::in_memory_order(a)), run_of(detail::in_memory_order(b)));
}

}  // namespace ogive::check
