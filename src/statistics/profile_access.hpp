#pragma once

#include "ogive/profile.hpp"
#include "statistics/value_accumulator.hpp"

namespace ogive::detail {

/// What a Profile's bindings use to save and restore its cells.
struct OGIVE_INTERNAL_EXPORT ProfileAccess {
  static constexpr Reductions reductions{.power = 2, .squared_weights = true};

  /// Blocks.
  static ValueAccumulator::Saved saved(const Profile& profile);
  static Profile of_cells(std::vector<Axis> axes, ValueAccumulator cells);
};

}  // namespace ogive::detail
