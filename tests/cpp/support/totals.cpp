#include "support/totals.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

namespace ogive::test {
namespace {

/// Writes the sum of finite values as a hexadecimal float, with every digit.
std::string in_hexadecimal(const std::vector<long double>& values) {
  int lowest = 2000;
  int highest = -2000;
  for (const long double x : values) {
    if (x == 0) continue;
    lowest = std::min(lowest, std::ilogb(x) - 63);
    highest = std::max(highest, std::ilogb(x));
  }
  if (lowest > highest) return "0";
  std::vector<std::int64_t> digits((highest - lowest) / 4 + 20);
  for (const long double x : values) {
    if (x == 0) continue;
    const int position = std::ilogb(x) - 63 - lowest;
    auto mantissa = static_cast<std::uint64_t>(std::ldexp(std::abs(x), 63 - std::ilogb(x)));
    for (int k = position / 4; mantissa != 0; ++k, mantissa /= 16)
      digits[k] += static_cast<std::int64_t>(mantissa % 16 << position % 4) * (x < 0 ? -1 : 1);
  }
  for (const int sign : {1, -1}) {
    std::string text;
    std::int64_t carry = 0;
    for (const std::int64_t digit : digits) {
      carry += sign * digit;
      text += "0123456789abcdef"[carry & 15];
      carry >>= 4;
    }
    std::ranges::reverse(text);
    if (carry == 0) return (sign > 0 ? "0x" : "-0x") + text + "p" + std::to_string(lowest);
  }
  return "nan";
}

/// Counts from the underflow cell; the last is for NaN.
std::int64_t flow_index(long double x, const std::vector<long double>& edges, LastEdge last) {
  if (std::isnan(x)) return std::ssize(edges) + 1;
  if (x == edges.back() && last == LastEdge::closed) return std::ssize(edges) - 1;
  return std::ranges::upper_bound(edges, x) - edges.begin();
}

Shape shape_of(const Problem& problem) {
  return problem.shape.empty() ? Shape{problem.samples[0].size()} : problem.shape;
}

DType total_type(const Problem& problem) {
  if (problem.total_type) return *problem.total_type;
  if (problem.squared) return DType::float64;
  return problem.weights ? sum_dtype(problem.weights->dtype) : DType::int64;
}

/// Places a column with its dimensions in the given order, and views it in the problem's shape.
ArrayView arrange(const Queue& queue, const Column& column, const Shape& shape, std::vector<int> order,
                  Placement placement) {
  for (int i = static_cast<int>(order.size()); i < std::ssize(shape); ++i) order.push_back(i);
  Shape steps(shape.size());
  std::int64_t step = 1;
  std::ranges::reverse(order);
  for (const int i : order) steps[i] = std::exchange(step, step * shape[i]);
  Column moved = column;
  for (std::int64_t i = 0; i < column.size(); ++i) {
    std::int64_t to = 0;
    for (std::int64_t d = std::ssize(shape) - 1, rest = i; d >= 0; rest /= shape[d--])
      to += rest % shape[d] * steps[d];
    moved.bits[to] = column.bits[i];
  }
  const ArrayView flat = Placed(queue, moved, placement).view();
  for (std::int64_t& stride : steps) stride *= flat.strides()[0];
  return flat.restrided(shape, steps);
}

/// The arguments of a problem's call, in a queue's memory.
struct PlacedProblem {
  PlacedProblem(const Queue& queue, const Problem& problem, const Layout& layout, const Column& start,
                bool accumulate)
      : totals(queue, start, layout.totals),
        options{.batch_dimensions = problem.batch_dimensions,
                .flow = problem.flow,
                .squared = problem.squared,
                .accumulate = accumulate} {
    const auto view = [&](const Column& column, Placement placement) {
      ArrayView placed = arrange(queue, column, shape_of(problem), layout.order, placement);
      inputs.push_back(placed.data());
      return placed;
    };
    for (std::size_t d = 0; d < problem.axes.size(); ++d)
      coordinates.push_back({view(problem.samples[d], layout.samples), problem.axes[d]});
    if (problem.weights) options.weights = view(*problem.weights, layout.others);
    if (problem.where) options.selection.where = view(*problem.where, layout.others);
    if (problem.nulls) options.selection.nulls = {view(*problem.nulls, layout.samples)};
  }

