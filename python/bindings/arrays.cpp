#include <nanobind/ndarray.h>

#include <array>
#include <cstdint>
#include <memory>

#include "bindings.hpp"
#include "core/backend.hpp"
#include "core/text.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;

/// An owner for an ArrayView. It calls `release`, holding the GIL, once no view or pending work uses the
/// memory.
template <class T, class Release>
std::shared_ptr<const void> owner_of(T* held, Release release) {
  return {held, [release](T* ended) {
            if (!nb::is_alive()) return;
            const GilHeld locked;
            release(ended);
          }};
}

/// A view through Python's buffer protocol. The caller gives the dtype, because datetimes have no format
/// code.
ArrayView view_of_buffer(nb::handle array, DType dtype, bool swapped) {
  auto buffer = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(array.ptr(), buffer.get(), PyBUF_STRIDES) != 0) throw nb::python_error();
  const Py_buffer& info = *buffer;
  auto owner = owner_of(buffer.release(),
                        [](Py_buffer* ended) { PyBuffer_Release(std::unique_ptr<Py_buffer>(ended).get()); });
  if (info.itemsize != size_of(dtype))
    throw UnsupportedType(Refusal{"dtype", "expected the width of the array's elements"});
  return {info.buf,
          dtype,
          Shape(info.shape, info.shape + info.ndim),
          {.strides = Shape(info.strides, info.strides + info.ndim),
           .writable = info.readonly == 0,
           .swapped = swapped,
           .owner = std::move(owner)}};
}

ArrayView view_of_pointer(std::uintptr_t address, DType dtype, Shape shape, Shape strides,
                          std::string_view device, bool writable, nb::handle owner) {
  ViewOptions options{.strides = std::move(strides), .device = parse_device(device), .writable = writable};
  if (!owner.is_none())
    options.owner = owner_of(owner.inc_ref().ptr(), [](PyObject* ended) { Py_DECREF(ended); });
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {reinterpret_cast<const void*>(address), dtype, std::move(shape), std::move(options)};
}

/// Matches by name: DLPack's type code followed by the number of bits spells NumPy's name, such as "float32".
DType dtype_of_dlpack(std::string_view argument, nb::dlpack::dtype given) {
  constexpr std::array kinds{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  std::string wanted =
      given.code < kinds.size() ? kinds.at(given.code) : detail::concat("kind ", +given.code, " of ");
  if (wanted != "bool" || given.bits != 8) wanted += std::to_string(given.bits);
  if (given.lanes != 1) wanted += detail::concat(" x ", given.lanes);
  for (int i = 0; i < detail::dtype_count; ++i) {
    if (name(static_cast<DType>(i)) == wanted) return static_cast<DType>(i);
  }
  detail::refuse<UnsupportedType>(argument, "bools or numbers", {"the DLPack type ", wanted});
}

/// Takes over a DLPack capsule of memory on a GPU of kind `kind`.
ArrayView view_of_dlpack(std::string_view argument, const nb::ndarray<nb::ro>& array, std::string_view kind) {
  const DType dtype = dtype_of_dlpack(argument, array.dtype());
  Shape strides(array.stride_ptr(), array.stride_ptr() + array.ndim());
  for (std::int64_t& stride : strides) stride *= size_of(dtype);
  // Ogive asks for unversioned capsules, in which DLPack forbids read-only arrays, so the view is writable.
  return {array.data(),
          dtype,
          Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()),
          {.strides = std::move(strides),
           .device = {parse_device(kind).kind, array.device_id()},
           .writable = true,
           .owner = owner_of(new nb::ndarray<nb::ro>(array), std::default_delete<nb::ndarray<nb::ro>>())}};
}

std::string cuda_device_of(std::string_view argument, std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return to_string(detail::device_of(argument, DeviceKind::cuda, reinterpret_cast<const void*>(address)));
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType");
  for (int i = 0; i < detail::dtype_count; ++i) {
    dtypes.value(std::string(name(static_cast<DType>(i))).c_str(), static_cast<DType>(i));
  }
  module.def("refuse_dtype", &detail::refuse_dtype, "argument"_a, "found"_a, "supported"_a,
             nb::sig("def refuse_dtype(argument: str, found: str, supported: "
                     "collections.abc.Sequence[DType]) -> typing.NoReturn"));
  module.def("view_of_dlpack", &view_of_dlpack, "argument"_a, "capsule"_a.noconvert(), "kind"_a,
             nb::sig("def view_of_dlpack(argument: str, capsule: object, kind: str) -> ArrayView"));
  module.def("cuda_device_of", &cuda_device_of, "argument"_a, "address"_a, WithoutGil());
  module.def(
      "wait_for_queue", [](const Queue& queue) { detail::join_events(queue, {}, {}).wait(); }, "queue"_a,
      WithoutGil());

  nb::class_<ArrayView>(module, "ArrayView", "Elements in someone else's memory. Strides are in bytes.")
      .def_static("of_buffer", &view_of_buffer, "array"_a, "dtype"_a, "swapped"_a = false)
      .def_static("of_pointer", &view_of_pointer, "address"_a, "dtype"_a, "shape"_a,
                  "strides"_a = nb::tuple(), "device"_a = "cpu", "writable"_a = false, "owner"_a = nb::none())
      .def("restrided", &ArrayView::restrided, "shape"_a, "strides"_a, "offset"_a = 0)
      .def_prop_ro("address",
                   [](const ArrayView& view) { return reinterpret_cast<std::uintptr_t>(view.data()); })
      .def_prop_ro("dtype", &ArrayView::dtype)
      .def_prop_ro("shape", [](const ArrayView& view) { return as_tuple(view.shape()); })
      .def_prop_ro("strides", [](const ArrayView& view) { return as_tuple(view.strides()); })
      .def_prop_ro("size", &ArrayView::size)
      .def_prop_ro("device", [](const ArrayView& view) { return to_string(view.device()); })
      .def_prop_ro("writable", &ArrayView::writable);
}

}  // namespace ogive::python
