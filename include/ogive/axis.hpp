#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"

namespace ogive {

namespace detail {
struct AxisAccess;
struct AxisState;
/// Refuses a number of bins below 1 or above Axis::max_bins.
OGIVE_EXPORT void check_bins(std::int64_t bins);
}  // namespace detail

/// Whether a sample equal to the last edge is in the last bin.
enum class LastEdge : std::uint8_t { closed, open };

/// How an axis was made. Slicing and rebinning keep it.
enum class AxisKind : std::uint8_t { edges, even, log, integer, category };

/// Bins, defined by their edges: a sample is in bin i when edge[i] <= x < edge[i+1] as real numbers. Or else
/// categories, defined by their labels.
/// An axis is immutable and cheap to copy. It caches its bin plans, so reuse it where you can.
class OGIVE_EXPORT Axis {
 public:
  /// Edges in the widest type of their kind, so that none is rounded.
  using Edges = std::variant<std::vector<double>, std::vector<std::int64_t>, std::vector<std::uint64_t>>;
  using Labels = std::variant<std::vector<std::int64_t>, std::vector<std::string>>;
  using Value = std::variant<double, std::int64_t, std::uint64_t, std::string>;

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

  /// A bin for each integer from `lo` to `hi` - 1, or for each run of `step` of them.
  static Axis integer(std::int64_t lo, std::int64_t hi, std::int64_t step = 1);

  /// A bin for each of some distinct labels. Samples with any other go to overflow. Its edges are 0, 1, 2...
  static Axis category(Labels labels = {});

  // Each of these four returns a changed copy.

  /// Samples wrap round exactly, with a period of the last edge less the first. An infinity counts as NaN.
  Axis circular() const;
  /// A Histogram or a Profile adds bins for finite samples outside this axis, and never moves an edge. It
  /// must be even, integer or a category.
  Axis growing() const;
  Axis named(std::string name, std::string label = {}) const;
  /// For a category of strings: the same bins for integer samples that are indices into `dictionary`, as in
  /// an Arrow dictionary column. An index outside it counts as NaN.
  Axis with_dictionary(std::vector<std::string> dictionary) const;

  std::int64_t bins() const;
  const Edges& edges() const { return *edges_; }
  /// It is open if the axis is circular or grows.
  LastEdge last_edge() const { return last_; }
  AxisKind kind() const;
  bool is_circular() const;
  bool grows() const;
  const std::string& name() const;
  /// The text for a plot.
  const std::string& label() const;
  /// Empty unless the axis is a category.
  const Labels& labels() const;

  /// Halfway between the edges of each bin: on a log axis, their geometric mean.
  std::vector<double> centers() const;
  std::vector<double> widths() const;
  /// The bin of one sample: -1 for underflow, bins() for overflow, and bins() + 1 for NaN.
  std::int64_t index(const Value& value) const;

  /// Whether the names are equal, and every sample has the same bin on both.
  bool operator==(const Axis& other) const;

 private:
  friend detail::AxisAccess;

  Axis() = default;

  std::shared_ptr<const Edges> edges_;
  LastEdge last_ = LastEdge::closed;
  std::shared_ptr<detail::AxisState> state_;
};

}  // namespace ogive
