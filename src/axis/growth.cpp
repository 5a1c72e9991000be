#include "axis/growth.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <ranges>

#include "axis/traits.hpp"
#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "numeric/exact.hpp"
#include "numeric/floats.hpp"

namespace ogive::detail {
namespace {

Exact edge_at(const Axis& axis, std::int64_t number) {
  return std::visit([&](const auto& edges) { return static_cast<Exact>(edges[number]); }, axis.edges());
}

/// Every edge that a growing axis can have. They continue the formulas of Axis::even and Axis::even_ticks
/// from its origin, so they do not depend on the steps by which it has grown.
class Lattice {
 public:
  explicit Lattice(const Axis& axis)
      : origin_(AxisAccess::traits(axis).origin),
        lo_(edge_at(axis, origin_.first)),
        hi_(edge_at(axis, origin_.first + origin_.bins)),
        in_floats_(std::holds_alternative<std::vector<double>>(axis.edges())) {}

  /// Edge 0 is the axis's first. One that is past the range of its type is infinite.
  Exact edge(std::int64_t number) const {
    const std::int64_t i = number - origin_.first;
    if (in_floats_) {
      const auto lo = static_cast<double>(lo_);
      const double step = (static_cast<double>(hi_) - lo) / static_cast<double>(origin_.bins);
      return static_cast<double>(i) * step + lo;
    }
    const auto span = static_cast<std::uint64_t>(hi_ - lo_);
    const std::uint64_t whole = span / origin_.bins;
    const std::int64_t rest = i * static_cast<std::int64_t>(span % origin_.bins);
    const std::int64_t more = rest / origin_.bins - (rest % origin_.bins < 0 ? 1 : 0);
    const Exact ticks = lo_ + (static_cast<Exact>(i) * whole + more);
    return abs(ticks) <= INT64_MAX ? ticks : ticks * infinity<double>;
  }

