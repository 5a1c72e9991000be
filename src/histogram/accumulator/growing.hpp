#pragma once

// Reads the samples of a fill to find the bins that its growing axes lack.

#include <optional>
#include <vector>

#include "histogram/accumulator/regrouping.hpp"

namespace ogive::detail {

class GrowingFill {
 public:
  /// Blocks if any axis grows. Refuses too many cells before it makes any edges.
  GrowingFill(const OrderedQueue& steps, const std::vector<Axis>& axes,
              const std::vector<Coordinate>& coordinates, const Selection& selection, const Events& after);

  /// The fill's coordinates, on the axes as they will be.
  const std::vector<Coordinate>& coordinates() const { return grown_.empty() ? given_ : grown_; }
  /// How the cells must move, if any axis gains bins.
  const std::optional<Regrouping>& regrouping() const { return regrouping_; }

 private:
  const std::vector<Coordinate>& given_;
  std::vector<Coordinate> grown_;
  std::optional<Regrouping> regrouping_;
};

}  // namespace ogive::detail
