#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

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

void bind_accumulator(nb::module_& module);
void bind_adjacent_difference(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_cache_key(nb::module_& module);
void bind_call(nb::module_& module);
void bind_checks(nb::module_& module);
void bind_diff(nb::module_& module);
void bind_histogram(nb::module_& module);
void bind_histogram_arguments(nb::module_& module);
void bind_histogram_class(nb::module_& module);
void bind_kde(nb::module_& module);
void bind_operand(nb::module_& module);

}  // namespace ogive::python
