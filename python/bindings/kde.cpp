// Bindings for the KDE: bandwidths, options, moments for Dask, and the entry points.

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include <algorithm>
#include <cstring>

#include "bindings.hpp"
#include "core/float_mode.hpp"
#include "kde/bandwidth/rules.hpp"
#include "kde/double_double.hpp"
#include "kde/kernel_shape.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;
using detail::Exact;
using detail::Moments;
using Weights = std::optional<ArrayView>;

/// An Exact as (high + low) * 2^exponent, which any machine can read.
struct Parts {
  detail::DoubleDouble mantissa;
  std::int64_t exponent;
};

nb::bytes to_bytes(const std::vector<Exact>& values) {
  std::vector<Parts> all(values.size());
  std::ranges::transform(values, all.begin(), [](Exact value) {
    int exponent = 0;
    const Exact mantissa = frexp(value, &exponent);
    return Parts{detail::to_double_double(mantissa), exponent};
  });
  return nb::bytes(all.data(), all.size() * sizeof(Parts));
}

std::vector<Exact> from_bytes(const nb::bytes& bytes) {
  std::vector<Exact> values(bytes.size() / sizeof(Parts));
  for (std::size_t i = 0; i < values.size(); ++i) {
    Parts parts{};
    std::memcpy(&parts, bytes.c_str() + i * sizeof parts, sizeof parts);
    values[i] = ldexp(Exact{parts.mantissa.high} + parts.mantissa.low, static_cast<int>(parts.exponent));
  }
  return values;
}

/// The Cholesky factor of the bandwidth by Scott's or Silverman's rule, flat.
std::vector<double> factor_by_rule(const Moments& moments, BandwidthRule rule) {
  const detail::IeeeMode ieee;
  const detail::SampleCovariance covariance(moments);
  return covariance.bandwidth(detail::rule_of_thumb_multiple(rule, covariance)).factor(covariance.dimensions);
}

void bind_moments(nb::module_& module) {
  using State = std::array<nb::bytes, 4>;
  nb::class_<Moments>(module, "Moments", "The weighted mean and scatter of samples, in a form that merges.")
      .def_prop_ro("has_pairs", [](const Moments& m) { return m.weight_of_pairs != 0; })
      .def_prop_ro(
          "weight_without_largest",
          [](const Moments& m) { return static_cast<double>(1 - m.largest_weight / m.total_weight); },
          "As a fraction of the total.")
      .def("factor_by_rule", &factor_by_rule, "rule"_a, WithoutGil())
      .def("__getstate__",
           [](const Moments& m) {
             return State{to_bytes({m.total_weight, m.largest_weight, m.squared_weights, m.weight_of_pairs,
                                    m.epsilon}),
                          to_bytes(m.origin), to_bytes(m.offset), to_bytes(m.scatter)};
           })
      .def("__setstate__", [](Moments* self, const State& state) {
        const auto part = [&](std::size_t i) { return from_bytes(state[i]); };
        const std::vector<Exact> s = part(0);
        new (self) Moments{s.at(0), s.at(1), s.at(2), s.at(3), s.at(4), part(1), part(2), part(3)};
      });
  module.def("sample_moments", &detail::sample_moments, "queue"_a, "samples"_a, "weights"_a.none(),
             WithoutGil());
  module.def("merge_moments", &detail::merge_moments);
  module.def(
      "total_weight",
      [](const Queue& queue, const ArrayView& weights) {
        int exponent = 0;
        const Exact mantissa = frexp(detail::total_weight(queue, weights), &exponent);
        return std::pair(static_cast<double>(mantissa), exponent);
      },
      WithoutGil(), "The sum as (mantissa, exponent), since it may overflow float64.");
  module.def("square_fits_float64", [](double root) { return detail::fits_float64(Exact{root} * root); });
  module.attr("max_covariance_dimensions") = detail::max_covariance_dimensions;
}

void bind_bandwidth(nb::module_& module) {
  nb::enum_<BandwidthRule>(module, "BandwidthRule")
      .value("scott", BandwidthRule::scott)
      .value("silverman", BandwidthRule::silverman)
      .value("sheather_jones", BandwidthRule::sheather_jones)
      .value("leave_one_out", BandwidthRule::leave_one_out);
  nb::class_<Bandwidth>(module, "Bandwidth",
                        "A kernel's covariance, or a rule. Matrices are flat, in C order.")
      .def(nb::init<BandwidthRule>(), "rule"_a)
      .def(nb::init<double>(), "deviation"_a)
      .def_static("per_axis", &Bandwidth::per_axis, "deviations"_a)
      .def_static("from_covariance", &Bandwidth::from_covariance, "covariance"_a)
      .def_static("from_factor", &Bandwidth::from_factor, "factor"_a)
      .def_prop_ro("rule", &Bandwidth::rule)
      .def_prop_ro("diagonal", &Bandwidth::diagonal)
      .def("deviations", &Bandwidth::deviations, "d"_a)
      .def("factor", &Bandwidth::factor, "d"_a)
      .def("covariance", &Bandwidth::covariance, "d"_a);
}

