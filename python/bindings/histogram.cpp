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

}  // namespace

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
         const Events& after) { return histogram(queue, samples, axis, counts, {.accumulate = accumulate, .after = after}); },
      "queue"_a, "samples"_a, "axis"_a, "counts"_a, "accumulate"_a = false, "after"_a = nb::tuple(),
      WithoutGil());
  module.def(
      "sample_range",
      [](const Queue& queue, const ArrayView& samples, const Events& after) {
        const std::optional<SampleRange> range = sample_range(queue, samples, {.after = after});
        return range ? std::optional(std::pair(range->lowest, range->highest)) : std::nullopt;
      },
      "queue"_a, "samples"_a, "after"_a = nb::tuple(), WithoutGil());
}

}  // namespace ogive::python
