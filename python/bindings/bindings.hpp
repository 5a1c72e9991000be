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

/// A shape or strides as NumPy gives them: tuple[int, ...].
inline nb::typed<nb::tuple, std::int64_t, nb::ellipsis> as_tuple(const Shape& shape) {
  return nb::tuple(nb::cast(shape));
}

/// A histogram's coordinates as Python passes them.
using SamplesAndAxes = std::vector<std::pair<ArrayView, Axis>>;

inline std::vector<Coordinate> coordinates_of(const SamplesAndAxes& pairs) {
  std::vector<Coordinate> coordinates;
  coordinates.reserve(pairs.size());
  for (const auto& [samples, axis] : pairs) coordinates.push_back({samples, axis});
  return coordinates;
}

void bind_accumulator(nb::module_& module);
void bind_adjacent_difference(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_checks(nb::module_& module);
void bind_diff(nb::module_& module);
void bind_histogram(nb::module_& module);
void bind_histogram_class(nb::module_& module);
void bind_kde(nb::module_& module);

}  // namespace ogive::python
