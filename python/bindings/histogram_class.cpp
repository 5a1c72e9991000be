// Binds Axis and Histogram. Every method that takes a Histogram's lock releases the GIL first, because the
// thread that holds the lock may need the GIL to release an array.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "axis/even_edges.hpp"
#include "samples.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;

template <class T>
ArrayView owning_view(std::vector<T> elements) {
  const auto owner = std::make_shared<const std::vector<T>>(std::move(elements));
  return {owner->data(), dtype_of<T>, {std::ssize(*owner)}, {.owner = owner}};
}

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
  const std::vector<long double> found = self.quantiles(q, axis, outliers);
  if (!ticks) return owning_view(std::vector<double>(found.begin(), found.end()));
  std::vector<std::int64_t> nearest(found.size());
  std::ranges::transform(found, nearest.begin(),
                         [](long double x) { return std::isfinite(x) ? std::llround(x) : INT64_MIN; });
  return owning_view(std::move(nearest));
}

LastEdge last_edge(bool closed) {
  return closed ? LastEdge::closed : LastEdge::open;
}

void bind_axis(nb::module_& module) {
  nb::class_<Axis>(module, "Axis", "Bins, defined by their edges. It caches its bin plans.")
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
      .def_prop_ro("_closed", [](const Axis& axis) { return axis.last_edge() == LastEdge::closed; })
      .def(
          "edges",
          [](const Axis& axis) {
            return std::visit([](const auto& edges) { return ArrayView(edges); }, axis.edges());
          },
          nb::keep_alive<0, 1>())
      .def("__eq__", &Axis::operator==, nb::is_operator(),
           nb::sig("def __eq__(self, arg: object, /) -> bool"));
  module.def(
      "log_axis", [](std::int64_t bins, double lo, double hi) { return Axis::log(bins, lo, hi); }, "bins"_a,
      "lo"_a, "hi"_a, WithoutGil());
  module.def(
      "even_edges",
      [](std::int64_t bins, double lo, double hi, DType lo_type, DType hi_type, DType arithmetic,
         DType result) {
        auto edges = detail::even_edges(bins, lo, hi, {lo_type, hi_type, arithmetic, result});
        return edges ? std::optional(std::pair(owning_view(std::move(edges->values)), edges->dtype))
                     : std::nullopt;
      },
      WithoutGil());
  module.def(
      "even_ticks",
      [](std::int64_t bins, std::int64_t lo, std::int64_t hi, std::string_view unit) {
        return owning_view(detail::even_ticks(bins, lo, hi, unit));
      },
      WithoutGil());
  module.def(
      "bin_widths",
      [](const Axis& axis, DType dtype) { return owning_view(detail::bin_widths(axis, dtype)); },
      WithoutGil());
}

}  // namespace

void bind_histogram_class(nb::module_& module) {
  bind_axis(module);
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
