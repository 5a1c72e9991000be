// Binds Axis, the cuts that select its bins, and the functions that make edges.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "axis/even_edges.hpp"
#include "axis/traits.hpp"
#include "bindings.hpp"
#include "core/layout.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;
using detail::AxisAccess;

LastEdge last_edge(bool closed) {
  return closed ? LastEdge::closed : LastEdge::open;
}

/// Axis::index for an array on the host.
void index_each(const Axis& axis, const ArrayView& values, const ArrayView& bins) {
  check::size({"bins", bins}, values.size());
  const detail::Elements elements = detail::in_c_order(values);
  const DType dtype = values.dtype();
  for (std::int64_t i = 0; i < values.size(); ++i) {
    const std::byte* at = elements.at(i);
    Axis::Value value = detail::load_as<double>(at, dtype, elements.swapped);
    if (dtype == DType::int64) value = detail::load<std::int64_t>(at, elements.swapped);
    if (dtype == DType::uint64) value = detail::load<std::uint64_t>(at, elements.swapped);
    reinterpret_cast<std::int64_t*>(bins.data())[i] = axis.index(value);
  }
}

/// What pickles and files need to restore an axis.
void bind_saved_traits(nb::class_<Axis>& axis) {
  axis.def(
          "_of_kind",
          [](const Axis& self, AxisKind kind) {
            detail::AxisTraits traits = AxisAccess::traits(self);
            traits.kind = kind;
            return AxisAccess::with_traits(self, std::move(traits));
          },
          "kind"_a)
      .def_prop_ro("_origin",
                   [](const Axis& self) {
                     const detail::Origin origin = AxisAccess::traits(self).origin;
                     return std::pair(origin.first, origin.bins);
                   })
      .def(
          "_growing_from",
          [](const Axis& self, std::int64_t first, std::int64_t bins) {
            return AxisAccess::growing_from(self, {first, bins});
          },
          "first"_a, "bins"_a);
}

void bind_axis_class(nb::module_& module) {
  nb::enum_<AxisKind>(module, "AxisKind")
      .value("edges", AxisKind::edges)
      .value("even", AxisKind::even)
      .value("log", AxisKind::log)
      .value("integer", AxisKind::integer)
      .value("category", AxisKind::category);
  nb::class_<Axis> axis(module, "Axis", "Bins, defined by their edges. It caches its bin plans.");
  axis.def_static(
          "even",
          [](std::int64_t bins, double lo, double hi, bool closed) {
            return Axis::even(bins, lo, hi, last_edge(closed));
          },
          "bins"_a, "lo"_a, "hi"_a, "closed"_a = true, WithoutGil())
      .def_static(
          "from_edges",
          [](const ArrayView& edges, bool closed) { return Axis::from_edges(edges, last_edge(closed)); },
          "edges"_a, "closed"_a = true, WithoutGil())
      .def_static("_integer", &Axis::integer, "lo"_a, "hi"_a, "step"_a, WithoutGil())
      .def_static("_category", &Axis::category, "labels"_a, WithoutGil())
      .def_ro_static("max_bins", &Axis::max_bins)
      .def_static("_check_bins", &detail::check_bins, "bins"_a)
      .def("_circular", &Axis::circular)
      .def("_growing", &Axis::growing)
      .def("_named", &Axis::named, "name"_a, "label"_a)
      .def("_with_dictionary", &Axis::with_dictionary, "dictionary"_a)
      .def_prop_ro("bins", &Axis::bins)
      .def_prop_ro("_closed", [](const Axis& self) { return self.last_edge() == LastEdge::closed; })
      .def_prop_ro("_is_circular", &Axis::is_circular)
      .def_prop_ro("_grows", &Axis::grows)
      .def_prop_ro("_name", &Axis::name)
      .def_prop_ro("_label", &Axis::label)
      .def("_labels", &Axis::labels)
      .def(
          "edges",
          [](const Axis& self) {
            return std::visit([](const auto& edges) { return ArrayView(edges); }, self.edges());
          },
          nb::keep_alive<0, 1>())
      .def("_centers", [](const Axis& self) { return owning_view(self.centers()); })
      .def("_widths", [](const Axis& self) { return owning_view(self.widths()); })
      .def("_index", &Axis::index, "value"_a.noconvert())
      .def("_index_each", &index_each, "values"_a, "bins"_a, WithoutGil())
      .def("__eq__", &Axis::operator==, nb::is_operator(),
           nb::sig("def __eq__(self, arg: object, /) -> bool"));
  bind_saved_traits(axis);
}

void bind_cuts(nb::module_& module) {
  using Bin = std::optional<std::int64_t>;
  nb::class_<BinSlice>(module, "BinSlice")
      .def(nb::init<Bin, Bin, std::int64_t>(), "start"_a = nb::none(), "stop"_a = nb::none(), "rebin"_a = 1);
  nb::class_<BinSum>(module, "BinSum")
      .def(nb::init<Bin, Bin>(), "start"_a = nb::none(), "stop"_a = nb::none());
  nb::class_<BinList>(module, "BinList").def(nb::init<std::vector<std::int64_t>>(), "bins"_a);
}

}  // namespace

void bind_axis(nb::module_& module) {
  bind_axis_class(module);
  bind_cuts(module);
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

}  // namespace ogive::python