  Placed totals;
  HistogramOptions options;
  std::vector<Coordinate> coordinates;
  std::vector<const void*> inputs;
};

}  // namespace

Column exact_sum(const std::vector<long double>& values, DType dtype) {
  long double special = 0;
  for (const long double x : values) special += std::isfinite(x) ? 0 : x;
  if (special != 0) return column_of(dtype, {special});
  const std::string text = in_hexadecimal(values);
  if (dtype == DType::float32) return column_of(dtype, {std::strtof(text.c_str(), nullptr)});
  if (dtype == DType::float64) return column_of(dtype, {std::strtod(text.c_str(), nullptr)});
  return column_of(dtype, {std::strtold(text.c_str(), nullptr)});
}

Column expected_totals(const Problem& problem) {
  const Shape shape = shape_of(problem);
  const auto middle = shape.begin() + problem.batch_dimensions;
  const std::int64_t batch_size = std::reduce(middle, shape.end(), std::int64_t{1}, std::multiplies{});
  std::int64_t cell_count = std::reduce(shape.begin(), middle, std::int64_t{1}, std::multiplies{});
  std::vector<std::vector<long double>> edges;
  for (const Axis& axis : problem.axes) {
    edges.push_back(edges_of(axis));
    cell_count *= axis.bins() + (problem.flow ? 3 : 0);
  }
  std::vector<std::vector<long double>> cells(cell_count);
  for (std::int64_t i = 0; i < problem.samples[0].size(); ++i) {
    bool kept =
        (!problem.where || problem.where->bits[i] != 0) && (!problem.nulls || problem.nulls->bits[i] == 0);
    std::int64_t cell = i / batch_size;
    for (std::size_t d = 0; d < edges.size(); ++d) {
      const std::int64_t bins = problem.axes[d].bins();
      const std::int64_t index =
          flow_index(problem.samples[d].value(i), edges[d], problem.axes[d].last_edge());
      kept = kept && (problem.flow || (index >= 1 && index <= bins));
      cell = problem.flow ? cell * (bins + 3) + index : cell * bins + index - 1;
    }
    const long double weight = problem.weights ? problem.weights->value(i) : 1;
    const auto rounded = static_cast<double>(weight);
    if (kept) cells[cell].push_back(problem.squared ? rounded * rounded : weight);
  }
  Column totals{total_type(problem)};
  for (const auto& weights : cells)
    totals.bits.push_back(weights.empty() ? 0 : exact_sum(weights, totals.dtype).bits[0]);
  return totals;
}

Placed scratch_for(const Queue& queue, const PreparedHistogram& prepared) {
  return {queue, poison(DType::uint64, static_cast<std::int64_t>((prepared.scratch_bytes() + 7) / 8))};
}

std::span<std::byte> bytes_of(const Placed& scratch) {
  return {scratch.view().data(), static_cast<std::size_t>(8 * scratch.view().size())};
}

Column run(const Queue& queue, const Problem& problem, const Layout& layout, const Column& start,
           bool accumulate) {
  const PlacedProblem placed(queue, problem, layout, start, accumulate);
  if (!layout.prepared) {
    histogramdd(queue, placed.coordinates, placed.totals.view(), placed.options).wait();
    return placed.totals.read();
  }
  const PreparedHistogram prepared = [&] {
    const PlacedProblem example(queue, problem, layout, start, accumulate);
    return PreparedHistogram(queue, example.coordinates, example.totals.view(), example.options);
  }();
  const Placed scratch = scratch_for(queue, prepared);
  prepared.run(queue, placed.inputs, placed.totals.view().data(), bytes_of(scratch));
  prepared.wait(queue, bytes_of(scratch));
  scratch.read();
  return placed.totals.read();
}

testing::AssertionResult totals_match(const Queue& queue, const Problem& problem, const Layout& layout) {
  const Column expected = expected_totals(problem);
  return same(run(queue, problem, layout, poison(expected.dtype, expected.size())), expected)
         << " (" << problem.samples[0].size() << " of " << name(problem.samples[0].dtype) << ", "
         << describe(layout.samples) << "; weights "
         << (problem.weights ? name(problem.weights->dtype) : "none") << ", " << describe(layout.others)
         << ")";
}

testing::AssertionResult indices_match(const Queue& queue, const Column& x, const Column& edges, bool right,
                                       Placement placement) {
  const bool falling = edges.size() > 1 && edges.value(edges.size() - 1) < edges.value(0);
  Column expected{DType::int64};
  for (std::int64_t i = 0; i < x.size(); ++i) {
    std::int64_t below = 0;
    for (std::int64_t k = 0; k < edges.size(); ++k)
      below +=
          std::isnan(x.value(i)) || edges.value(k) < x.value(i) || (!right && edges.value(k) == x.value(i))
              ? 1
              : 0;
    expected.bits.push_back(falling ? edges.size() - below : below);
  }
  const Placed indices(queue, poison(DType::int64, x.size()), placement);
  digitize(queue, Placed(queue, x, placement).view(), Placed(cpu_queue(), edges).view(), indices.view(),
           {right})
      .wait();
  return same(indices.read(), expected) << " (" << name(x.dtype) << ", " << edges.size() << " edges)";
}

}  // namespace ogive::test
