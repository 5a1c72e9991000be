// Makes and checks the edges of each kind of Axis.

#include "ogive/axis.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "axis/even_edges.hpp"
#include "axis/traits.hpp"
#include "core/float_mode.hpp"
#include "core/huge_pages.hpp"
#include "core/text.hpp"
#include "numeric/elements.hpp"
#include "numeric/wide_float.hpp"
#include "ogive/checks.hpp"
#include "ogive/dispatch.hpp"

namespace ogive {

using detail::AxisAccess;
using detail::check_bins;
using detail::refuse;
using detail::refuse_because;

namespace {

/// Copies and checks edges. `Stored` is the type of the elements, or void to switch on the dtype for each.
template <class Edge, class Stored = Edge>
Axis::Edges read_edges(const ArrayView& view) {
  std::vector<Edge> edges = detail::zeros_on_huge_pages<Edge>(view.size());
  const std::byte* first = view.data();
  const std::int64_t stride = view.strides()[0];
  const DType dtype = view.dtype();
  const bool swapped = view.swapped();
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const std::byte* element = first + static_cast<std::int64_t>(i) * stride;
    if constexpr (std::is_void_v<Stored>) {
      edges[i] = detail::load_as<Edge>(element, dtype, swapped);
    } else {
      edges[i] = detail::load<Stored>(element, swapped);
    }
    if constexpr (std::is_floating_point_v<Edge>) {
      if (std::isnan(edges[i])) refuse("edges", "numbers", {"NaN at index ", i});
    } else if (dtype == DType::time64 && edges[i] == static_cast<Edge>(INT64_MIN)) {
      refuse("edges", "times", {"NaT at index ", i});
    }
    if (i > 0 && edges[i] < edges[i - 1]) {
      refuse("edges", "values that increase monotonically",
             {edges[i], " after ", edges[i - 1], " at index ", i});
    }
  }
  return edges;
}

const DispatchTable<Axis::Edges (*)(const ArrayView&)>& edge_readers() {
  using enum DType;
  static const DispatchTable<Axis::Edges (*)(const ArrayView&)> table{
      {{boolean, int8, int16, int32, uint8, uint16, uint32, float8_e4m3fn, float8_e5m2, float16, bfloat16},
       read_edges<double, void>},
      {{float32}, read_edges<double, float>},
      {{float64}, read_edges<double>},
      {{int64, time64}, read_edges<std::int64_t>},
      {{uint64}, read_edges<std::uint64_t>},
  };
  return table;
}

void check_range(double lo, double hi) {
  if (!std::isfinite(lo) || !std::isfinite(hi)) {
    refuse("range", "finite limits", {"[", lo, ", ", hi, "]"});
  }
  if (lo >= hi) refuse("range", "a minimum below the maximum", {"[", lo, ", ", hi, "]"});
}

void check_distinct(const std::vector<double>& edges) {
  if (std::ranges::adjacent_find(edges, std::greater_equal{}) == edges.end()) return;
  refuse_because("bins", {"too many bins for the range: [", edges.front(), ", ", edges.back(),
                          "] cannot be cut into ", edges.size() - 1, " bins with distinct float64 edges"});
}

/// The float64 that the literal 1eN stands for.
double power_of_ten(std::int64_t n) {
  return std::strtod(detail::concat("1e", n).c_str(), nullptr);
}

std::optional<std::int64_t> decade_of(double value) {
  const std::int64_t n = std::llround(std::log10(value));
  return power_of_ten(n) == value ? std::optional(n) : std::nullopt;
}

/// If both limits are powers of ten, sets each edge that falls on a decade to that power. A float64 such as
/// 1e-3 is not exact, so the edges computed from it could miss 0.1 or 1.
void pin_decades(std::vector<double>& edges) {
  const auto first = decade_of(edges.front());
  const auto last = decade_of(edges.back());
  if (!first || !last) return;
  const std::int64_t bins = std::ssize(edges) - 1;
  const std::int64_t decades = *last - *first;
  for (std::int64_t n = 1; n < decades; ++n) {
    if (n * bins % decades == 0) edges[n * bins / decades] = power_of_ten(*first + n);
  }
}

}  // namespace

void detail::check_bins(std::int64_t bins) {
  if (bins < 1 || bins > Axis::max_bins) refuse("bins", {"1 to ", Axis::max_bins, " bins"}, bins);
}

Axis Axis::even(std::int64_t bins, double lo, double hi, LastEdge last) {
  const detail::IeeeMode ieee;
  check_bins(bins);
  check_range(lo, hi);
  std::vector<double> edges = detail::linspace(bins, lo, hi);
  check_distinct(edges);
  return AxisAccess::make(std::move(edges), last, {AxisKind::even});
}

Axis Axis::even_ticks(std::int64_t bins, std::int64_t lo, std::int64_t hi, LastEdge last) {
  check_bins(bins);
  return AxisAccess::make(detail::even_ticks(bins, lo, hi), last, {AxisKind::even});
}

Axis Axis::log(std::int64_t bins, double lo, double hi, LastEdge last) {
  const detail::IeeeMode ieee;
  check_bins(bins);
  check_range(lo, hi);
  if (lo <= 0) refuse("range", "limits above zero for a log axis", {"[", lo, ", ", hi, "]"});

  const detail::WideFloat ratio = detail::common_ratio(lo, hi, bins);
  detail::WideFloat edge = detail::WideFloat::of(lo);
  std::vector<double> edges = detail::zeros_on_huge_pages<double>(bins + 1);
  for (std::int64_t i = 0; i < bins; ++i, edge = edge * ratio) edges[i] = edge.rounded();
  edges.back() = hi;
  pin_decades(edges);
  check_distinct(edges);
  return AxisAccess::make(std::move(edges), last, {AxisKind::log});
}

Axis Axis::from_edges(const ArrayView& edges, LastEdge last) {
  const detail::IeeeMode ieee;
  const auto read = edge_readers().at(edges.dtype(), "edges");
  check::on_device(cpu_queue(), {"edges", edges});
  check::ndim({"edges", edges}, 1);
  check::min_size({"edges", edges}, 2);
  check_bins(edges.size() - 1);
  return AxisAccess::make(read(edges), last, {});
}

Axis Axis::integer(std::int64_t lo, std::int64_t hi, std::int64_t step) {
  if (lo >= hi) refuse("range", "a minimum below the maximum", {"[", lo, ", ", hi, "]"});
  const std::uint64_t span = static_cast<std::uint64_t>(hi) - lo;
  if (step < 1 || span % step != 0) refuse("step", {"a positive divisor of hi - lo, which is ", span}, step);
  if (std::cmp_greater(span / step, max_bins)) refuse("bins", {"1 to ", max_bins, " bins"}, span / step);
  return AxisAccess::make(detail::even_ticks(static_cast<std::int64_t>(span / step), lo, hi), LastEdge::open,
                          {AxisKind::integer});
}

Axis Axis::category(Labels labels) {
  auto set = std::make_shared<const detail::LabelSet>(std::move(labels));
  if (set->size() > 0) check_bins(set->size());
  std::vector<std::int64_t> edges(set->size() + 1);
  std::iota(edges.begin(), edges.end(), 0);
  return AxisAccess::make(std::move(edges), LastEdge::open,
                          {.kind = AxisKind::category, .labels = std::move(set)});
}

std::int64_t Axis::bins() const {
  return std::visit([](const auto& edges) { return std::ssize(edges) - 1; }, *edges_);
}

}  // namespace ogive
