#include "bindings.hpp"

namespace ogive::python {

using namespace nb::literals;

void bind_adjacent_difference(nb::module_& module) {
  nb::enum_<Side>(module, "Side").value("left", Side::left).value("right", Side::right);
  nb::enum_<BinaryOp>(module, "BinaryOp")
      .value("subtract", BinaryOp::subtract)
      .value("add", BinaryOp::add)
      .value("multiply", BinaryOp::multiply)
      .value("minimum", BinaryOp::minimum)
      .value("maximum", BinaryOp::maximum)
      .value("bitwise_xor", BinaryOp::bitwise_xor);
  module.def("adjacent_difference_dtypes", &adjacent_difference_dtypes, "op"_a = BinaryOp::subtract);
  module.def(
      "adjacent_difference",
      [](const Queue& queue, const ArrayView& x, const ArrayView& out, Side side, BinaryOp op,
         const Events& after) { return adjacent_difference(queue, x, out, {side, op, after}); },
      "queue"_a, "x"_a, "out"_a, "side"_a = Side::left, "op"_a = BinaryOp::subtract, "after"_a = nb::tuple(),
      WithoutGil());
}

}  // namespace ogive::python
