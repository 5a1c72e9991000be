#pragma once

// Dispatch from a run-time dtype to a C++ type. Each function picks a type T and calls `visit(T{})`.

#include <cstdint>

#include "ogive/dtype.hpp"

namespace ogive::detail {

/// Picks the unsigned integer of `width` bytes.
template <class Visit>
decltype(auto) with_bits(int width, Visit visit) {
  switch (width) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

/// Picks a float type itself, or else an unsigned integer, so that signed and unsigned share kernels.
template <class Visit>
decltype(auto) with_storage(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::float16: return visit(Float16{});
    case DType::bfloat16: return visit(BFloat16{});
    case DType::float32: return visit(float{});
    case DType::float64: return visit(double{});
    default: return with_bits(size_of(dtype), visit);
  }
}

/// Picks among the types that a histogram's real totals can have.
template <class Visit>
decltype(auto) with_total(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::int64: return visit(std::int64_t{});
    case DType::uint64: return visit(std::uint64_t{});
    case DType::float32: return visit(float{});
    default: return visit(double{});
  }
}

}  // namespace ogive::detail
