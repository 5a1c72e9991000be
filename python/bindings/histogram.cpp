#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "bindings.hpp"
#include "core/float_mode.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;
using Limits = std::optional<std::pair<Number, Number>>;
using Coordinates = std::vector<std::pair<ArrayView, Axis>>;

LastEdge last_edge(bool closed) {
  return closed ? LastEdge::closed : LastEdge::open;
}

void bind_axis(nb::module_& module) {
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
      .def_ro_static("max_bins", &Axis::max_bins)
      .def_static("_check_bins", &detail::check_bins, "bins"_a)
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
}

void bind_selection(nb::module_& module) {
  nb::class_<Selection>(module, "Selection", "The samples where `where` is true and none of `nulls` is.")
      .def(nb::init<std::optional<ArrayView>, std::vector<ArrayView>>(), "where"_a = nb::none(),
           "nulls"_a = nb::tuple());
}

/// The searches of the samples that come before the bins are known.
void bind_searches(nb::module_& module) {
  module.def(
      "sample_range",
      [](const Queue& queue, const ArrayView& samples, const Events& after, const Selection& selection) {
        const std::optional<SampleRange> range = sample_range(queue, samples, {selection, after});
        return range ? Limits({range->lowest, range->highest}) : std::nullopt;
      },
      "queue"_a, "samples"_a, "after"_a = nb::tuple(), "selection"_a = Selection{}, WithoutGil());
  module.def(
      "bincount_length",
      [](const Queue& queue, const ArrayView& x, const Events& after, const Selection& selection) {
        return bincount_length(queue, x, {selection, after});
      },
      "queue"_a, "x"_a, "after"_a = nb::tuple(), "selection"_a = Selection{}, WithoutGil());

  nb::enum_<BinRule>(module, "BinRule")
      .value("auto", BinRule::automatic)
      .value("fd", BinRule::fd)
      .value("doane", BinRule::doane)
      .value("scott", BinRule::scott)
      .value("stone", BinRule::stone)
      .value("rice", BinRule::rice)
      .value("sturges", BinRule::sturges)
      .value("sqrt", BinRule::sqrt);
  module.def(
      "choose_bins",
      [](const Queue& queue, const ArrayView& samples, BinRule rule, const Limits& range, const Events& after,
         const Selection& selection) {
        BinRuleOptions options{.selection = selection, .after = after};
        if (range) options.range = SampleRange{range->first, range->second};
        const BinChoice choice = choose_bins(queue, samples, rule, options);
        return std::pair(choice.bins, choice.at_search_limit);
      },
      "queue"_a, "samples"_a, "rule"_a, "range"_a = nb::none(), "after"_a = nb::tuple(),
      "selection"_a = Selection{}, WithoutGil());
}

/// Defines an operation that takes a queue, `Inputs`, totals and HistogramOptions, which become arguments.
template <class... Inputs, class Operation, class... Names>
void define_tally(nb::module_& module, const char* name, Operation operation, Names... names) {
  module.def(
      name,
      [operation](const Queue& queue, const Inputs&... inputs, const ArrayView& totals, bool accumulate,
                  const Events& after, const std::optional<ArrayView>& weights, const Selection& selection,
                  int batch_dimensions, bool flow, bool squared) {
        return operation(
            queue, inputs..., totals,
            HistogramOptions{weights, selection, batch_dimensions, flow, squared, accumulate, after});
      },
      "queue"_a, names..., "totals"_a, "accumulate"_a = false, "after"_a = nb::tuple(),
      "weights"_a = nb::none(), "selection"_a = Selection{}, "batch_dimensions"_a = 0, "flow"_a = false,
      "squared"_a = false, WithoutGil());
}

Event histogram_of_pairs(const Queue& queue, const Coordinates& pairs, const ArrayView& totals,
                         const HistogramOptions& options) {
  std::vector<Coordinate> coordinates;
  for (const auto& [samples, axis] : pairs) coordinates.push_back({samples, axis});
  return histogramdd(queue, coordinates, totals, options);
}

void bind_tallies(nb::module_& module) {
  module.def("histogram_dtypes", &histogram_dtypes);
  module.def("bincount_dtypes", &bincount_dtypes);
  module.def("weight_dtypes", &weight_dtypes);
  module.def("sum_dtype", &sum_dtype, "weights"_a);
  module.def("histogram_shape", &histogram_shape, "batches"_a, "bins"_a, "flow"_a = false);
  define_tally<ArrayView, Axis>(
      module, "histogram", [](const auto&... arguments) { return histogram(arguments...); }, "samples"_a,
      "axis"_a);
  define_tally<Coordinates>(module, "histogramdd", &histogram_of_pairs, "coordinates"_a);
  define_tally<ArrayView, std::int64_t>(
      module, "bincount", [](const auto&... arguments) { return bincount(arguments...); }, "x"_a, "length"_a);
}

}  // namespace

void bind_histogram(nb::module_& module) {
  bind_axis(module);
  bind_selection(module);
  bind_searches(module);
  bind_tallies(module);
  module.def(
      "digitize",
      [](const Queue& queue, const ArrayView& x, const ArrayView& edges, const ArrayView& indices, bool right,
         const Events& after) { return digitize(queue, x, edges, indices, {right, after}); },
      "queue"_a, "x"_a, "edges"_a, "indices"_a, "right"_a = false, "after"_a = nb::tuple(), WithoutGil());
}

}  // namespace ogive::python
