#include "histogram/accumulator/regrouping.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "axis/growth.hpp"
#include "axis/traits.hpp"
#include "core/text.hpp"
#include "histogram/call.hpp"

namespace ogive::detail {
namespace {

constexpr std::uint32_t dropped = CellLookup::dropped;

/// For each index along an old axis, where index 0 is underflow, the index along the new one or `dropped`.
using Indices = std::vector<std::uint32_t>;

/// What becomes of one axis. If it is removed, every index that is not dropped is 0.
struct AxisChange {
  std::optional<Axis> axis;
  Indices indices;
};

CellMap map_of(const std::vector<Indices>& indices, const Shape& strides) {
  CellMap map;
  const auto offsets = std::make_shared<std::vector<std::uint32_t>>();
  for (std::size_t i = indices.size(); i-- > 0;) {
    map.lookup.extents[map.lookup.rank++] = static_cast<std::uint32_t>(indices[i].size());
    for (const std::uint32_t index : indices[i])
      offsets->push_back(index == dropped ? dropped : index * static_cast<std::uint32_t>(strides[i]));
  }
  map.lookup.offsets = offsets->data();
  map.offsets = ArrayView(offsets->data(), DType::uint32, {std::ssize(*offsets)}, {.owner = offsets});
  return map;
}

/// In C order, and in cells.
Shape strides_of(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1}, std::multiplies{});
  return strides;
}

/// `order` lists the old axes that become the new ones. By default they keep their order.
Regrouping regrouping(std::vector<AxisChange> changes, std::vector<int> order = {}) {
  const bool in_order = order.empty();
  for (int i = 0; in_order && i < std::ssize(changes); ++i) {
    if (changes[i].axis) order.push_back(i);
  }
  Regrouping made;
  for (const int i : order) {
    if (const std::optional<Axis>& axis = changes[i].axis) made.axes.push_back(*axis);
  }
  made.shape = order.empty() ? Shape{1} : shape_of(made.axes, Flow::all);
  const Shape new_strides = strides_of(made.shape);
  Shape strides(changes.size());
  for (std::size_t i = 0; i < order.size(); ++i) strides[order[i]] = new_strides[i];
  std::vector<Indices> indices;
  indices.reserve(changes.size());
  for (AxisChange& change : changes) indices.push_back(std::move(change.indices));
  made.map = map_of(indices, strides);
  return made;
}

/// A category with the labels of these bins.
Axis with_bins(const Axis& category, const std::vector<std::int64_t>& bins) {
  const auto pick = [&]<class Label>(const std::vector<Label>& labels) -> Axis::Labels {
    std::vector<Label> kept(bins.size());
    std::ranges::transform(bins, kept.begin(), [&](std::int64_t bin) { return labels[bin]; });
    return kept;
  };
  return AxisAccess::with_labels(category, std::visit(pick, category.labels()));
}

/// An axis of the same kind for `bins` runs of `step` bins from `start`. Its flow bins will hold finite
/// samples, so it cannot grow.
Axis sliced(const Axis& axis, std::int64_t start, std::int64_t bins, std::int64_t step) {
  if (bins == axis.bins()) return axis;
  AxisTraits traits = AxisAccess::traits(axis);
  traits.grows = false;
  if (traits.labels) {
    std::vector<std::int64_t> kept(bins);
    std::iota(kept.begin(), kept.end(), start);
    return with_bins(AxisAccess::with_traits(axis, traits), kept);
  }
  traits.circular = traits.circular && bins * step == axis.bins();
  const auto pick = [&]<class Edge>(const std::vector<Edge>& edges) -> Axis::Edges {
    std::vector<Edge> kept(bins + 1);
    for (std::int64_t i = 0; i <= bins; ++i) kept[i] = edges[start + i * step];
    return kept;
  };
  // Samples equal to an inner edge were counted in the next bin.
  const LastEdge last = start + bins * step == axis.bins() ? axis.last_edge() : LastEdge::open;
  return AxisAccess::make(std::visit(pick, axis.edges()), last, std::move(traits));
}

