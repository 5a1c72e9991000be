#pragma once

// The cells of a Histogram, which include each axis's three flow bins.

#include <array>
#include <optional>
#include <span>

#include "core/fork_aware_mutex.hpp"
#include "core/text.hpp"
#include "histogram/accumulator/accumulator.hpp"
#include "histogram/accumulator/regrouping.hpp"
#include "ogive/histogram_class.hpp"

namespace ogive::detail {

/// Calls `visit` with a span of the int64, uint64 or float64 cells in a contiguous array on the host.
template <class Visit>
auto with_cells(const ArrayView& cells, Visit visit) {
  const auto as = [&]<class T>(T) { return std::span(reinterpret_cast<T*>(cells.data()), cells.size()); };
  if (cells.dtype() == DType::int64) return visit(as(std::int64_t{}));
  return cells.dtype() == DType::uint64 ? visit(as(std::uint64_t{})) : visit(as(double{}));
}

/// An accumulator of the weights and of their squares. A copy of this struct shares its memory.
struct Cells {
  static std::vector<Reduction> reductions() { return {Reduction::sum, Reduction::sum_of_squares}; }

  Accumulator totals;
  std::optional<DType> weights{};  ///< the dtype of the sums of weights, or nothing for counts
  /// The rounded values and variances, kept from the last read until the next change. They are never
  /// rewritten.
  std::array<std::optional<ArrayView>, 2> rounded{};

  /// Copies cells of any shape, with the dtypes that Histogram::from_cells takes. Blocks.
  static Cells of_numbers(const Queue& queue, const ArrayView& values,
                          const std::optional<ArrayView>& variances);

  DType dtype() const { return weights.value_or(DType::int64); }

  /// The values on the device, valid until the next change.
  ArrayView values() { return read(0, dtype()); }
  ArrayView variances() { return weights ? read(1, DType::float64) : values(); }

  /// A part of values() or variances(), rounded to float64. Blocks.
  std::vector<double> on_host(const ArrayView& cells);

  Cells regrouped(const Regrouping& regrouping) {
    Cells moved{totals.regrouped(regrouping.shape, regrouping.map), weights};
    moved.mark_changed({});
    return moved;
  }

  /// The same totals in new memory for `queue`.
  Cells copy_for(const Queue& queue) {
    Cells copy{totals.copy_for(queue), weights};
    if (totals.is_accessible(queue)) copy.rounded = rounded;
    return copy;
  }

  /// The dtype of the sums after adding some of dtype `added`, or counts.
  std::optional<DType> weights_with(std::optional<DType> added) const {
    if (!weights || !added || weights == added) return weights ? weights : added;
    return weights == DType::float64 || added == DType::float64 ? DType::float64 : DType::int64;
  }

  /// Whether an integer total might not fit, once weights of at most `more` in all have been added.
  bool may_overflow(std::optional<DType> added = {}, double more = 0) const {
    return weights_with(added) != DType::float64 && totals.weight_bound() + more > 0x1p62;
  }

  /// Records that `totals` has had sums of dtype `added`, or counts, added to it. Throws if one overflows.
  void mark_changed(std::optional<DType> added) {
    const bool mixed = weights && added && weights != added;
    weights = weights_with(added);
    rounded = {};
    if (!may_overflow()) return;
    try {
      values();
    } catch (const InvalidArgument&) {
      if (!mixed) throw;
      refuse("weights", "totals that fit int64, since some weights are signed", "one that does not");
    }
  }

 private:
  ArrayView read(std::size_t reduction, DType to) {
    if (const std::optional<ArrayView> counts = weights ? std::nullopt : totals.plain_counts())
      return *counts;
    std::optional<ArrayView>& kept = rounded.at(reduction);
    if (kept) return *kept;
    const ArrayView array = totals.steps().queue.allocate(to, totals.shape());
    totals.round(reduction, array);
    return kept.emplace(array);
  }
};

/// What a Histogram's own code and its bindings use to save and restore the unrounded sums.
struct OGIVE_INTERNAL_EXPORT HistogramAccess {
  /// The digits of the sums of weights and of their squares. Blocks.
  static std::vector<Digits> digits(const Histogram& histogram);
  /// Replaces the sums of a weighted histogram with these digits if they round to its cells, and says
  /// whether.
  static bool refine(Histogram& histogram, std::span<const Digits> digits);
};

}  // namespace ogive::detail

/// The lock also guards the histogram's axes.
struct ogive::Histogram::State {
  explicit State(detail::Cells first) : cells(std::move(first)) {}

  detail::ForkAwareMutex mutex;
  detail::Cells cells;
};
