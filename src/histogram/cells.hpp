#pragma once

// A cell is an element of one histogram, in C order. Each axis turns a sample's slot (locator.hpp) into an
// index, and adds that index times its stride to the sample's cell. A sample that is in no cell gets `none`,
// which is above every cell, and keeps it.

#include <cstdint>
#include <type_traits>

#include "numeric/floats.hpp"
#include "ogive/detail/portable.hpp"

namespace ogive::detail {

struct IndexRule {
  std::uint32_t shift = 0;   ///< index = slot + shift, which wraps
  std::uint32_t extent = 0;  ///< an index that is not below this is in no cell
  std::uint32_t stride = 1;
  bool marks_nan =
      false;  ///< NaN has the last index, where it would share slot 0 with what is below the axis

  /// The slot of a value, given the one that it was located in. NaT is the one integer that can be marked.
  template <class Value>
  OGIVE_PORTABLE std::uint32_t marked(Value value, std::uint32_t slot) const {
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
