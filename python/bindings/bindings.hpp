#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "core/interrupt.hpp"
#include "gil.hpp"
#include "ogive/ogive.hpp"

namespace ogive::python {

namespace nb = nanobind;
using WithoutGil = nb::call_guard<GilReleased>;

/// Runs Python's signal handlers, and throws what they raise.
inline void poll_signals() {
  const GilHeld held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

struct PollingSignals : detail::Interruptible {
  PollingSignals() : Interruptible(poll_signals) {}
};

/// Releases the GIL, and lets Ctrl-C stop the call.
using UntilInterrupted = nb::call_guard<GilReleased, PollingSignals>;

/// A string for a static variable, which saves making one for each look-up. It is never released.
inline nb::handle interned(const char* text) {
  return PyUnicode_InternFromString(text);
}

/// A shape or strides as NumPy gives them: tuple[int, ...].
inline nb::typed<nb::tuple, std::int64_t, nb::ellipsis> as_tuple(const Shape& shape) {
  return nb::tuple(nb::cast(shape));
}

template <class T>
ArrayView owning_view(std::vector<T> elements) {
  const auto owner = std::make_shared<const std::vector<T>>(std::move(elements));
  return {owner->data(), dtype_of<T>, {std::ssize(*owner)}, {.owner = owner}};
}

/// Binds the members that Histogram and Profile share.
template <class Binned>
void bind_binned(nb::class_<Binned>& binding) {
  using namespace nb::literals;
  binding.def(nb::init<std::vector<Axis>, const Queue&>(), "axes"_a, "queue"_a, WithoutGil())
      .def(
          "copy", [](const Binned& self, const Queue& queue) { return Binned(self, queue); }, "queue"_a,
          WithoutGil())
      .def(
          "device", [](const Binned& self) { return to_string(self.queue().device()); }, WithoutGil())
      .def("move_to", &Binned::move_to, "queue"_a, WithoutGil())
      .def("axes", [](const Binned& self) { return self.axes(); })
      .def("shape", &Binned::shape, "flow"_a, WithoutGil())
      .def("weighted", &Binned::weighted, WithoutGil())
      .def(
          "add", [](Binned& self, const Binned& other) { self += other; }, "other"_a, WithoutGil())
      .def("project", &Binned::project, "axes"_a, WithoutGil())
      .def("select", &Binned::select, "cuts"_a, WithoutGil())
      .def("reset", &Binned::reset, WithoutGil());
}

void bind_accumulator(nb::module_& module);
void bind_adjacent_difference(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_axis(nb::module_& module);
void bind_cache_key(nb::module_& module);
void bind_call(nb::module_& module);
void bind_checks(nb::module_& module);
void bind_dictionary(nb::module_& module);
void bind_diff(nb::module_& module);
void bind_histogram(nb::module_& module);
void bind_histogram_arguments(nb::module_& module);
void bind_histogram_class(nb::module_& module);
void bind_kde(nb::module_& module);
void bind_operand(nb::module_& module);
void bind_quantile(nb::module_& module);
void bind_statistics(nb::module_& module);
void bind_tensor_operators(nb::module_& module);
void bind_xla_operators(nb::module_& module);

}  // namespace ogive::python
