// Binds summarize, Profile, and the accumulator under both. That has no lock, so one thread must use it at a
// time.

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "quantile/search_pass.hpp"
#include "samples.hpp"
#include "statistics/profile_access.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;
using detail::ProfileAccess;
using detail::Reductions;
using detail::ValueAccumulator;
using Saved = ValueAccumulator::Saved;

const ArrayView& values_of(const HistogramArguments& arguments) {
  if (!arguments.samples.values) throw InvalidArgument("values: expected an array, found none");
  return *arguments.samples.values;
}

Event run_summarize(const Queue& queue, const HistogramArguments& arguments, const std::vector<Axis>& axes,
                    const std::vector<std::pair<std::variant<Statistic, double>, ArrayView>>& outputs,
                    double ddof, bool skip_nan) {
  std::vector<Summary> summaries;
  summaries.reserve(outputs.size());
  for (const auto& [statistic, results] : outputs) summaries.push_back({statistic, results});
  const HistogramOptions& options = arguments.samples.options;
  return summarize(queue, arguments.samples.on(axes), values_of(arguments), summaries,
                   {.weights = options.weights,
                    .selection = options.selection,
                    .batch_dimensions = options.batch_dimensions,
                    .ddof = ddof,
                    .skip_nan = skip_nan});
}

Reductions reductions_for(const std::vector<Statistic>& statistics, DType dtype, double ddof) {
  Reductions reductions;
  for (const Statistic statistic : statistics) reductions.include(statistic, dtype, ddof);
  return reductions;
}

void add(ValueAccumulator& self, const HistogramArguments& arguments, const std::vector<Axis>& axes,
         bool skip_nan) {
  const std::vector<Coordinate> coordinates = arguments.samples.on(axes);
  const std::vector<detail::PlannedCoordinate> plans = detail::planned(coordinates, false);
  detail::check_values(self.steps().queue, plans, values_of(arguments), arguments.samples.options);
  self.add(plans, values_of(arguments), arguments.samples.options, skip_nan, true).wait();
}

void bind_value_accumulator(nb::module_& module) {
  nb::class_<Saved>(module, "SavedValues", "The state of a ValueAccumulator or a Profile, on the host.")
      .def(
          nb::init<ArrayView, bool, std::array<std::optional<detail::Digits>, 4>, std::optional<ArrayView>>(),
          "counts"_a, "weighted"_a, "sums"_a, "extremes"_a.none())
      .def_ro("counts", &Saved::counts)
      .def_ro("weighted", &Saved::weighted)
      .def_ro("sums", &Saved::sums)
      .def_ro("extremes", &Saved::extremes);
  nb::class_<ValueAccumulator>(module, "ValueAccumulator",
                               "What `statistics` need of the values in each cell, unrounded.")
      .def(
          "__init__",
          [](ValueAccumulator* self, const Queue& queue, const Shape& shape,
             const std::vector<Statistic>& statistics, DType dtype, double ddof) {
            new (self) ValueAccumulator(queue, shape, reductions_for(statistics, dtype, ddof), dtype);
          },
          "queue"_a, "shape"_a, "statistics"_a, "dtype"_a, "ddof"_a)
      .def_static(
          "of_saved",
          [](const Saved& saved, const std::vector<Statistic>& statistics, DType dtype, double ddof) {
            return ValueAccumulator::of_saved(cpu_queue(), reductions_for(statistics, dtype, ddof), dtype,
                                              saved);
          },
          "saved"_a, "statistics"_a, "dtype"_a, "ddof"_a, WithoutGil())
      .def("add", &add, "arguments"_a, "axes"_a, "skip_nan"_a, UntilInterrupted())
      .def("plus", &ValueAccumulator::plus, "other"_a, WithoutGil())
      .def("write", &ValueAccumulator::write, "statistic"_a, "ddof"_a, "results"_a, WithoutGil())
      .def("saved", &ValueAccumulator::saved, WithoutGil());
}

void bind_profile(nb::module_& module) {
  nb::class_<Profile> profile(module, "Profile");
  bind_binned(profile);
  profile
      .def_static(
          "of_saved",
          [](const std::vector<Axis>& axes, const Saved& saved) {
            return ProfileAccess::of_cells(
                axes,
                ValueAccumulator::of_saved(cpu_queue(), ProfileAccess::reductions, DType::float64, saved));
          },
          "axes"_a, "saved"_a, WithoutGil())
      .def_static(
          "of_means",
          [](const std::vector<Axis>& axes, const ArrayView& counts, const ArrayView& weights,
             const std::optional<ArrayView>& squared_weights, const ArrayView& means,
             const ArrayView& deviations) {
            return ProfileAccess::of_cells(
                axes,
                ValueAccumulator::of_means(cpu_queue(), counts, weights, squared_weights, means, deviations));
          },
          "axes"_a, "counts"_a, "weights"_a, "squared_weights"_a.none(), "means"_a, "deviations"_a,
          WithoutGil())
      .def("saved", &ProfileAccess::saved, WithoutGil())
      .def(
          "fill",
          [](Profile& self, const HistogramArguments& arguments, const std::optional<std::vector<Axis>>& axes,
             bool skip_nan) {
            const Samples& samples = arguments.samples;
            return self.fill_in_units(samples.on(axes ? *axes : self.axes()), values_of(arguments),
                                      {.weights = samples.options.weights,
                                       .selection = samples.options.selection,
                                       .skip_nan = skip_nan});
          },
          "arguments"_a, "axes"_a.none(), "skip_nan"_a, UntilInterrupted())
      .def("value", &Profile::mean, "sums"_a, WithoutGil())
      .def("copy_statistic", &Profile::copy_statistic, "statistic"_a, "to"_a, "ddof"_a, "flow"_a,
           WithoutGil())
      .def("copy_weights", &Profile::copy_weights, "to"_a, "squared"_a, "flow"_a, WithoutGil());
}

}  // namespace

void bind_statistics(nb::module_& module) {
  nb::enum_<Statistic>(module, "Statistic")
      .value("count", Statistic::count)
      .value("sum", Statistic::sum)
      .value("mean", Statistic::mean)
      .value("var", Statistic::variance)
      .value("std", Statistic::deviation)
      .value("min", Statistic::minimum)
      .value("max", Statistic::maximum)
      .value("median", Statistic::median);
  module.def("statistic_dtype", &statistic_dtype, "statistic"_a, "values"_a, "weights"_a.none());
  module.def("summarize", &run_summarize, "queue"_a, "arguments"_a, "axes"_a, "outputs"_a, "ddof"_a,
             "skip_nan"_a, UntilInterrupted());
  bind_value_accumulator(module);
  bind_profile(module);
}

}  // namespace ogive::python
