#include "bindings.hpp"

void ogive::python::bind_diff(nb::module_& /*module*/) {}
