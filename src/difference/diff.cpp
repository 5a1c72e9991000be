// The entry point of diff. The input is up to three segments (prepend, a, append), which are never
// concatenated. A first or second difference subtracts shifted views of each segment, and slices across each
// seam between segments. Higher orders work tile by tile, two orders at a time, alternating between two
// blocks of scratch.

#include "ogive/diff.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "difference/diff_mask.hpp"
#include "difference/job.hpp"
#include "ogive/checks.hpp"
#include "ogive/dispatch.hpp"
#include "system/intrinsics.hpp"

namespace ogive {
namespace {

using detail::describe;
using detail::refuse;

/// Arrays that follow one another along the axis.
using Segments = std::vector<ArrayView>;

constexpr std::int64_t max_order = detail::SubtractJob::max_order;
/// A CPU's tile is this many times smaller than Tuning::block_bytes, so that it stays in the cache.
constexpr std::int64_t cpu_block_divisor = 8;
/// Tiles overlap by n along the axis, so an axis of at most overlap_ratio * n elements is split last.
constexpr std::int64_t overlap_ratio = 32;

/// Maps each dtype to the one that is subtracted. A complex number is a pair of reals.
const DispatchTable<DType>& subtracted_types() {
  using enum DType;
  static const DispatchTable<DType> table{
      {{boolean}, boolean},      {{int8, uint8}, uint8},          {{int16, uint16}, uint16},
      {{int32, uint32}, uint32}, {{int64, uint64}, uint64},       {{float16}, float16},
      {{bfloat16}, bfloat16},    {{float32, complex64}, float32}, {{float64, complex128}, float64},
      {{time64}, time64}};
  return table;
}

ArrayView slice(const ArrayView& array, int dimension, std::int64_t first, std::int64_t count) {
  Shape shape = array.shape();
  shape[dimension] = count;
  return array.restrided(std::move(shape), array.strides(), first * array.strides()[dimension]);
}

int axis_of(const ArrayView& a, const DiffOptions& options) {
  if (a.ndim() == 0) refuse("a", "an array that is at least one dimensional", "shape ()");
  if (options.axis < -a.ndim() || options.axis >= a.ndim()) {
    refuse("axis", {-a.ndim(), " to ", a.ndim() - 1, " for shape ", describe(a.shape())}, options.axis);
  }
  return options.axis < 0 ? options.axis + a.ndim() : options.axis;
}

/// Checks prepend or append against `a`, and broadcasts it if it is 0-D.
ArrayView checked_segment(const char* label, const ArrayView& segment, const ArrayView& a, int axis) {
  Shape shape = a.shape();
  shape[axis] = segment.ndim() == a.ndim() ? segment.shape()[axis] : 1;
  if (segment.ndim() == 0) return segment.restrided(shape, Shape(shape.size(), 0));
  if (segment.shape() != shape) {
    refuse(label, {"a scalar, or the shape of a, ", describe(a.shape()), ", except along axis ", axis},
           describe(segment.shape()), "", ';');
  }
  return segment;
}

Segments segments_of(const ArrayView& a, int axis, const DiffOptions& options) {
  Segments segments{a};
  if (options.prepend)
    segments.insert(segments.begin(), checked_segment("prepend", *options.prepend, a, axis));
  if (options.append) segments.push_back(checked_segment("append", *options.append, a, axis));
  std::erase_if(segments, [&](const ArrayView& segment) { return segment.shape()[axis] == 0; });
  return segments;
}

/// The dimensions from the outermost in memory to the innermost.
std::vector<int> memory_order(const ArrayView& array) {
  std::vector<int> order(array.ndim());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, [&](int i) { return std::abs(array.strides()[i]); });
  return order;
}

/// Permutes the dimensions into `order`, and adds a last one for the reals of an element (2 if complex).
ArrayView permuted_reals(const ArrayView& array, const std::vector<int>& order) {
  const DType real = subtracted_types().at(array.dtype(), "a");
  Shape shape;
  Shape strides;
  for (const int i : order) {
    shape.push_back(array.shape()[i]);
    strides.push_back(array.strides()[i]);
  }
  shape.push_back(size_of(array.dtype()) / size_of(real));
  strides.push_back(size_of(real));
  return array.retyped(real).restrided(std::move(shape), std::move(strides));
}

/// Submits the subtractions of one call, each waiting for the one before.
class Differences {
 public:
  Differences(const Queue& queue, int axis, BinaryOp op, const DiffOptions& options)
      : queue_(queue), axis_(axis), n_(options.n), op_(op), last_(options.after) {}

  Event run(const Segments& segments, const ArrayView& out) {
    if (n_ <= max_order) {
      subtract(segments, n_, 0, out);
    } else {
      const auto bytes = static_cast<std::int64_t>(detail::block_bytes(queue_));
      const std::int64_t block =
          bytes / size_of(out.dtype()) / (queue_.device() == Device{} ? cpu_block_divisor : 1);
      // A tile has room for at least n results, or most of its work would repeat that of its neighbours.
      tile_size_ = std::min(std::max(block, n_ + std::min(n_, length(out))), scratch_size(out));
      for (std::int64_t i = 0; i < std::min<std::int64_t>((n_ - 1) / max_order, 2); ++i) {
        blocks_.push_back(queue_.allocate(out.dtype(), {tile_size_}));
      }
      in_tiles(segments, 0, out);
    }
    return last_.front();
  }

 private:
  std::int64_t length(const ArrayView& array) const { return array.shape()[axis_]; }
  std::int64_t scratch_size(const ArrayView& out) const {
    return out.size() / length(out) * (length(out) + n_ - 1);
  }

