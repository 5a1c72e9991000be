// Binds Operand, and the checks that every call makes of its arguments' classes. In Python these would cost
// more than counting thousands of samples. The commonest arrays are viewed here, and all others by their
// adapters.

#include "operand.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/typing.h>

#include <algorithm>
#include <bitset>
#include <string>
#include <tuple>
#include <unordered_map>

#include "exchange.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;

/// A class of arrays that can be viewed with no help from its adapter.
struct DirectClass {
  nb::handle library;
  const ExchangeFunctions* exchange;  ///< null for the buffer protocol
  nb::handle accepts;                 ///< None, or says whether an array at an address needs no more checks
};

using DTypes = std::bitset<detail::dtype_count>;

/// The references in here are never released, since Python may be gone before a static is destroyed.
struct Registry {
  std::unordered_map<PyObject*, DirectClass> classes;
  std::unordered_map<PyObject*, DTypes> dtypes;  ///< the results of the `supported` functions
  Helpers helpers;
};

Registry& registry() {
  static Registry all;
  return all;
}

const DirectClass* direct_class_of(nb::handle array) {
  const auto found = registry().classes.find(array.type().ptr());
  return found != registry().classes.end() ? &found->second : nullptr;
}

std::optional<ArrayView> try_view(const DirectClass* kind, nb::handle array) {
  if (kind == nullptr) return std::nullopt;
  return kind->exchange != nullptr ? try_view_by_exchange(*kind->exchange, array) : try_view_of_buffer(array);
}

bool is_supported(DType dtype, nb::handle supported) {
  if (supported.is_none()) return true;
  auto found = registry().dtypes.find(supported.ptr());
  if (found == registry().dtypes.end()) {
    DTypes all;
    for (const DType each : nb::cast<std::vector<DType>>(supported()))
      all.set(static_cast<std::size_t>(each));
    found = registry().dtypes.emplace(supported.inc_ref().ptr(), all).first;
  }
  return found->second[static_cast<std::size_t>(dtype)];
}

Operand column_of(const Operand& table, std::int64_t index) {
  const auto column = [&](const ArrayView& view) {
    return view.restrided({view.shape().begin(), view.shape().end() - 1},
                          {view.strides().begin(), view.strides().end() - 1}, index * view.strides().back());
  };
  if (table.view.ndim() == 0) throw nb::index_error();
  std::vector<ArrayView> nulls = table.nulls;
  std::ranges::transform(nulls, nulls.begin(), column);
  const std::string name = std::string(table.name.c_str()) + "[:, " + std::to_string(index) + "]";
  return {nb::str(name.c_str(), name.size()), table.array, table.library, column(table.view),
          std::move(nulls)};
}

Operand spread(const Operand& operand, const std::vector<std::size_t>& dimensions, const Shape& shape) {
  const auto repeated = [&](const ArrayView& view) {
    Shape strides(shape.size());
    for (std::size_t i = 0; i < dimensions.size(); ++i) {
      if (shape.at(dimensions[i]) != view.shape().at(i)) throw nb::index_error();
      strides[dimensions[i]] = view.strides()[i];
    }
    return view.restrided(shape, strides);
  };
  Operand result = operand;
  result.view = repeated(operand.view);
  std::ranges::transform(result.nulls, result.nulls.begin(), repeated);
  return result;
}

void view_directly(nb::handle kind, nb::handle library, bool by_buffer, nb::handle accepts) {
  const ExchangeFunctions* exchange = by_buffer ? nullptr : exchange_functions_of(kind);
  if (by_buffer || exchange != nullptr)
    registry().classes.insert_or_assign(kind.inc_ref().ptr(),
                                        DirectClass{library.inc_ref(), exchange, accepts.inc_ref()});
}

/// Lists that are nested deeper than `depth` count as having some other class.
bool all_of_classes(nb::handle classes, nb::handle value, int depth) {
  if (!PyList_CheckExact(value.ptr()) && !PyTuple_CheckExact(value.ptr()))
    return PySet_Contains(classes.ptr(), value.type().ptr()) == 1;
  for (Py_ssize_t i = 0; depth > 0 && i < PySequence_Fast_GET_SIZE(value.ptr()); ++i) {
    if (!all_of_classes(classes, nb::borrow(PySequence_Fast_GET_ITEM(value.ptr(), i)), depth - 1))
      return false;
  }
  return depth > 0;
}

}  // namespace

const Helpers& helpers() {
  return registry().helpers;
}

