#include <nanobind/stl/pair.h>

#include "bindings.hpp"

namespace ogive::python {
namespace {

using Named = std::vector<std::pair<std::string, std::optional<ArrayView>>>;

check::Arguments arguments(const Named& arrays) {
  check::Arguments list;
  for (const auto& [label, array] : arrays) list.add({label, array});
  return list;
}

/// Wraps a check so that Python passes its arrays as a list of (name, view) pairs.
template <class... Values>
auto on_list(void (*check)(const check::Arguments&, Values...)) {
  return [check](const Named& arrays, Values... values) { check(arguments(arrays), values...); };
}

}  // namespace

void bind_checks(nb::module_& module) {
  module.def("check_writable", on_list(check::writable));
  module.def("check_c_contiguous", on_list(check::c_contiguous));
  module.def("check_ndim", on_list(check::ndim));
  module.def("check_max_ndim", on_list(check::max_ndim));
  module.def("check_min_size", on_list(check::min_size));
  module.def("check_dtype", on_list(check::dtype));
  module.def("check_same_dtype", on_list(check::same_dtype));
  module.def("check_same_size", on_list(check::same_size));
  module.def("check_on_device",
             [](const Queue& queue, const Named& arrays) { check::on_device(queue, arguments(arrays)); });
  module.def("check_no_overlap", [](const Named& inputs, const Named& outputs) {
    check::no_overlap(arguments(inputs), arguments(outputs));
  });
  module.def("check_common", [](const Queue& queue, const Named& inputs, const Named& outputs) {
    check::common(queue, arguments(inputs), arguments(outputs));
  });
}

}  // namespace ogive::python
