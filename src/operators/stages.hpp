#pragma once

#include <variant>

#include "operators/pair_sums.hpp"
#include "operators/set_edges.hpp"
#include "operators/sources.hpp"

namespace ogive::detail {

/// Sets every element of an array that has no gaps.
struct FillBits {
  std::byte* data;
  std::int64_t count;
  int width;
  std::uint64_t bits;

  static FillBits of(const ArrayView& array, std::uint64_t bits) {
    return {array.data(), array.size(), size_of(array.dtype()), bits};
  }
  /// Marks the results of bad data: with NaN, or with -1 if the dtype has none.
  static FillBits failed(const ArrayView& results) {
    return of(results, is_floating(results.dtype()) ? missing_bits(results.dtype()) : ~std::uint64_t{0});
  }

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    store_bits(data, i, width, bits);
  }
};

/// Each back end has its own kernels for the first four. The others are their own kernels, as a KDE's stages
/// are.
struct OperatorStage {
  std::variant<SetHistogramJob, SetDigitizeJob, FindSources, SumPairs, FillBits, AddToSources, ScaleSets,
               TransposePoints, FindPenalties, MergeChunks, WriteLogDensities, WriteQueryGradients,
               WriteSampleGradients>
      step;
};

}  // namespace ogive::detail
