#pragma once

// The jobs for statistics of each cell. Their sums are those of a HistogramJob. A job's `memory` owns the
// arrays that it points into.

#include <cstddef>
#include <cstdint>

#include "ogive/statistics.hpp"
#include "quantile/job.hpp"
#include "statistics/moments.hpp"

namespace ogive::detail {

/// Adds to the counts of `samples.cells`, which are contiguous int64 on the device, and widens the extremes.
struct ExtremesJob {
  BinnedValues samples;
  /// Two keys for each cell: its greatest, and the complement of its least. So both start at zero.
  std::uint64_t* extremes;
  const Owners& memory;
};

/// Computes one statistic for a cell: its sum, mean, spread or an extreme.
struct CellStatistic {
  Statistic statistic;
  bool weighted;
  double ddof;
  const std::uint64_t* counts;
  // Only those that the statistic needs are set.
  LimbArray weights;
  LimbArray squared_weights;
  LimbArray values;
  LimbArray squares;
  const std::uint64_t* extremes;
  WideKeyCode<std::uint64_t> code;
  DType dtype;
  int width;

  template <class Math>
  OGIVE_DEVICE void write(std::int64_t cell, std::byte* results) const {
    const bool is_extreme = statistic == Statistic::minimum || statistic == Statistic::maximum;
    store_bits(results, cell, width,
               is_extreme ? extreme(cell) : bit_cast<std::uint64_t>(moment<Math>(cell)));
  }

 private:
  OGIVE_DEVICE std::uint64_t extreme(std::int64_t cell) const {
    const std::uint64_t least = ~extremes[2 * cell + 1];
    if (code.first_number != 0 && (counts[cell] == 0 || least < code.first_number))
      return missing_bits(dtype);
    const std::uint64_t bits = code.bits(statistic == Statistic::minimum ? least : extremes[2 * cell]);
    return dtype == DType::boolean ? lesser<std::uint64_t>(bits, 1) : bits;
  }

  template <class Math>
  OGIVE_DEVICE double moment(std::int64_t cell) const {
    const auto nan = nearest<double>({}, not_a_number);
    const LongNumber sum(values, cell);
    if (statistic == Statistic::sum) return rounded(sum.value(), sum.specials());
    std::uint64_t count_digits[4];
    const LongNumber total =
        weighted ? LongNumber(weights, cell) : LongNumber::of_count(counts[cell], count_digits);
    if (total.used().empty() || total.specials() != 0) return nan;
    if (statistic == Statistic::mean) {
      const Binary divisor = total.value();
      if (sum.specials() == 0) return quotient_of<Math>(sum.value(), divisor, false);
      const auto special = nearest<double>({}, sum.specials());
      return divisor.negative && sum.specials() != not_a_number ? -special : special;
    }
    if (sum.specials() != 0) return nan;
    std::uint64_t ddof_digits[4];
    const Binary above = difference_of_products(total, LongNumber(squares, cell), sum, sum);
    const Binary below = difference_of_products(
        total, total,
        LongNumber::of(Limbs<double>::split(bit_cast<std::uint64_t>(ddof), true), 0, ddof_digits),
        weighted && ddof != 0 ? LongNumber(squared_weights, cell) : total);
    const bool root = statistic == Statistic::deviation;
    if (below.mantissa == 0 || below.negative || (root && above.negative)) return nan;
    return quotient_of<Math>(above, below, root);
  }
};

struct StatisticJob {
  CellStatistic statistic;
  FlatArray results;
  const Owners& memory;
};

}  // namespace ogive::detail
