#pragma once

#include <cstddef>
#include <cstdint>

#include "numeric/elements.hpp"
#include "ogive/detail/portable.hpp"

namespace ogive::detail {

/// A view of n points in d dimensions, for host and device: an (n, d) array of any real dtype and layout.
struct Points {
  const std::byte* data = nullptr;
  DType dtype = DType::float64;
  bool swapped = false;
  std::int64_t count = 0;
  std::int64_t dimensions = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;

  OGIVE_PORTABLE const std::byte* at(std::int64_t row, std::int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }

  template <class Real>
  OGIVE_PORTABLE Real read(std::int64_t row, std::int64_t column, Real centre = 0) const {
    return load_as<Real>(at(row, column), dtype, swapped, centre);
  }

  /// Whether every element can be read through a plain pointer to Real.
  template <class Real>
  bool holds() const {
    const auto address = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(data));
    return dtype == dtype_of<Real> && !swapped && (address | row_stride | column_stride) % sizeof(Real) == 0;
  }
};

}  // namespace ogive::detail
