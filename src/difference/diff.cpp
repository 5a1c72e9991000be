// A difference along an axis is one subtraction of two shifted views of each part (prepend, a, append), and
// one more across each seam between parts. Higher orders go through two blocks of scratch, a tile at a time.

#include "ogive/diff.hpp"

#include <algorithm>
#include <array>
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

namespace ogive {
namespace {

using detail::describe;
using detail::refuse;

/// Arrays that follow one another along the axis.
using Parts = std::vector<ArrayView>;

/// The share of a GPU's staging block that stays in a CPU's cache.
constexpr std::int64_t cpu_block_divisor = 8;
/// Tiles overlap by n along the axis, so it is cut first only where it is this many times longer.
constexpr std::int64_t overlap_ratio = 32;

/// The dtype that is subtracted: complex numbers are pairs of reals.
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

ArrayView beside(const char* label, const ArrayView& part, const ArrayView& a, int axis) {
  Shape shape = a.shape();
  shape[axis] = part.ndim() == a.ndim() ? part.shape()[axis] : 1;
  if (part.ndim() == 0) return part.restrided(shape, Shape(shape.size(), 0));
  if (part.shape() != shape) {
    refuse(label, {"a scalar, or the shape of a, ", describe(a.shape()), ", except along axis ", axis},
           describe(part.shape()), "", ';');
  }
  return part;
}

Parts parts_of(const ArrayView& a, int axis, const DiffOptions& options) {
  Parts parts{a};
  if (options.prepend) parts.insert(parts.begin(), beside("prepend", *options.prepend, a, axis));
  if (options.append) parts.push_back(beside("append", *options.append, a, axis));
  std::erase_if(parts, [&](const ArrayView& part) { return part.shape()[axis] == 0; });
  return parts;
}

/// The dimensions from the outermost in memory to the innermost.
std::vector<int> memory_order(const ArrayView& array) {
  std::vector<int> order(array.ndim());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, [&](int i) { return std::abs(array.strides()[i]); });
  return order;
}

/// With its dimensions in `order`, and then one for the reals of an element.
ArrayView arranged(const ArrayView& array, const std::vector<int>& order) {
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

/// The steps of one call, each after the last.
class Differences {
 public:
  Differences(const Queue& queue, int axis, BinaryOp op, const DiffOptions& options)
      : queue_(queue), axis_(axis), n_(options.n), op_(op), last_(options.after) {}

  Event run(const Parts& parts, const ArrayView& out) {
    if (n_ == 1) {
      first_differences(parts, 0, out);
    } else {
      const auto bytes = static_cast<std::int64_t>(detail::block_bytes(queue_));
      const std::int64_t block =
          bytes / size_of(out.dtype()) / (queue_.device() == Device{} ? cpu_block_divisor : 1);
      // However small the block, a tile gives n results, or most of its work would be done twice.
      tile_size_ = std::min(std::max(block, n_ + std::min(n_, length(out))), scratch_size(out));
      for (std::int64_t i = 0; i < std::min<std::int64_t>(n_ - 1, 2); ++i) {
        blocks_.push_back(queue_.allocate(out.dtype(), {tile_size_}));
      }
      in_tiles(parts, 0, out);
    }
    return last_.front();
  }

 private:
  std::int64_t length(const ArrayView& array) const { return array.shape()[axis_]; }
  std::int64_t scratch_size(const ArrayView& out) const {
    return out.size() / length(out) * (length(out) + n_ - 1);
  }

  /// Fills `out` with the first differences of the parts, from the one at `first` on.
  void first_differences(const Parts& parts, std::int64_t first, const ArrayView& out) {
    std::vector<std::array<ArrayView, 3>> steps;  // all allocated before the first is written
    std::int64_t start = -first;                  // where the part would begin in `out`
    for (auto part = parts.begin(); part != parts.end(); start += length(*part), ++part) {
      const std::int64_t seam = start + length(*part) - 1;
      const std::int64_t begin = std::max<std::int64_t>(start, 0);
      if (const std::int64_t count = std::min(seam, length(out)) - begin; count > 0) {
        steps.push_back({slice(*part, axis_, begin - start + 1, count),
                         slice(*part, axis_, begin - start, count), slice(out, axis_, begin, count)});
      }
      if (seam >= 0 && seam < length(out)) {
        steps.push_back({slice(part[1], axis_, 0, 1), slice(*part, axis_, length(*part) - 1, 1),
                         slice(out, axis_, seam, 1)});
      }
    }
    last_.reserve(1);
    for (const auto& [later, earlier, results] : steps)
      last_ = {detail::backend_of(queue_).subtract({later, earlier, results, op_}, last_)};
  }

  /// The outermost dimension that is worth halving.
  int dimension_to_cut(const ArrayView& out) const {
    for (int i = 0; i < out.ndim(); ++i) {
      if (out.shape()[i] > (i == axis_ ? overlap_ratio * n_ : 1)) return i;
    }
    return axis_;
  }

  void in_tiles(const Parts& parts, std::int64_t first, const ArrayView& out) {
    if (scratch_size(out) <= tile_size_) return one_tile(parts, first, out);
    const int cut = dimension_to_cut(out);
    const std::int64_t half = out.shape()[cut] / 2;
    for (const auto& [from, count] : {std::pair{std::int64_t{0}, half}, {half, out.shape()[cut] - half}}) {
      Parts halves = parts;
      if (cut != axis_) {
        for (ArrayView& part : halves) part = slice(part, cut, from, count);
      }
      in_tiles(halves, cut == axis_ ? first + from : first, slice(out, cut, from, count));
    }
  }

  void one_tile(Parts parts, std::int64_t first, const ArrayView& out) {
    Shape shape = out.shape();
    for (std::int64_t order = 1; order < n_; ++order) {
      shape[axis_] = length(out) + n_ - order;
      const ArrayView block = blocks_[(order - 1) % 2].restrided(shape, {});
      first_differences(parts, std::exchange(first, 0), block);
      parts = {block};
    }
    first_differences(parts, 0, out);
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
  if (out.size() == 0) return detail::retire(queue, options.after, {});
  if (options.n == 0) return queue.copy(a, out, options.after);

  const int axis = axis_of(a, options);
  const std::vector<int> order = memory_order(out);
  Parts parts = parts_of(a, axis, options);
  for (ArrayView& part : parts) part = arranged(part, order);
  const auto moved_axis = static_cast<int>(std::ranges::find(order, axis) - order.begin());
  return Differences(queue, moved_axis, op, options).run(parts, arranged(out, order));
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
  for (const ArrayView& part : parts_of(a, axis, options)) {
    if (__builtin_add_overflow(length, part.shape()[axis], &length)) {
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
