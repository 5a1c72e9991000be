#include "axis/even_edges.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "axis/linspace.hpp"
#include "axis/unbounded.hpp"
#include "core/huge_pages.hpp"
#include "core/text.hpp"
#include "numeric/floats.hpp"

namespace ogive::detail {
namespace {

/// The nearest value of a 16-bit float. The step through float rounds to odd, which avoids double rounding.
template <class Half>
double rounded_to_half(double x) {
  const auto nearest = static_cast<float>(x);
  const bool odd = (std::bit_cast<std::uint32_t>(nearest) & 1U) != 0;
  return widen(narrow<Half>(odd || nearest == x ? nearest : std::nexttoward(nearest, x)));
}

/// Calls `visit` with the function that rounds a double to `dtype`, so that its loops need not test the
/// dtype.
template <class Visit>
auto with_rounding(DType dtype, Visit visit) {
  if (dtype == DType::float16) return visit(rounded_to_half<Float16>);
  if (dtype == DType::bfloat16) return visit(rounded_to_half<BFloat16>);
  if (dtype == DType::float32) return visit([](double x) -> double { return static_cast<float>(x); });
  return visit([](double x) { return x; });
}

double rounded_to(DType dtype, double x) {
  return with_rounding(dtype, [&](auto rounded) { return rounded(x); });
}

bool finite_and_increasing(const std::vector<double>& edges) {
  return std::isfinite(edges.front()) && std::isfinite(edges.back()) &&
         std::ranges::adjacent_find(edges, std::not_fn(std::less{})) == edges.end();
}

}  // namespace

std::vector<double> linspace(std::int64_t bins, double lo, double hi, const EdgeTypes& types) {
  std::vector<double> edges = zeros_on_huge_pages<double>(bins + 1);
  with_rounding(types.arithmetic, [&](auto rounded) {
    const Linspace spacing(bins, lo, hi, !std::isfinite(hi - lo), rounded);
    for (int i = 0; i < static_cast<int>(bins); ++i) edges[i] = spacing.at(i);
    edges.back() = rounded(hi);
  });
  if (types.result != types.arithmetic)
    with_rounding(types.result, [&](auto rounded) { std::ranges::transform(edges, edges.begin(), rounded); });
  return edges;
}

std::optional<EvenEdges> even_edges(std::int64_t bins, double lo, double hi, const EdgeTypes& types) {
  const double pad = lo == hi ? 0.5 : 0;
  std::vector<double> edges =
      lo == hi ? linspace(bins, rounded_to(types.lo, lo - pad), rounded_to(types.hi, hi + pad), types)
               : linspace(bins, lo, hi, types);
  if (finite_and_increasing(edges)) return EvenEdges{std::move(edges), types.result};
  edges = linspace(bins, lo - pad, hi + pad);
  if (finite_and_increasing(edges)) return EvenEdges{std::move(edges), DType::float64};
  return std::nullopt;
}

std::vector<std::int64_t> even_ticks(std::int64_t bins, std::int64_t lo, std::int64_t hi,
                                     std::string_view unit) {
  if (lo > hi) refuse_because("range", "expected min no later than max");
  if (lo == hi) {
    // The lowest int64 is NaT.
    lo = std::min(std::max(lo, INT64_MIN + 1 + bins / 2) - bins / 2, INT64_MAX - bins);
    hi = lo + bins;
  }
  const auto count = static_cast<std::uint64_t>(bins);
  const auto start = static_cast<std::uint64_t>(lo);
  const std::uint64_t span = static_cast<std::uint64_t>(hi) - start;
  if (span < count) {
    refuse_because("bins", {"too many bins for the range: ", bins, " for ", span, " ticks of ", unit,
                            "; use a finer unit"});
  }
  std::vector<std::int64_t> edges = zeros_on_huge_pages<std::int64_t>(count + 1);
  for (std::uint64_t i = 0; i <= count; ++i)
    edges[i] = static_cast<std::int64_t>(start + i * (span / count) + i * (span % count) / count);
  return edges;
}

Exact rounded_width(DType dtype, Exact lo, Exact hi) {
  const Exact width = unbounded::difference(hi, lo);
  const double rounded = rounded_to(dtype, static_cast<double>(width));
  return std::isfinite(rounded) ? rounded : width;
}

std::vector<double> bin_widths(const Axis& axis, DType dtype) {
  std::vector<double> widths = zeros_on_huge_pages<double>(axis.bins());
  const auto width = [&]<class Edge>(Edge lo, Edge hi) {
    if constexpr (std::is_floating_point_v<Edge>) {
      if (dtype == DType::float64) return hi - lo;
    }
    return static_cast<double>(rounded_width(dtype, lo, hi));
  };
  const auto fill = [&](const auto& edges) {
    std::transform(edges.begin(), edges.end() - 1, edges.begin() + 1, widths.begin(), width);
  };
  std::visit(fill, axis.edges());
  return widths;
}

}  // namespace ogive::detail
