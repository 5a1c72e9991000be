#pragma once

// From slots (axis/locator.hpp) to cells, for host and device code. Cells are numbered in C order: each axis
// turns a sample's slot into an index, and adds index * stride to the sample's cell number. A sample that is
// masked or outside an axis gets the number `none`, which is above every cell's, and later axes keep that.

#include <cstdint>
#include <type_traits>

#include "numeric/floats.hpp"
#include "ogive/detail/portable.hpp"

namespace ogive::detail {

/// How one axis's slots become indices, and so contribute to cell numbers.
struct IndexRule {
  std::uint32_t shift = 0;   ///< index = slot + shift, modulo 2^32
  std::uint32_t extent = 0;  ///< an index at or above this is outside the axis
  std::uint32_t stride = 1;
  bool marks_nan = false;  ///< NaN goes to the last index, not to underflow

  /// `slot`, or the slot of the NaN bin if `value` is NaN. The only integer type with a NaN is time64.
  template <class Value>
  OGIVE_PORTABLE std::uint32_t with_nan(Value value, std::uint32_t slot) const {
    bool nan = false;
    if constexpr (std::is_floating_point_v<Value>) {
      nan = !(value <= infinity<Value>);
    } else if constexpr (sizeof(Value) == 8) {
      nan = value == Value{1} << 63U;
    }
    return marks_nan && nan ? extent - 1 - shift : slot;
  }

  OGIVE_PORTABLE std::uint32_t index(std::uint32_t slot, bool from_end = false) const {
    return from_end ? extent - 1 - (slot + shift) : slot + shift;
  }

  OGIVE_PORTABLE std::uint32_t add(std::uint32_t cell, std::uint32_t slot, std::uint32_t none) const {
    return index(slot) < extent ? lesser(cell + index(slot) * stride, none) : none;
  }
};

}  // namespace ogive::detail
