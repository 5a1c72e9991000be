#include "ogive/adjacent_difference.hpp"

#include <array>

#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "difference/job.hpp"
#include "ogive/checks.hpp"
#include "ogive/dispatch.hpp"

namespace ogive {
namespace {

/// Maps each dtype that supports `op` to the operation that the back end runs. On bool that is a logical one.
const DispatchTable<BinaryOp>& operations(BinaryOp op) {
  using enum DType;
  using enum BinaryOp;
  static const auto tables = [] {
    const std::vector integers{int8, int16, int32, int64, uint8, uint16, uint32, uint64};
    const std::vector floats{float16, bfloat16, float32, float64};
    const auto on_all = [&](BinaryOp plain, BinaryOp on_bool) {
      return DispatchTable<BinaryOp>{
          {{boolean}, on_bool}, {integers, plain}, {floats, plain}, {{time64}, plain}};
    };
    return std::array{
        on_all(subtract, bitwise_xor),
        on_all(add, maximum),
        DispatchTable<BinaryOp>{{{boolean}, minimum}, {integers, multiply}, {floats, multiply}},
        on_all(minimum, minimum),
        on_all(maximum, maximum),
        DispatchTable<BinaryOp>{{{boolean}, bitwise_xor}, {integers, bitwise_xor}},
    };
  }();
  return tables.at(static_cast<std::size_t>(op));
}

}  // namespace

std::vector<DType> adjacent_difference_dtypes(BinaryOp op) {
  return operations(op).supported();
}

Event adjacent_difference(const Queue& queue, const ArrayView& x, const ArrayView& out,
                          const DifferenceOptions& options) {
  const detail::IeeeMode ieee;
  const BinaryOp op = operations(options.op).at(x.dtype(), "x");
  const check::Arguments both{{"x", x}, {"out", out}};
  check::ndim(both, 1);
  check::same_dtype(both);
  check::same_size(both);
  check::writable({"out", out});
  check::on_device_or_host(queue, both);
  const bool in_place = x.data() == out.data() && (x.size() <= 1 || x.strides() == out.strides());
  if (!in_place) check::no_overlap({"x", x}, {"out", out});
  return detail::backend_of(queue).adjacent_difference({x, out, options.side, op, in_place}, options.after);
}

void adjacent_difference(const ArrayView& x, const ArrayView& out, const DifferenceOptions& options) {
  adjacent_difference(cpu_queue(), x, out, options);
}

}  // namespace ogive
