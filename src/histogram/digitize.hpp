#pragma once

#include <cstdint>
#include <memory>

#include "axis/bin_plan.hpp"
#include "ogive/digitize.hpp"

namespace ogive::detail {

/// The edges of a digitize, checked and planned for values of one dtype, so that they can be used many times.
class OGIVE_INTERNAL_EXPORT PlannedEdges {
 public:
  PlannedEdges(const ArrayView& edges, DType dtype, bool right);

  Event digitize(const Queue& queue, const ArrayView& x, const ArrayView& indices, const Events& after) const;

 private:
  DType dtype_;
  bool falling_;
  std::uint32_t extent_;
  std::shared_ptr<const BinPlan> plan_;
};

}  // namespace ogive::detail
