#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "bindings.hpp"
#include "core/interrupt.hpp"
#include "kde/arguments.hpp"
#include "kde/bandwidth/spread.hpp"
#include "numeric/exact.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;
using Weights = std::optional<ArrayView>;

/// Runs Python's signal handlers, and throws what they raise.
void poll_signals() {
  const GilHeld held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

struct PollingSignals : detail::Interruptible {
  PollingSignals() : Interruptible(poll_signals) {}
};

using UntilInterrupted = nb::call_guard<GilReleased, PollingSignals>;

/// Python has no long double, so NumPy reads them from bytes.
template <class Compute>
nb::bytes as_long_doubles(Compute compute) {
  std::vector<long double> values;
  {
    const GilReleased unlocked;
    values = compute();
  }
  return nb::bytes(values.data(), values.size() * sizeof(long double));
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
            new (self) Interval{detail::exact(low), detail::exact(high)};
          },
          "low"_a, "high"_a);
  nb::class_<KdeOptions>(module, "KdeOptions")
      .def(nb::init<Bandwidth, Weights, Kernel, std::vector<Interval>, bool, bool, double, Events>(),
           "bandwidth"_a = Bandwidth(), "weights"_a = nb::none(), "kernel"_a = Kernel::gaussian,
           "bounds"_a = nb::tuple(), "log"_a = false, "leave_one_out"_a = false, "tolerance"_a = 0.0,
           "after"_a = nb::tuple())
      .def_rw("bandwidth", &KdeOptions::bandwidth);
  nb::class_<GridAxis>(module, "GridAxis", "Evenly spaced points from `low` to `high`, both included.")
      .def(nb::init<std::int64_t, double, double>(), "points"_a, "low"_a, "high"_a)
      .def_ro("points", &GridAxis::points)
      .def_ro("low", &GridAxis::low)
      .def_ro("high", &GridAxis::high);
}

void bind_statistics(nb::module_& module) {
  module.def("choose_bandwidth", &choose_bandwidth, "queue"_a, "samples"_a, "options"_a, UntilInterrupted());
  module.def(
      "sample_spread",
      [](const Queue& queue, const ArrayView& samples, const Weights& weights, const Events& after) {
        const Spread spread = sample_spread(queue, samples, weights, after);
        return std::pair(spread.covariance, spread.effective_samples);
      },
      "queue"_a, "samples"_a, "weights"_a = nb::none(), "after"_a = nb::tuple(), UntilInterrupted());
  module.def(
      "part_moments",
      [](const Queue& queue, const ArrayView& samples, const Weights& weights) {
        return as_long_doubles([&] {
          const detail::PartMoments part = detail::part_moments(queue, samples, weights);
          std::vector all{part.total, part.heaviest, part.squares, part.pairs};
          for (const auto& more : {part.mean, part.residue, part.scatter})
            all.insert(all.end(), more.begin(), more.end());
          return all;
        });
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def("total_weight", [](const Queue& queue, const ArrayView& weights) {
    return as_long_doubles([&] { return std::vector{detail::total_weight(queue, weights)}; });
  });
  module.def("kde_mass", &kde_mass, "queue"_a, "samples"_a, "deviation"_a, "between"_a,
             "weights"_a = nb::none(), "after"_a = nb::tuple(), UntilInterrupted());
}

}  // namespace

void bind_kde(nb::module_& module) {
  bind_bandwidth(module);
  bind_options(module);
  bind_statistics(module);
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
