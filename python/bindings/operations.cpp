#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "bindings.hpp"
#include "float_mode.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;

LastEdge last_edge(bool closed) {
  return closed ? LastEdge::closed : LastEdge::open;
}

void bind_histogram(nb::module_& module) {
  nb::class_<Axis>(module, "Axis", "Bins, defined by their edges, and the plans made for them.")
      .def_static(
          "even",
          [](std::int64_t bins, double lo, double hi, bool closed) {
            return Axis::even(bins, lo, hi, last_edge(closed));
          },
          "bins"_a, "lo"_a, "hi"_a, "closed"_a = true, WithoutGil())
      .def_static(
          "from_edges",
          [](const ArrayView& edges, bool closed) { return Axis::from_edges(edges, last_edge(closed)); },
          "edges"_a, "closed"_a = true, WithoutGil())
      .def_static("check_bins", &Axis::check_bins, "bins"_a)
      .def_prop_ro("bins", &Axis::bins)
      .def(
          "edges",
          [](const Axis& axis) {
            return std::visit([](const auto& edges) { return ArrayView(edges); }, axis.edges());
          },
          nb::keep_alive<0, 1>())
      .def("__eq__", &Axis::operator==, nb::is_operator());
  module.def("in_ieee_mode", [](const nb::callable& function, const nb::args& arguments) {
    const detail::IeeeMode ieee;
    return function(*arguments);
  });
  module.def("histogram_dtypes", &histogram_dtypes);
  module.def(
      "histogram",
      [](const Queue& queue, const ArrayView& samples, const Axis& axis, const ArrayView& counts,
         bool accumulate,
         const Events& after) { return histogram(queue, samples, axis, counts, {accumulate, after}); },
      "queue"_a, "samples"_a, "axis"_a, "counts"_a, "accumulate"_a = false, "after"_a = nb::tuple(),
      WithoutGil());
  module.def(
      "sample_range",
      [](const Queue& queue, const ArrayView& samples, const Events& after) {
        const std::optional<SampleRange> range = sample_range(queue, samples, after);
        return range ? std::optional(std::pair(range->lowest, range->highest)) : std::nullopt;
      },
      "queue"_a, "samples"_a, "after"_a = nb::tuple(), WithoutGil());
}

void bind_kde(nb::module_& module) {
  module.def("kde_dtypes", &kde_dtypes);
  module.def("kde_result_dtype", &kde_result_dtype, "samples"_a, "queries"_a);
  module.def(
      "kde",
      [](const Queue& queue, const ArrayView& samples, const ArrayView& queries, const ArrayView& density,
         double bandwidth, const std::optional<ArrayView>& weights, bool log, const Events& after) {
        return kde(queue, samples, queries, density, {bandwidth, weights, log, after});
      },
      "queue"_a, "samples"_a, "queries"_a, "density"_a, "bandwidth"_a, "weights"_a = nb::none(),
      "log"_a = false, "after"_a = nb::tuple(), WithoutGil());
}

void bind_difference(nb::module_& module) {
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

}  // namespace

void bind_operations(nb::module_& module) {
  bind_histogram(module);
  bind_kde(module);
  bind_difference(module);
}

}  // namespace ogive::python
