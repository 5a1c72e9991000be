#pragma once

// A row of limbs costs time for every cell, however few weights reach it. So with many cells only a window
// of rows is kept. The weights outside it, the strays, are listed and sorted by cell instead.

#include <array>
#include <cstdint>
#include <numeric>

#include "histogram/cpu/simd_histogram.hpp"

namespace ogive::cpu {

struct SparseTerm {
  WideLimb units;
  std::uint32_t place;
  int limb;
};

/// Listing, sorting and rounding one sparse term takes as long as this many cells of a row, on Zen 3.
inline constexpr std::int64_t cells_per_sparse_term = 16;

/// The number of weights whose terms start at each limb.
using LimbCounts = std::array<std::int64_t, detail::Limbs<double>::starts>;

struct LimbWindow {
  detail::LimbSpan rows;
  std::int64_t sparse = 0;
};

/// The fastest window of rows of `cells` that leaves at most `max_sparse` terms outside. It may have no rows.
inline LimbWindow choose_window(const LimbCounts& counts, std::int64_t cells, std::int64_t max_sparse) {
  const auto cost = [&](const LimbWindow& window) {
    return window.sparse > max_sparse ? INT64_MAX
                                      : window.rows.size() * cells + window.sparse * cells_per_sparse_term;
  };
  const std::int64_t weights = std::reduce(counts.begin(), counts.end());
  LimbWindow best{.rows = {}, .sparse = weights};
  for (int begin = 0; begin < std::ssize(counts); ++begin) {
    LimbWindow window{.rows = {begin, begin}, .sparse = weights};
    while (counts[begin] != 0 && window.rows.end < std::ssize(counts)) {
      window.sparse -= counts[window.rows.end++];
      if (cost(window) < cost(best)) best = window;
    }
  }
  return best;
}

}  // namespace ogive::cpu