Operand operand_of(const nb::str& name, nb::handle array, nb::handle supported, bool masked, bool detached) {
  const DirectClass* kind = direct_class_of(array);
  if (std::optional<ArrayView> view = try_view(kind, array);
      view && is_supported(view->dtype(), supported) &&
      (kind->accepts.is_none() ||
       nb::cast<bool>(kind->accepts(array, reinterpret_cast<std::uintptr_t>(view->data())))))
    return {name, nb::borrow(array), nb::borrow(kind->library), std::move(*view), {}};
  auto [accepted, library, view, nulls] =
      nb::cast<std::tuple<nb::object, nb::object, ArrayView, std::vector<ArrayView>>>(
          helpers().adapt(name, array, supported, masked, detached));
  return {name, std::move(accepted), std::move(library), std::move(view), std::move(nulls)};
}

ArrayView view_to_fill(nb::handle array) {
  std::optional<ArrayView> view = try_view(direct_class_of(array), array);
  return view ? std::move(*view) : nb::cast<ArrayView>(helpers().view_to_fill(array));
}

void bind_operand(nb::module_& module) {
  nb::class_<Operand>(
      module, "Operand",
      "An array argument: its name, library and `ArrayView`. Only input that is no array is copied.\n\n"
      "`supported` is a function that lists the dtypes allowed. With `masked`, the list `nulls` holds a "
      "view of the array's mask, if any. Otherwise a masked value raises. `detached` accepts an array that "
      "needs a gradient, for a result that cannot depend on one.")
      .def(
          "__init__",
          [](Operand* self, const nb::str& name, nb::handle array, nb::handle supported, bool masked,
             bool detached) { new (self) Operand(operand_of(name, array, supported, masked, detached)); },
          "name"_a, "array"_a.none(), "supported"_a.none() = nb::none(), "masked"_a = false,
          "detached"_a = false)
      .def_ro("name", &Operand::name)
      .def_prop_ro("array", [](const Operand& self) { return nb::borrow<nb::any>(self.array); })
      .def_prop_ro("library", [](const Operand& self) { return nb::borrow<nb::any>(self.library); })
      .def_ro("view", &Operand::view)
      .def_ro("nulls", &Operand::nulls)
      .def_prop_ro("on_host", [](const Operand& self) { return self.view.device() == Device{}; })
      .def_prop_ro("device", [](const Operand& self) { return to_string(self.view.device()); })
      .def_prop_ro("shape", [](const Operand& self) { return as_tuple(self.view.shape()); })
      .def("spread", &spread, "dimensions"_a, "shape"_a,
           "A copy whose views lie along those dimensions of `shape`, and repeat along the others.")
      .def("column", &column_of, "index"_a,
           "A copy whose `view` and `nulls` cover one index of the last dimension. `array` stays whole.");
  module.def(
      "use_helpers",
      [](nb::handle adapt, nb::handle view_to_fill, nb::handle queue_on, nb::handle device_name,
         nb::handle positive_int32, nb::handle device_array) {
        registry().helpers = {adapt.inc_ref(),       view_to_fill.inc_ref(),   queue_on.inc_ref(),
                              device_name.inc_ref(), positive_int32.inc_ref(), device_array.inc_ref()};
      },
      "adapt"_a, "view_to_fill"_a, "queue_on"_a, "device_name"_a, "positive_int32"_a, "device_array"_a,
      "`adapt(name, array, supported, masked, detached)` returns the array, library, view and nulls of an "
      "Operand, and "
      "`view_to_fill(array)` a writable view of a new result. The others are those of _arrays/ with these "
      "names.");
  module.def("view_directly", &view_directly, "kind"_a, "library"_a, "by_buffer"_a,
             "accepts"_a.none() = nb::none(),
             "Lets Operand view arrays of exactly this class by the buffer protocol, or else by DLPack's C "
             "functions "
             "if it has them. `accepts(array, address)` may send an array to `adapt` all the same.");
  module.def("view_to_fill", &view_to_fill, "array"_a,
             "A writable view of a newly allocated result, even if its library's arrays are immutable.");
  module.def(
      "all_of_classes",
      [](const nb::set& classes, const nb::args& values) { return all_of_classes(classes, values, 4); },
      nb::sig("def all_of_classes(classes: set[typing.Any], /, *values: object) -> bool"),
      "Whether every value, and every item of a list or tuple among them, has one of the classes.");
}

}  // namespace ogive::python
