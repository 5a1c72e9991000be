// Binds Histogram. Every method that takes a Histogram's lock releases the GIL first, because the
// thread that holds the lock may need the GIL to release an array.

#include <nanobind/stl/variant.h>

#include <algorithm>

#include "numeric/exact.hpp"
#include "samples.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;

/// `axes` are in the samples' units, and by default are the histogram's own.
Event fill(Histogram& self, const HistogramArguments& arguments,
           const std::optional<std::vector<Axis>>& axes) {
  const Samples& samples = arguments.samples;
  return self.fill_in_units(samples.on(axes ? *axes : self.axes()),
                            {.weights = samples.options.weights, .selection = samples.options.selection});
}

/// The quantiles as float64. With `ticks` they are rounded to int64, and are NaT where not finite.
ArrayView quantiles(const Histogram& self, const std::vector<double>& q, int axis, bool outliers,
                    bool ticks) {
  const std::vector<WideReal> found = self.quantiles(q, axis, outliers);
  const std::vector<detail::Exact> exact(found.begin(), found.end());
  if (!ticks) return owning_view(std::vector<double>(exact.begin(), exact.end()));
  std::vector<std::int64_t> nearest(found.size());
  std::ranges::transform(exact, nearest.begin(), [](detail::Exact x) {
    return isfinite(x) ? static_cast<std::int64_t>(round(x)) : INT64_MIN;
  });
  return owning_view(std::move(nearest));
}

}  // namespace

void bind_histogram_class(nb::module_& module) {
  nb::enum_<Flow>(module, "Flow")
      .value("none", Flow::none)
      .value("outliers", Flow::outliers)
      .value("all", Flow::all);
  nb::class_<Histogram> histogram(module, "Histogram");
  bind_binned(histogram);
  histogram
      .def_static("from_cells", &Histogram::from_cells, "axes"_a, "values"_a, "variances"_a.none(), "queue"_a,
                  WithoutGil())
      .def("dtype", &Histogram::dtype, WithoutGil())
      .def("fill", &fill, "arguments"_a, "axes"_a.none(), UntilInterrupted())
      .def(
          "subtract", [](Histogram& self, const Histogram& other) { self -= other; }, "other"_a, WithoutGil())
      .def(
          "multiply", [](Histogram& self, const Histogram& other) { self *= other; }, "other"_a, WithoutGil())
      .def(
          "divide", [](Histogram& self, const Histogram& other) { self /= other; }, "other"_a, WithoutGil())
      .def(
          "multiply_by", [](Histogram& self, double factor) { self *= factor; }, "factor"_a, WithoutGil())
      .def(
          "divide_by", [](Histogram& self, double divisor) { self /= divisor; }, "divisor"_a, WithoutGil())
      .def("assign", &Histogram::assign, "first"_a, "values"_a, "variances"_a.none(), WithoutGil())
      .def("value", &Histogram::total, "sums"_a, WithoutGil())
      .def("equals", &Histogram::operator==, "other"_a, WithoutGil())
      .def("copy_values", &Histogram::copy_values, "to"_a, "flow"_a, "after"_a = nb::tuple(), WithoutGil())
      .def("copy_variances", &Histogram::copy_variances, "to"_a, "flow"_a, "after"_a = nb::tuple(),
           WithoutGil())
      .def(
          "effective_counts",
          [](const Histogram& self, Flow flow) { return owning_view(self.effective_counts(flow)); }, "flow"_a,
          WithoutGil())
      .def("sum", &Histogram::sum, "flow"_a, WithoutGil())
      .def("underflow", &Histogram::underflow, "axis"_a, WithoutGil())
      .def("overflow", &Histogram::overflow, "axis"_a, WithoutGil())
      .def("nan", &Histogram::nan, "axis"_a, WithoutGil())
      .def(
          "density", [](const Histogram& self) { return owning_view(self.density()); }, WithoutGil())
      .def(
          "cdf",
          [](const Histogram& self, int axis, bool outliers) {
            return owning_view(self.cdf(axis, outliers));
          },
          "axis"_a, "outliers"_a, WithoutGil())
      .def("quantiles", &quantiles, "q"_a, "axis"_a, "outliers"_a, "ticks"_a, WithoutGil());
}

}  // namespace ogive::python
