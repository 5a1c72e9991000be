#include "bindings.hpp"

void ogive::python::bind_histogram_class(nb::module_& /*module*/) {}
