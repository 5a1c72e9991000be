#pragma once

#include <optional>
#include <vector>

#include "bindings.hpp"

namespace ogive::python {

/// An array argument of a Python function.
struct Operand {
  nb::str name;
  nb::object array;
  nb::object library;  ///< its adapter, from _arrays/libraries/
  ArrayView view;
  std::vector<ArrayView> nulls;  ///< its mask, if it has one
};

/// What _arrays/call.py gives the bindings to call. Its `_core.use_helpers` says what each is.
struct Helpers {
  nb::handle adapt;
  nb::handle view_to_fill;
  nb::handle queue_on;
  nb::handle device_name;
  nb::handle positive_int32;
  nb::handle device_array;
};

const Helpers& helpers();

/// `supported` is None or a function that lists the dtypes allowed.
Operand operand_of(const nb::str& name, nb::handle array, nb::handle supported, bool masked,
                   bool detached = false);

/// A writable view of a newly allocated result, even if its library's arrays are immutable.
ArrayView view_to_fill(nb::handle array);

/// A view through the buffer protocol, or nothing unless the array holds numbers in native byte order.
std::optional<ArrayView> try_view_of_buffer(nb::handle array);

}  // namespace ogive::python
