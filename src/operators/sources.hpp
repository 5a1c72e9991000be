#pragma once

// Finds the samples that each quantile was interpolated between, which is where its gradient goes.

#include <cstdint>

#include "quantile/job.hpp"

namespace ogive::detail {

/// Searches each row for the keys of its quantiles' neighbours.
struct FindSources {
  BinnedValues samples;  ///< in C order, with a part for each row
  std::int64_t quantiles;
  const Neighbours* neighbours;  ///< for each quantile and row
  /// Two for each of `neighbours`: the row's length less the first index that has the key, or 0 if none has.
  std::uint64_t* from_end;
};

/// Adds the gradient by each quantile to those by its two sources. A task takes a whole row, so none
/// conflict.
struct AddToSources {
  const Neighbours* neighbours;
  const std::uint64_t* from_end;
  std::int64_t quantiles;
  std::int64_t rows;
  std::int64_t length;
  Elements incoming;  ///< for each row and quantile
  DType incoming_dtype;
  Elements gradient;  ///< in the order of the samples
  DType dtype;

  OGIVE_PORTABLE std::int64_t tasks() const { return rows; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t row) const {
    for (std::int64_t target = 0; target < 2 * quantiles; ++target) {
      const std::int64_t result = target / 2 * rows + row;
      const double fraction = neighbours[result].fraction;
      const auto found = static_cast<std::int64_t>(from_end[2 * result + target % 2]);
      if (fraction < 0 || found == 0) continue;
      const double part = load_as<double>(incoming.at(row * quantiles + target / 2), incoming_dtype, false) *
                          (target % 2 == 0 ? 1 - fraction : fraction);
      std::byte* source = gradient.at((row + 1) * length - found);
      store_real(source, 0, gradient.width, load_as<double>(source, dtype, false) + part);
    }
  }
};

}  // namespace ogive::detail
