#pragma once

// The small kernels that run before and after SumCells (sum_cells.hpp). Each is limited by memory bandwidth.

#include <cstdint>

#include "core/data_error.hpp"
#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/sum_cells.hpp"
#include "histogram/job.hpp"

namespace ogive::gpu {

// Three conversions for ConvertWeights, one for each type that weights are summed as.

struct WidenHalf {
  DType dtype;

  OGIVE_DEVICE float operator()(const ElementRun& run, std::int64_t i) const {
    const auto bits = run.read<std::uint16_t>(i);
    return dtype == DType::float16 ? detail::widen(Float16{bits}) : detail::widen(BFloat16{bits});
  }
};

struct WidenInteger {
  DType dtype;

  OGIVE_DEVICE std::uint64_t operator()(const ElementRun& run, std::int64_t i) const {
    switch (run.elements.width) {
      case 1: return detail::widen_integer(run.read<std::uint8_t>(i), dtype);
      case 2: return detail::widen_integer(run.read<std::uint16_t>(i), dtype);
      default: return detail::widen_integer(run.read<std::uint32_t>(i), dtype);
    }
  }
};

struct RaiseToPower {
  DType dtype;
  detail::Power power;

  OGIVE_DEVICE double operator()(const ElementRun& run, std::int64_t i) const {
    if (dtype == DType::float64) return power.of_centred(run.read<double>(i) - power.centre);
    return power.read(run.at(i), dtype, run.elements.swapped);
  }
};

template <class Convert, class Bits>
struct ConvertWeights {
  static constexpr std::uint32_t max_group_size = 256;

  ElementRun weights;
  std::int64_t count;
  Convert convert;
  Bits* converted;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, count,
                   [&](std::int64_t i) { converted[i] = detail::bit_cast<Bits>(convert(weights, i)); });
  }
};

/// Sets a bit of `used` for each limb at which a weight's term starts.
template <class Weight>
struct FindLimbs {
  static constexpr std::uint32_t max_group_size = 256;

  SampleStream<detail::BitsOf<Weight>> weights;
  std::uint32_t* used;  ///< two words

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    std::uint64_t mine = 0;
    weights.for_each(group, group.index(), group.count(), [&](const auto& pack) {
      OGIVE_UNROLL
      for (const auto bits : pack.values) {
        const detail::Term term = detail::Limbs<Weight>::split(bits, true);
        if (!term.is_zero()) mine |= std::uint64_t{1} << term.limb;
      }
    });
    const std::uint64_t all = reduce(group, mine, [](std::uint64_t a, std::uint64_t b) { return a | b; });
    if (group.item() != 0) return;
    Group::or_global(used, static_cast<std::uint32_t>(all));
    Group::or_global(used + 1, static_cast<std::uint32_t>(all >> 32U));
  }
};

/// Propagates carries, leaving 32 bits in every limb but the highest, so that more weights can be added.
struct CarryLimbs {
  static constexpr std::uint32_t max_group_size = 256;

  LimbTotals sums;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, sums.cells, [&](std::int64_t place) {
      for (int row = 0; row + 1 < sums.limb_count; ++row) {
        sums.at(row + 1, place) += static_cast<std::int64_t>(sums.at(row, place)) >> detail::limb_bits;
        sums.at(row, place) &= 0xFFFFFFFFU;
      }
    });
  }
};

template <class Total>
struct RoundSums {
  static constexpr std::uint32_t max_group_size = 256;

  LimbTotals sums;
  int unit;
  bool accumulate;
  Total* totals;
  std::uint32_t* errors;  ///< receives sum_overflow, for integer totals

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, sums.cells, [&](std::int64_t place) {
      const detail::Binary sum =
          detail::sum_of_limbs(sums.limb_count, unit + detail::limb_bits * sums.first_limb,
                               [&](int row) { return static_cast<std::int64_t>(sums.at(row, place)); });
      const unsigned specials = sums.specials != nullptr ? sums.specials[place] : 0;
      if (!detail::put_total(sum, specials, accumulate, totals[sums.first_cell + place]))
        Group::or_global(errors, detail::sum_overflow);
    });
  }
};

struct CopyUnlessFailed {
  static constexpr std::uint32_t max_group_size = 256;

  const std::uint32_t* from;
  std::uint32_t* to;
  std::int64_t words;
  const std::uint32_t* errors;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    if (*errors == 0) for_each_index(group, words, [&](std::int64_t i) { to[i] = from[i]; });
  }
};

}  // namespace ogive::gpu
