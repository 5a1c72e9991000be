#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "gil.hpp"
#include "ogive/ogive.hpp"

namespace ogive::python {

namespace nb = nanobind;
using WithoutGil = nb::call_guard<GilReleased>;

/// A shape or strides as NumPy gives them: tuple[int, ...].
inline nb::typed<nb::tuple, std::int64_t, nb::ellipsis> as_tuple(const Shape& shape) {
  return nb::tuple(nb::cast(shape));
}

void bind_adjacent_difference(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_checks(nb::module_& module);
void bind_diff(nb::module_& module);
void bind_histogram(nb::module_& module);
void bind_histogram_class(nb::module_& module);
void bind_kde(nb::module_& module);

}  // namespace ogive::python
