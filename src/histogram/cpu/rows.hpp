#pragma once

// Jobs whose samples come in rows, as when each event has 100 variations of its weight. Some columns are the
// same along a row, and the others are the same in every row. So each row's cell is found once, and its
// weights are added to a row of sums with whole vectors. Limited by arithmetic, at about two cycles
// for each weight and sum.

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <vector>

#include "histogram/cpu/cells.hpp"
#include "histogram/cpu/sums.hpp"

namespace ogive::cpu {

/// Finds the cells of such a job. A row's place is its cell among those of the columns that are the same
/// along it.
class RowFinder {
 public:
  /// The length of the job's rows, or 0 if it has none that repay a table of their own.
  static std::int64_t row_length(const detail::HistogramJob& job, int workers);

  RowFinder(const detail::HistogramJob& job, std::int64_t length, std::pmr::memory_resource* memory);
  RowFinder(const RowFinder&) = delete;
  RowFinder& operator=(const RowFinder&) = delete;

  std::int64_t length() const { return std::ssize(offsets_); }
  /// Also the place of a row that is in no cell.
  std::uint32_t places() const { return rows_.channel_cells; }

  /// CellFinder::find for the places of a block of rows.
  bool find(std::int64_t first, std::int64_t count, std::uint32_t* found) const {
    return finder_.find(first, count, found);
  }

  /// The cell of one sample in a row, or `none`.
  std::uint32_t cell(std::uint32_t place, std::int64_t column) const {
    return detail::lesser(first_cells_[place] + offsets_[column], none_);
  }

 private:
  detail::HistogramJob rows_;  ///< with one sample for each row
  CellFinder finder_;
  std::uint32_t none_;
  std::pmr::vector<std::uint32_t> first_cells_;
  std::pmr::vector<std::uint32_t> offsets_;
};

/// One worker's pairs (pair_sums.hpp) for one sum, in a row for each place.
class alignas(64) RowSums {
 public:
  RowSums(const RowFinder& finder, detail::LimbSpan limbs, std::pmr::memory_resource* memory);

  /// Adds a block of samples from `first` on. `places` starts with the row that the first is in.
  void add(const detail::WeightSource& source, std::int64_t first, std::int64_t count,
           const std::uint32_t* places, Sums& sums);
  void flush(Sums& sums);

 private:
  std::uint64_t* row(std::uint32_t place) { return &halves_[2 * pitch_ * place]; }
  void spill(std::uint32_t place, Sums& sums);

  const RowFinder& finder_;
  PairScale scale_;
  std::size_t pitch_;
  std::pmr::vector<std::uint64_t> halves_;     ///< for each place, the low halves and then the high ones
  std::pmr::vector<std::uint32_t> additions_;  ///< to each place since it was spilled
  std::int64_t offered_ = 0;                   ///< weights since the last flush
};

}  // namespace ogive::cpu