AxisChange change_of(const Axis& axis, const BinSlice& slice) {
  const std::int64_t start = slice.start.value_or(0);
  const std::int64_t stop = slice.stop.value_or(axis.bins());
  const bool is_whole = start == 0 && stop == axis.bins() && slice.rebin == 1;
  if (!is_whole && (start < 0 || start >= stop || stop > axis.bins()))
    refuse("start, stop", {"0 <= start < stop <= ", axis.bins()}, {start, " and ", stop});
  if (!is_whole && (slice.rebin < 1 || slice.rebin > stop - start))
    refuse("factor", {"1 to ", stop - start}, slice.rebin);
  const bool is_category = axis.kind() == AxisKind::category;
  if (is_category && slice.rebin != 1)
    refuse("factor", "1 for a category, whose labels cannot merge", slice.rebin);

  const std::int64_t bins = (stop - start) / slice.rebin;
  Indices indices(axis.bins() + flow_cells, static_cast<std::uint32_t>(bins + 1));
  std::fill_n(indices.begin(), is_category ? 1 : 1 + start, 0);
  for (std::int64_t i = 0; i < bins; ++i)
    std::fill_n(&indices[1 + start + i * slice.rebin], slice.rebin, 1 + i);
  ++indices.back();
  return {sliced(axis, start, bins, slice.rebin), std::move(indices)};
}

AxisChange change_of(const Axis& axis, const BinSum& sum) {
  const std::int64_t start = sum.start.value_or(-1);
  const std::int64_t stop = sum.stop.value_or(axis.bins() + (sum.start ? 1 : 2));
  if (start < -1 || start > stop || stop > axis.bins() + 2)
    refuse("start, stop", {"-1 <= start <= stop <= ", axis.bins() + 2}, {start, " and ", stop});
  Indices indices(axis.bins() + flow_cells, dropped);
  std::fill(indices.begin() + 1 + start, indices.begin() + 1 + stop, 0);
  return {std::nullopt, std::move(indices)};
}

AxisChange change_of(const Axis& axis, const BinList& list) {
  if (axis.kind() != AxisKind::category)
    refuse("index", "a list only for a category", "one for an axis with edges");
  Indices indices(axis.bins() + flow_cells, dropped);
  std::uint32_t next = 1;
  for (const std::int64_t bin : list.bins) {
    if (bin < 0 || bin >= axis.bins()) refuse("index", {"bins from 0 to ", axis.bins() - 1}, bin);
    indices[1 + bin] = next++;
  }
  return {with_bins(axis, list.bins), std::move(indices)};
}

void check_column_count(std::size_t columns, std::size_t axes) {
  if (columns != axes) refuse("samples", {"a column for each of ", axes, " axes"}, columns);
}

}  // namespace

Shape shape_of(const std::vector<Axis>& axes, Flow flow) {
  if (axes.empty()) refuse("axes", "at least one", "none");
  Shape bins(axes.size());
  std::ranges::transform(axes, bins.begin(), &Axis::bins);
  Shape shape = histogram_shape({}, bins, true);
  for (std::int64_t& length : shape)
    length -= flow == Flow::none ? flow_cells : flow == Flow::outliers ? 1 : 0;
  return shape;
}

ArrayView with_flow(const ArrayView& cells, Flow flow) {
  if (flow == Flow::all) return cells;
  Shape shape = cells.shape();
  for (std::int64_t& length : shape) length -= flow == Flow::none ? flow_cells : 1;
  const std::int64_t first_bin = std::reduce(cells.strides().begin(), cells.strides().end());
  return cells.restrided(shape, cells.strides(), flow == Flow::none ? first_bin : 0);
}

std::vector<Coordinate> on_axes(const std::vector<ArrayView>& columns, const std::vector<Axis>& axes) {
  check_column_count(columns.size(), axes.size());
  std::vector<Coordinate> coordinates;
  coordinates.reserve(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) coordinates.push_back({columns[i], axes[i]});
  return coordinates;
}

void check_coordinates_fit(const std::vector<Coordinate>& coordinates, const std::vector<Axis>& axes) {
  check_column_count(coordinates.size(), axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto& [samples, axis] = coordinates[i];
    check_shape({"samples", samples}, coordinates[0].samples.shape(), "the first column");
    if (!axes[i].grows() && axis.bins() != axes[i].bins())
      refuse("coordinates", {"axis ", i, " to have ", axes[i].bins(), " bins"}, axis.bins());
    if (axes[i].grows() && !axis.grows())
      refuse("samples", {"the unit of axis ", i, ", since it grows"}, "another", "convert them first");
  }
}

const Axis& axis_at(const std::vector<Axis>& axes, int axis) {
  if (axis < 0 || axis >= std::ssize(axes)) refuse("axis", {"0 to ", axes.size() - 1}, axis);
  return axes[axis];
}

