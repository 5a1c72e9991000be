// Binds the histogram functions.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>
#include <nanobind/typing.h>

#include "bindings.hpp"
#include "core/float_mode.hpp"
#include "histogram/call.hpp"
#include "histogram/digitize.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;
using Limits = std::optional<std::pair<Number, Number>>;

/// The functions that read the samples in order to choose the bins.
void bind_bin_choices(nb::module_& module) {
  module.def(
      "sample_range",
      [](const Queue& queue, const ArrayView& samples, const Events& after, const Selection& selection) {
        const std::optional<SampleRange> range = sample_range(queue, samples, {selection, after});
        return range ? Limits({range->lowest, range->highest}) : std::nullopt;
      },
      "queue"_a, "samples"_a, "after"_a = nb::tuple(), "selection"_a = Selection{}, UntilInterrupted());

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
         const Selection& selection, const Limits& extremes) {
        BinRuleOptions options{.selection = selection, .after = after};
        if (range) options.range = SampleRange{range->first, range->second};
        if (extremes) options.extremes = SampleRange{extremes->first, extremes->second};
        const BinChoice choice = choose_bins(queue, samples, rule, options);
        return std::pair(choice.bins, choice.at_search_limit);
      },
      "queue"_a, "samples"_a, "rule"_a, "range"_a = nb::none(), "after"_a = nb::tuple(),
      "selection"_a = Selection{}, "extremes"_a = nb::none(), UntilInterrupted());
}

/// Binds operation(queue, inputs..., totals, options), with an argument for each of the HistogramOptions.
template <class... Inputs, class Operation, class... Names>
void define_histogram(nb::module_& module, const char* name, Operation operation, Names... names) {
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
      "squared"_a = false, UntilInterrupted());
}

using SamplesAndAxes = std::vector<std::pair<ArrayView, Axis>>;

Event histogram_of_pairs(const Queue& queue, const SamplesAndAxes& pairs, const ArrayView& totals,
                         const HistogramOptions& options) {
  std::vector<Coordinate> coordinates;
  coordinates.reserve(pairs.size());
  for (const auto& [samples, axis] : pairs) coordinates.push_back({samples, axis});
  return histogramdd(queue, coordinates, totals, options);
}

void bind_totals(nb::module_& module) {
  module.def("histogram_dtypes", &histogram_dtypes);
  module.def("bincount_dtypes", &bincount_dtypes);
  module.def("weight_dtypes", &weight_dtypes);
  module.def("sum_dtype", &sum_dtype, "weights"_a);
  module.def("histogram_shape", &histogram_shape, "batches"_a, "bins"_a, "flow"_a = false);
  define_histogram<ArrayView, Axis>(
      module, "histogram", [](const auto&... arguments) { return histogram(arguments...); }, "samples"_a,
      "axis"_a);
  define_histogram<SamplesAndAxes>(module, "histogramdd", &histogram_of_pairs, "coordinates"_a);
  module.def("sum_cells", &detail::sum_each_batch, "queue"_a, "cells"_a, "totals"_a, "batch_dimensions"_a,
             WithoutGil());
}

}  // namespace

void bind_histogram(nb::module_& module) {
  module.attr("Result") = nb::type_var("Result");
  module.def(
      "in_ieee_mode",
      [](const nb::callable& function, const nb::args& arguments) {
        const detail::IeeeMode ieee;
        return function(*arguments);
      },
      nb::sig(
          "def in_ieee_mode(function: collections.abc.Callable[..., Result], /, *args: object) -> Result"));
  nb::class_<Selection>(module, "Selection", "The samples where `where` is true and none of `nulls` is.")
      .def(nb::init<std::optional<ArrayView>, std::vector<ArrayView>>(), "where"_a = nb::none(),
           "nulls"_a = nb::tuple());
  bind_bin_choices(module);
  bind_totals(module);
  module.def(
      "digitize",
      [](const Queue& queue, const ArrayView& x, const ArrayView& edges, const ArrayView& indices, bool right,
         const Events& after) { return digitize(queue, x, edges, indices, {right, after}); },
      "queue"_a, "x"_a, "edges"_a, "indices"_a, "right"_a = false, "after"_a = nb::tuple(),
      UntilInterrupted());
  nb::class_<detail::PlannedEdges>(module, "PlannedEdges", "The edges of a digitize, planned for one dtype.")
      .def(nb::init<const ArrayView&, DType, bool>(), "edges"_a, "dtype"_a, "right"_a, WithoutGil())
      .def("digitize", &detail::PlannedEdges::digitize, "queue"_a, "x"_a, "indices"_a,
           "after"_a = nb::tuple(), UntilInterrupted());
}

}  // namespace ogive::python
