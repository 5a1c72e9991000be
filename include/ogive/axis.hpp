#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"

namespace ogive {

class Axis;

namespace detail {
class PlanCache;
PlanCache& plans_of(const Axis& axis);
/// Refuses a number of bins below 1 or above Axis::max_bins.
OGIVE_EXPORT void check_bins(std::int64_t bins);
}  // namespace detail

/// Whether a sample equal to the last edge is in the last bin.
enum class LastEdge : std::uint8_t { closed, open };

/// Bins, defined by their edges: a sample is in bin i when edge[i] <= x < edge[i+1] as real numbers.
/// An axis is immutable and cheap to copy. It caches its bin plans, so reuse it where you can.
class OGIVE_EXPORT Axis {
 public:
  /// Edges in the widest type of their kind, so that none is rounded.
  using Edges = std::variant<std::vector<double>, std::vector<std::int64_t>, std::vector<std::uint64_t>>;

  static constexpr std::int64_t max_bins = std::int64_t{1} << 28;

  /// Bins of equal width, with the float64 edges of numpy.linspace(lo, hi, bins + 1).
  static Axis even(std::int64_t bins, double lo, double hi, LastEdge last = LastEdge::closed);

  /// Even bins for times or integers: edge i is exactly lo + floor(i * (hi - lo) / bins). Each bin must span
  /// at least one tick, and equal limits are widened until each does.
  static Axis even_ticks(std::int64_t bins, std::int64_t lo, std::int64_t hi,
                         LastEdge last = LastEdge::closed);

  /// Bins of equal ratio, with float64 edges that are the same on every machine. If `lo` and `hi` are powers
  /// of ten, so is each edge that falls on a decade.
  static Axis log(std::int64_t bins, double lo, double hi, LastEdge last = LastEdge::closed);

  /// Copies host edges of any real dtype. They may repeat or be infinite, but not decrease or be NaN.
  static Axis from_edges(const ArrayView& edges, LastEdge last = LastEdge::closed);

  std::int64_t bins() const;
  const Edges& edges() const { return *edges_; }
  LastEdge last_edge() const { return last_; }

  /// Whether the edges are equal as real numbers, and last_edge() is the same.
  bool operator==(const Axis& other) const;

 private:
  friend detail::PlanCache& detail::plans_of(const Axis& axis);

  Axis(Edges edges, LastEdge last);

  std::shared_ptr<const Edges> edges_;
  LastEdge last_;
  std::shared_ptr<detail::PlanCache> plans_;
};

}  // namespace ogive