std::vector<Cut> cuts_with(const std::vector<Axis>& axes, int axis, const Cut& cut, const Cut& others) {
  axis_at(axes, axis);
  std::vector<Cut> cuts(axes.size(), others);
  cuts[axis] = cut;
  return cuts;
}

Regrouping selection(const std::vector<Axis>& axes, const std::vector<Cut>& cuts) {
  if (cuts.size() > axes.size())
    refuse("cuts", {"at most ", axes.size(), ", one for each axis"}, cuts.size());
  std::vector<AxisChange> changes;
  changes.reserve(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i)
    changes.push_back(std::visit([&](const auto& cut) { return change_of(axes[i], cut); },
                                 i < cuts.size() ? cuts[i] : Cut{}));
  return regrouping(std::move(changes));
}

Regrouping selection_with_axes(const std::vector<Axis>& axes, const std::vector<Cut>& cuts) {
  Regrouping kept = selection(axes, cuts);
  if (kept.axes.empty()) refuse("cuts", "at least one axis to keep", "none");
  return kept;
}

Regrouping summation(const std::vector<Axis>& axes, const std::vector<BinSum>& sums) {
  if (sums.size() != axes.size()) refuse("sums", {"one for each of ", axes.size(), " axes"}, sums.size());
  return selection(axes, {sums.begin(), sums.end()});
}

Regrouping projection(const std::vector<Axis>& axes, const std::vector<int>& kept) {
  if (kept.empty()) refuse("axes", "at least one to keep", "none");
  for (const int axis : kept) {
    axis_at(axes, axis);
    if (std::ranges::count(kept, axis) > 1) refuse("axes", "each at most once", {axis, " again"});
  }
  std::vector<AxisChange> changes;
  changes.reserve(axes.size());
  for (int i = 0; i < std::ssize(axes); ++i)
    changes.push_back(std::ranges::count(kept, i) != 0 ? change_of(axes[i], BinSlice{})
                                                       : change_of(axes[i], BinSum{}));
  return regrouping(std::move(changes), kept);
}

std::vector<Axis> united(const std::vector<Axis>& ours, const std::vector<Axis>& theirs) {
  if (theirs.size() != ours.size())
    refuse("other", {ours.size(), ours.size() == 1 ? " axis" : " axes"}, theirs.size());
  std::vector<Axis> both;
  both.reserve(ours.size());
  for (std::size_t i = 0; i < ours.size(); ++i) both.push_back(united(ours[i], theirs[i], i));
  return both;
}

std::optional<Regrouping> widening(const std::vector<Axis>& axes, const std::vector<Axis>& wide) {
  const auto stays = [](const Axis& a, const Axis& b) {
    return a.bins() == b.bins() && a.labels() == b.labels();
  };
  if (std::ranges::equal(axes, wide, stays)) return std::nullopt;
  std::vector<AxisChange> changes;
  changes.reserve(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Indices indices{0};
    for (const std::uint32_t bin : bins_within(axes[i], wide[i])) indices.push_back(1 + bin);
    const auto overflow = static_cast<std::uint32_t>(wide[i].bins() + 1);
    indices.insert(indices.end(), {overflow, overflow + 1});
    changes.push_back({wide[i], std::move(indices)});
  }
  return regrouping(std::move(changes));
}

void adopt_new_bins(std::vector<Axis>& axes, const std::vector<Axis>& wide) {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (wide[i].bins() != axes[i].bins()) axes[i] = wide[i];
  }
}

Overwriting overwriting(const std::vector<Axis>& axes, const Shape& first, const Shape& block) {
  if (first.size() != axes.size())
    refuse("first", {"a bin for each of ", axes.size(), " axes"}, first.size());
  if (block.size() != axes.size()) refuse("values", {axes.size(), " dimensions"}, block.size());
  std::vector<Indices> covered;
  std::vector<Indices> places;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (first[i] < -1 || first[i] > axes[i].bins() + 2 - block[i])
      refuse("values", {"cells within axis ", i}, {block[i], " from bin ", first[i]});
    covered.push_back(change_of(axes[i], BinSum{first[i], first[i] + block[i]}).indices);
    Indices& own = places.emplace_back(block[i]);
    std::iota(own.begin(), own.end(), static_cast<std::uint32_t>(first[i] + 1));
  }
  const Shape strides = strides_of(shape_of(axes, Flow::all));
  Overwriting maps{map_of(covered, strides), map_of(places, strides)};
  maps.rest.lookup.keeps_the_rest = true;
  return maps;
}

}  // namespace ogive::detail