void bind_options(nb::module_& module) {
  nb::enum_<Kernel>(module, "Kernel")
      .value("gaussian", Kernel::gaussian)
      .value("epanechnikov", Kernel::epanechnikov)
      .value("tophat", Kernel::tophat)
      .value("triangular", Kernel::triangular)
      .value("cosine", Kernel::cosine)
      .value("exponential", Kernel::exponential);
  nb::class_<Interval>(module, "Interval")
      .def(
          "__init__",
          [](Interval* self, const Number& low, const Number& high) {
            new (self) Interval{detail::exact(low).wide_real(), detail::exact(high).wide_real()};
          },
          "low"_a, "high"_a)
      .def_prop_ro("low", [](const Interval& self) { return static_cast<double>(self.low); })
      .def_prop_ro("high", [](const Interval& self) { return static_cast<double>(self.high); });
  nb::class_<KdeOptions>(module, "KdeOptions")
      .def(nb::init<Bandwidth, Weights, Kernel, std::vector<Interval>, bool, bool, double, Events,
                    std::vector<double>, bool, Weights>(),
           "bandwidth"_a = Bandwidth(), "weights"_a = nb::none(), "kernel"_a = Kernel::gaussian,
           "bounds"_a = nb::tuple(), "log"_a = false, "leave_one_out"_a = false, "tolerance"_a = 0.0,
           "after"_a = nb::tuple(), "period"_a = nb::tuple(), "adaptive"_a = false, "factors"_a = nb::none())
      .def_rw("bandwidth", &KdeOptions::bandwidth)
      .def_ro("weights", &KdeOptions::weights)
      .def_ro("factors", &KdeOptions::factors);
  nb::class_<GridAxis>(module, "GridAxis", "Evenly spaced points from `low` to `high`, both included.")
      .def(nb::init<std::int64_t, double, double>(), "points"_a, "low"_a, "high"_a)
      .def_ro("points", &GridAxis::points)
      .def_ro("low", &GridAxis::low)
      .def_ro("high", &GridAxis::high);
}

void bind_kde_statistics(nb::module_& module) {
  module.def("choose_bandwidth", &choose_bandwidth, "queue"_a, "samples"_a, "options"_a, UntilInterrupted());
  module.def(
      "sample_spread",
      [](const Queue& queue, const ArrayView& samples, const Weights& weights, const Events& after) {
        const Spread spread = sample_spread(queue, samples, weights, after);
        return std::pair(spread.covariance, spread.effective_samples);
      },
      "queue"_a, "samples"_a, "weights"_a = nb::none(), "after"_a = nb::tuple(), UntilInterrupted());
  module.def("kde_mass", &kde_mass, "queue"_a, "samples"_a, "deviation"_a, "between"_a,
             "weights"_a = nb::none(), "after"_a = nb::tuple(), UntilInterrupted());
}

void bind_density(nb::module_& module) {
  using Numbers = const std::vector<double>&;
  const auto no_events = "after"_a = nb::tuple();
  nb::class_<Density>(module, "Density",
                      "A kernel density estimate that is fitted once. Every method blocks.")
      .def(nb::init<const Queue&, const ArrayView&, const KdeOptions&>(), "queue"_a, "samples"_a, "options"_a,
           UntilInterrupted())
      .def_prop_ro("queue", [](const Density& density) { return density.queue(); })
      .def_prop_ro("samples", [](const Density& density) { return density.samples(); })
      .def_prop_ro("options", &Density::options)
      .def("with_tolerance", &Density::with_tolerance, "tolerance"_a)
      .def("pdf", &Density::pdf, "queries"_a, "result"_a, no_events, UntilInterrupted())
      .def("logpdf", &Density::logpdf, "queries"_a, "result"_a, no_events, UntilInterrupted())
      .def("grid", &Density::grid, "axes"_a, "result"_a, "log"_a = false, UntilInterrupted())
      .def("gradient", &Density::gradient, "queries"_a, "result"_a, "log"_a = false, no_events,
           UntilInterrupted())
      .def("sample", &Density::sample, "seed"_a, "result"_a, UntilInterrupted())
      .def(
          "levels",
          [](const Density& density, Numbers masses, bool log) { return density.levels(masses, log); },
          "masses"_a, "log"_a = false, UntilInterrupted())
      .def("cdf", &Density::cdf, "queries"_a, "result"_a, no_events, UntilInterrupted())
      .def(
          "quantiles", [](const Density& density, Numbers q) { return density.quantiles(q); }, "q"_a,
          UntilInterrupted())
      .def("hdi", &Density::hdi, "mass"_a, UntilInterrupted())
      .def("highest_density_region", &Density::highest_density_region, "mass"_a, UntilInterrupted());
}

}  // namespace

void bind_kde(nb::module_& module) {
  bind_bandwidth(module);
  bind_moments(module);
  bind_options(module);
  bind_kde_statistics(module);
  bind_density(module);
  module.def(
      "kernel_width",
      [](Kernel kernel, std::int64_t d) { return static_cast<double>(detail::KernelShape(kernel, d).width); },
      "kernel"_a, "d"_a, "The distance at which r is 1, in bandwidths.");
  module.def(
      "wait_for", [](const Queue& queue) { detail::join_events(queue, {}, {}).wait(); }, "queue"_a,
      WithoutGil(), "Blocks until the queue's work has finished.");
  module.def("kde_dtypes", &kde_dtypes);
  module.def("kde_result_dtype", &kde_result_dtype, "samples"_a, "queries"_a);
  module.def("kde",
             nb::overload_cast<const Queue&, const ArrayView&, const ArrayView&, const ArrayView&,
                               const KdeOptions&>(&kde),
             "queue"_a, "samples"_a, "queries"_a, "density"_a, "options"_a, UntilInterrupted());
  module.def("grid_size", &detail::grid_size, "shape"_a);
  module.def("covering_grid", &covering_grid, "queue"_a, "samples"_a, "shape"_a, "options"_a,
             UntilInterrupted());
  module.def("kde_grid", &kde_grid, "queue"_a, "samples"_a, "grid"_a, "density"_a, "options"_a,
             UntilInterrupted());
}

}  // namespace ogive::python
