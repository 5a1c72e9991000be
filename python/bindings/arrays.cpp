#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "core/backend.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "exchange.hpp"
#include "operand.hpp"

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

std::shared_ptr<const void> owner_of(nb::handle object) {
  return owner_of(object.inc_ref().ptr(), [](PyObject* ended) { Py_DECREF(ended); });
}

/// An array's memory by Python's buffer protocol, or null with a Python error set.
std::shared_ptr<const Py_buffer> buffer_of(nb::handle array, int flags) {
  auto buffer = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(array.ptr(), buffer.get(), flags) != 0) return nullptr;
  return std::static_pointer_cast<const Py_buffer>(owner_of(
      buffer.release(), [](Py_buffer* ended) { PyBuffer_Release(std::unique_ptr<Py_buffer>(ended).get()); }));
}

ArrayView view_of(std::shared_ptr<const Py_buffer> buffer, DType dtype, bool swapped) {
  const Py_buffer& info = *buffer;
  return {info.buf,
          dtype,
          Shape(info.shape, info.shape + info.ndim),
          {.strides = Shape(info.strides, info.strides + info.ndim),
           .writable = info.readonly == 0,
           .swapped = swapped,
           .owner = std::move(buffer)}};
}

/// The caller gives the dtype, because datetimes have no format code.
ArrayView view_of_buffer(nb::handle array, DType dtype, bool swapped) {
  std::shared_ptr<const Py_buffer> buffer = buffer_of(array, PyBUF_STRIDES);
  if (!buffer) throw nb::python_error();
  if (buffer->itemsize != size_of(dtype))
    throw UnsupportedType(Refusal{"dtype", "expected the width of the array's elements"});
  return view_of(std::move(buffer), dtype, swapped);
}

ArrayView view_of_pointer(std::uintptr_t address, DType dtype, Shape shape, Shape strides,
                          std::string_view device, bool writable, nb::handle owner) {
  ViewOptions options{.strides = std::move(strides), .device = parse_device(device), .writable = writable};
  if (!owner.is_none()) options.owner = owner_of(owner);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {reinterpret_cast<const void*>(address), dtype, std::move(shape), std::move(options)};
}

std::optional<DType> find_dtype(nb::dlpack::dtype given) {
  using Code = nb::dlpack::dtype_code;
  using enum DType;
  const auto one_of = [&](std::initializer_list<DType> candidates) -> std::optional<DType> {
    const DType* found =
        std::ranges::find(candidates, given.bits, [](DType dtype) { return 8 * size_of(dtype); });
    return found != candidates.end() && given.lanes == 1 ? std::optional(*found) : std::nullopt;
  };
  switch (static_cast<Code>(given.code)) {
    case Code::Int: return one_of({int8, int16, int32, int64});
    case Code::UInt: return one_of({uint8, uint16, uint32, uint64});
    case Code::Float: return one_of({float16, float32, float64});
    case Code::Bfloat: return one_of({bfloat16});
    case Code::Complex: return one_of({complex64, complex128});
    case Code::Float8_E4M3FN: return one_of({float8_e4m3fn});
    case Code::Float8_E5M2: return one_of({float8_e5m2});
    case Code::Bool: return one_of({boolean});
    default: return std::nullopt;
  }
}

/// The dtype that a buffer's format code stands for, if it is a number in native byte order.
std::optional<DType> find_dtype(const Py_buffer& buffer) {
  using Code = nb::dlpack::dtype_code;
  const std::string_view format = buffer.format != nullptr ? buffer.format : "";
  const auto is_among = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format) != std::string_view::npos;
  };
  const auto as = [&](Code code) {
    return find_dtype({static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * buffer.itemsize), 1});
  };
  if (is_among("efd")) return as(Code::Float);
  if (is_among("bhilq")) return as(Code::Int);
  if (is_among("BHILQ")) return as(Code::UInt);
  if (format == "Zf" || format == "Zd") return as(Code::Complex);
  return format == "?" ? as(Code::Bool) : std::nullopt;
}

DType dtype_of_dlpack(std::string_view argument, nb::dlpack::dtype given) {
  if (const std::optional<DType> found = find_dtype(given)) return *found;
  constexpr std::array kinds{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  std::string found =
      given.code < kinds.size() ? kinds.at(given.code) : detail::concat("kind ", +given.code, " of ");
  if (found != "bool" || given.bits != 8) found += std::to_string(given.bits);
  if (given.lanes != 1) found += detail::concat(" x ", given.lanes);
  detail::refuse<UnsupportedType>(argument, "bools or numbers", {"the DLPack type ", found});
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

ArrayView in_float32(const ArrayView& narrow) {
  check::on_device(cpu_queue(), {"array", narrow});
  const detail::Elements elements = detail::in_c_order(narrow);
  std::vector<float> wide(narrow.size());
  for (std::int64_t i = 0; i < narrow.size(); ++i)
    wide[i] = static_cast<float>(detail::load_as<double>(elements.at(i), narrow.dtype(), elements.swapped));
  return owning_view(std::move(wide));
}

}  // namespace

std::optional<ArrayView> try_view_of_buffer(nb::handle array) {
  std::shared_ptr<const Py_buffer> buffer = buffer_of(array, PyBUF_STRIDES | PyBUF_FORMAT);
  if (!buffer) PyErr_Clear();
  const std::optional<DType> dtype = buffer ? find_dtype(*buffer) : std::nullopt;
  return dtype ? std::optional(view_of(std::move(buffer), *dtype, false)) : std::nullopt;
}

const ExchangeFunctions* exchange_functions_of(nb::handle kind) {
  constexpr const char* label = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(kind, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), label) == 0) return nullptr;
  const auto* functions = static_cast<const ExchangeFunctions*>(PyCapsule_GetPointer(capsule.ptr(), label));
  return functions->major_version == 1 && functions->describe != nullptr ? functions : nullptr;
}

std::optional<ArrayView> try_view_by_exchange(const ExchangeFunctions& functions, nb::handle array) {
  nb::dlpack::dltensor tensor;
  if (functions.describe(array.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const std::optional<DType> dtype = find_dtype(tensor.dtype);
  constexpr std::array kinds{DeviceKind::cpu, DeviceKind::cuda, DeviceKind::hip};
  const auto* kind = std::ranges::find(kinds, tensor.device.device_type, dlpack_type_of);
  const bool is_empty = std::count(tensor.shape, tensor.shape + tensor.ndim, 0) > 0;
  if (!dtype || kind == kinds.end() || (tensor.data == nullptr && !is_empty) ||
      (tensor.strides == nullptr && tensor.ndim > 0))
    return std::nullopt;
  const bool on_host = *kind == DeviceKind::cpu;
  // A device array needs no owner: its stream orders any reuse of its memory.
  ViewOptions options{.strides = Shape(tensor.strides, tensor.strides + tensor.ndim),
                      .device = on_host ? Device{} : Device{*kind, tensor.device.device_id},
                      .writable = true,
                      .owner = on_host ? owner_of(array) : nullptr};
  for (std::int64_t& stride : options.strides) stride *= size_of(*dtype);
  return ArrayView(static_cast<std::byte*>(tensor.data) + tensor.byte_offset, *dtype,
                   Shape(tensor.shape, tensor.shape + tensor.ndim), std::move(options));
}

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
  module.def("in_float32", &in_float32, "narrow"_a, WithoutGil(), "A flat float32 copy of a host array.");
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
