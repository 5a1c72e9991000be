#pragma once

// DLPack's C exchange functions, which give an array's memory, stream and allocator with no call into Python.
// The structs have the layout of DLPack 1.3.

#include <nanobind/ndarray.h>

#include <array>
#include <cstdint>
#include <optional>

#include "bindings.hpp"

namespace ogive::python {

/// DLManagedTensorVersioned.
struct ManagedTensor {
  std::array<std::uint32_t, 2> version;
  void* context;
  void (*release)(ManagedTensor* self);
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

/// DLPackExchangeAPI: the table of one array class. Each function returns 0 if it succeeds.
struct ExchangeFunctions {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  const void* earlier_version;
  int (*allocate)(nb::dlpack::dltensor* like, ManagedTensor** made, void* context,
                  void (*report)(void* context, const char* kind, const char* message));
  std::array<const void*, 2> conversions;
  /// It neither waits for the array's stream nor keeps the array. This and the next set a Python error if
  /// they fail.
  int (*describe)(void* array, nb::dlpack::dltensor* description);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_index, void** stream);
};

/// The table in a class's `__dlpack_c_exchange_api__`, or null if it has none that can describe an array.
const ExchangeFunctions* exchange_functions_of(nb::handle kind);

/// A writable view through that table, or nothing if the array has no memory, dtype or device that Ogive
/// knows.
std::optional<ArrayView> try_view_by_exchange(const ExchangeFunctions& functions, nb::handle array);

/// DLPack's number for the CPU, CUDA or HIP.
inline std::int32_t dlpack_type_of(DeviceKind kind) {
  return kind == DeviceKind::cuda  ? nb::device::cuda::value
         : kind == DeviceKind::hip ? nb::device::rocm::value
                                   : nb::device::cpu::value;
}

}  // namespace ogive::python
