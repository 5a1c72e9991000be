#pragma once

#include <variant>

#include "kde/distribution/draws.hpp"
#include "kde/distribution/pair_sums.hpp"

namespace ogive::detail {

/// Rounds a result to float32.
struct Narrow {
  const double* from;
  std::int64_t count;
  float* to;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    to[i] = static_cast<float>(from[i]);
  }
};

struct DistributionStage {
  std::variant<SumGradients, SumShares, AddChunks, AddUnwhitened, FinishGradients, FinishShares, DrawPoints,
               Narrow>
      step;
};

}  // namespace ogive::detail