  /// Fills `out` with the differences of one `order`, starting at index `first` along the axis. Each step
  /// covers results whose terms each stay within a segment.
  void subtract(const Segments& segments, std::int64_t order, std::int64_t first, const ArrayView& out) {
    std::vector<std::pair<Segments, ArrayView>> steps;  // built first, so bad_alloc cannot follow a write
    for (std::int64_t done = 0, count = 0; done < length(out); done += count) {
      count = length(out) - done;
      for (std::int64_t shift = 0; shift <= order; ++shift) {
        const auto [segment, index] = locate(segments, first + done + shift);
        count = std::min(count, length(*segment) - index);
      }
      Segments terms;
      for (std::int64_t shift = 0; shift <= order; ++shift) {
        const auto [segment, index] = locate(segments, first + done + shift);
        terms.push_back(slice(*segment, axis_, index, count));
      }
      steps.emplace_back(std::move(terms), slice(out, axis_, done, count));
    }
    last_.reserve(1);
    for (const auto& [terms, results] : steps)
      last_ = {detail::backend_of(queue_).subtract({terms, results, op_}, last_)};
  }

  /// The segment that holds an index along the axis, and the index within it.
  std::pair<const ArrayView*, std::int64_t> locate(const Segments& segments, std::int64_t index) const {
    const ArrayView* segment = segments.data();
    for (; index >= length(*segment); ++segment) index -= length(*segment);
    return {segment, index};
  }

  /// The outermost dimension that can be halved without repeating much work, or else the axis.
  int dimension_to_cut(const ArrayView& out) const {
    for (int i = 0; i < out.ndim(); ++i) {
      if (out.shape()[i] > (i == axis_ ? overlap_ratio * n_ : 1)) return i;
    }
    return axis_;
  }

  void in_tiles(const Segments& segments, std::int64_t first, const ArrayView& out) {
    if (scratch_size(out) <= tile_size_) return one_tile(segments, first, out);
    const int cut = dimension_to_cut(out);
    const std::int64_t half = out.shape()[cut] / 2;
    for (const auto& [from, count] : {std::pair{std::int64_t{0}, half}, {half, out.shape()[cut] - half}}) {
      Segments halves = segments;
      if (cut != axis_) {
        for (ArrayView& segment : halves) segment = slice(segment, cut, from, count);
      }
      in_tiles(halves, cut == axis_ ? first + from : first, slice(out, cut, from, count));
    }
  }

  void one_tile(Segments segments, std::int64_t first, const ArrayView& out) {
    Shape shape = out.shape();
    std::int64_t left = n_;
    for (std::size_t turn = 0; left > max_order; ++turn) {
      left -= max_order;
      shape[axis_] = length(out) + left;
      const ArrayView block = blocks_[turn % 2].restrided(shape, {});
      subtract(segments, max_order, std::exchange(first, 0), block);
      segments = {block};
    }
    subtract(segments, left, 0, out);
  }

  const Queue& queue_;
  int axis_;
  std::int64_t n_;
  BinaryOp op_;
  Events last_;
  std::int64_t tile_size_ = 0;
  std::vector<ArrayView> blocks_;
};

Event differences(const Queue& queue, const ArrayView& a, const ArrayView& out, BinaryOp op,
                  const DiffOptions& options) {
  const detail::IeeeMode ieee;
  const check::Arguments inputs{{"a", a}, {"prepend", options.prepend}, {"append", options.append}};
  check::same_dtype(inputs);
  check::same_dtype({{"a", a}, {"out", out}});
  if (const Shape shape = diff_shape(a, options); out.shape() != shape) {
    refuse("out", {"shape ", describe(shape)}, describe(out.shape()));
  }
  check::writable({"out", out});
  check::on_device_or_host(queue, inputs);
  check::on_device_or_host(queue, {"out", out});
  check::no_overlap(inputs, {"out", out});
  if (out.size() == 0) return detail::join_events(queue, options.after, {});
  if (options.n == 0) return queue.copy(a, out, options.after);

  const int axis = axis_of(a, options);
  const std::vector<int> order = memory_order(out);
  Segments segments = segments_of(a, axis, options);
  for (ArrayView& segment : segments) segment = permuted_reals(segment, order);
  const auto moved_axis = static_cast<int>(std::ranges::find(order, axis) - order.begin());
  return Differences(queue, moved_axis, op, options).run(segments, permuted_reals(out, order));
}

}  // namespace

std::vector<DType> diff_dtypes() {
  return subtracted_types().supported();
}

Shape diff_shape(const ArrayView& a, const DiffOptions& options) {
  if (options.n < 0) refuse("n", "a non-negative order", options.n);
  const int axis = axis_of(a, options);
  Shape shape = a.shape();
  if (options.n == 0) return shape;
  std::int64_t length = 0;
  for (const ArrayView& segment : segments_of(a, axis, options)) {
    if (detail::add_overflows(length, segment.shape()[axis], length)) {
      refuse("a", "fewer than 2^63 elements along the axis", "more with prepend and append");
    }
  }
  shape[axis] = std::max<std::int64_t>(length - options.n, 0);
  return shape;
}

Event diff(const Queue& queue, const ArrayView& a, const ArrayView& out, const DiffOptions& options) {
  const BinaryOp op = a.dtype() == DType::boolean ? BinaryOp::bitwise_xor : BinaryOp::subtract;
  return differences(queue, a, out, op, options);
}

void diff(const ArrayView& a, const ArrayView& out, const DiffOptions& options) {
  diff(cpu_queue(), a, out, options);
}

Event detail::diff_mask(const Queue& queue, const ArrayView& a, const ArrayView& out,
                        const DiffOptions& options) {
  check::dtype({"a", a}, DType::boolean);
  return differences(queue, a, out, BinaryOp::maximum, options);
}

}  // namespace ogive