 private:
  Origin origin_;
  Exact lo_;
  Exact hi_;
  bool in_floats_;
};

/// The least number from 1 on that is `enough`, or one above Axis::max_bins.
template <class Enough>
std::int64_t least_count(Enough enough) {
  std::int64_t low = 1;
  for (std::int64_t high = Axis::max_bins + 1; low < high;) {
    const std::int64_t middle = std::midpoint(low, high);
    if (enough(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/// The growth after which the first edge is at most `lowest`, and the last is `above(edge, highest)`.
template <class Above>
Growth growth_to(const Axis& axis, Exact lowest, Exact highest, Above above, const char* argument) {
  const Lattice lattice(axis);
  const std::int64_t bins = axis.bins();
  Growth growth;
  if (lowest < edge_at(axis, 0))
    growth.below = least_count([&](std::int64_t n) { return lattice.edge(-n) <= lowest; });
  if (!above(edge_at(axis, bins), highest))
    growth.above = least_count([&](std::int64_t n) { return above(lattice.edge(bins + n), highest); });
  if (growth.below + bins + growth.above > Axis::max_bins) {
    refuse(argument, {"values that a growing axis reaches with at most ", Axis::max_bins, " bins"},
           growth.below > growth.above ? lowest : highest);
  }
  return growth;
}

/// Where the edges of `narrow` lie in a row among those of `wide`, if they do.
std::optional<std::int64_t> offset_within(const Axis& narrow, const Axis& wide) {
  const auto search = [](const auto& few, const auto& all) -> std::optional<std::int64_t> {
    const auto first = std::ranges::lower_bound(all, Exact(few.front()), {}, [](Exact x) { return x; });
    const bool found = all.end() - first >= std::ssize(few) &&
                       std::equal(few.begin(), few.end(), first, std::equal_to<Exact>{});
    return found ? std::optional(first - all.begin()) : std::nullopt;
  };
  return std::visit(search, narrow.edges(), wide.edges());
}

std::optional<Axis> grown_to_hold(const Axis& axis, const Axis& other) {
  Axis wide = grown(
      axis, growth_to(axis, edge_at(other, 0), edge_at(other, other.bins()), std::greater_equal{}, "other"));
  return offset_within(other, wide) ? std::optional(std::move(wide)) : std::nullopt;
}

}  // namespace

Growth growth_for(const Axis& axis, const SampleRange& range) {
  const IeeeMode ieee;
  return growth_to(axis, exact(range.lowest), exact(range.highest), std::greater{}, "samples");
}

Axis grown(const Axis& axis, Growth growth) {
  const IeeeMode ieee;
  if (growth.below + growth.above == 0) return axis;
  const Lattice lattice(axis);
  const auto extend = [&]<class Edge>(const std::vector<Edge>& old) -> Axis::Edges {
    std::vector<Edge> edges;
    edges.reserve(growth.below + old.size() + growth.above);
    for (std::int64_t i = -growth.below; i < std::ssize(old) + growth.above; ++i) {
      const Exact edge = i >= 0 && i < std::ssize(old) ? old[i] : lattice.edge(i);
      if (!isfinite(edge) || (!edges.empty() && edge <= edges.back())) {
        refuse("samples", "values that a growing axis reaches with distinct, finite edges",
               {"some that need an edge at ", edge});
      }
      edges.push_back(static_cast<Edge>(edge));
    }
    return edges;
  };
  AxisTraits traits = AxisAccess::traits(axis);
  traits.origin.first += growth.below;
  return AxisAccess::make(std::visit(extend, axis.edges()), LastEdge::open, std::move(traits));
}

Axis united(const Axis& ours, const Axis& theirs, std::size_t number) {
  const IeeeMode ieee;
  const auto differ = [&](const Text& expected, const Text& found) {
    refuse("other", {"axis ", number, " to ", expected}, found);
  };
  if (!ours.name().empty() && !theirs.name().empty() && ours.name() != theirs.name())
    differ({"be named '", ours.name(), "'"}, {"'", theirs.name(), "'"});
  const auto sort = [](const Axis& axis) -> std::string_view {
    return axis.kind() == AxisKind::category ? "a category" : axis.is_circular() ? "circular" : "a range";
  };
  if (sort(ours) != sort(theirs)) differ({"be ", sort(ours)}, {"it to be ", sort(theirs)});
  if (const auto& labels = AxisAccess::traits(ours).labels) {
    Axis::Labels all = labels->united(theirs.labels(), "other");
    return all == ours.labels() ? ours : AxisAccess::with_labels(ours, std::move(all));
  }
  if (ours.grows() && theirs.grows()) {
    if (const std::optional<Axis> wide = grown_to_hold(ours, theirs)) return *wide;
    if (const std::optional<Axis> wide = grown_to_hold(theirs, ours))
      return wide->named(ours.name(), ours.label());
    differ("grow through the same edges", "others; make both with the same bins and limits");
  }
  if (ours.bins() != theirs.bins()) differ({"have ", ours.bins(), " bins"}, theirs.bins());
  const auto compare = [&](const auto& a, const auto& b) {
    const auto [x, y] = std::ranges::mismatch(a, b, std::equal_to<Exact>{});
    if (x != a.end()) differ({"have edge ", x - a.begin(), " at ", *x}, {"it at ", *y});
  };
  std::visit(compare, ours.edges(), theirs.edges());
  const auto rule = [](const Axis& axis) { return axis.last_edge() == LastEdge::open ? "open" : "closed"; };
  if (ours.last_edge() != theirs.last_edge())
    differ({"have its last edge ", rule(ours)}, {"it ", rule(theirs)});
  return ours;
}

std::vector<std::uint32_t> bins_within(const Axis& narrow, const Axis& wide) {
  const IeeeMode ieee;
  std::vector<std::uint32_t> bins(narrow.bins());
  if (const auto& labels = AxisAccess::traits(wide).labels) {
    const auto find = [&](const auto& label) { return static_cast<std::uint32_t>(labels->find(label)); };
    std::visit([&](const auto& own) { std::ranges::transform(own, bins.begin(), find); }, narrow.labels());
  } else {
    std::iota(bins.begin(), bins.end(), static_cast<std::uint32_t>(offset_within(narrow, wide).value_or(0)));
  }
  return bins;
}

}  // namespace ogive::detail
