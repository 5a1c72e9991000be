#pragma once

// A row of limbs costs time for every cell, however few weights reach it. So with many cells only a window
// of rows is kept. The weights outside it, the strays, are listed and sorted by cell instead.

#include <array>
#include <cstdint>
#include <numeric>

#include "histogram/cpu/simd_histogram.hpp"

namespace ogive::cpu {

struct Stray {
  WideLimb units;
  std::uint32_t place;
  int limb;
};

/// Listing, sorting and rounding a stray takes as long as this many cells of a row, on Zen 3.
inline constexpr std::int64_t cells_per_stray = 16;

/// How many weights start at each limb.
using LimbCensus = std::array<std::int64_t, detail::Limbs<double>::starts>;

struct LimbWindow {
  detail::LimbSpan rows;
  std::int64_t strays = 0;
};

/// The quickest window for rows of `cells` that leaves at most `most_strays`. It may be empty.
inline LimbWindow choose_window(const LimbCensus& census, std::int64_t cells, std::int64_t most_strays) {
  const auto cost = [&](const LimbWindow& window) {
    return window.strays > most_strays ? INT64_MAX
                                       : window.rows.size() * cells + window.strays * cells_per_stray;
  };
  const std::int64_t weights = std::reduce(census.begin(), census.end());
  LimbWindow best{.rows = {}, .strays = weights};
  for (int begin = 0; begin < std::ssize(census); ++begin) {
    LimbWindow window{.rows = {begin, begin}, .strays = weights};
    while (census[begin] != 0 && window.rows.end < std::ssize(census)) {
      window.strays -= census[window.rows.end++];
      if (cost(window) < cost(best)) best = window;
    }
  }
  return best;
}

}  // namespace ogive::cpu
