// The entry point of digitize: a histogram's search for bins, with flow bins, and without the counting.

#include "ogive/digitize.hpp"

#include <algorithm>

#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "histogram/call.hpp"
#include "numeric/thresholds.hpp"

namespace ogive {
namespace {

bool falls(const ArrayView& edges) {
  if (edges.size() < 2) return false;
  const detail::Format format = detail::Format::of(edges.dtype());
  const detail::Elements elements = detail::in_c_order(edges);
  return format.read(elements.at(edges.size() - 1), elements.swapped) <
         format.read(elements.at(0), elements.swapped);
}

/// The edges in rising order. An axis needs two, so a single edge is read twice.
Axis::Edges rising(const ArrayView& edges, bool falling) {
  const std::int64_t count = edges.size();
  if (count == 0) return {};
  const std::int64_t stride = count == 1 ? 0 : edges.strides()[0];
  const Axis axis = Axis::from_edges(edges.restrided(
      {std::max<std::int64_t>(count, 2)}, {falling ? -stride : stride}, falling ? (count - 1) * stride : 0));
  // Copy the vector, not the variant: in libstdc++ 12, a variant's copy is undefined if memory runs out.
  const auto copy = [&]<class Vector>(const Vector& all) -> Axis::Edges {
    return Vector(all.begin(), all.begin() + count);
  };
  return std::visit(copy, axis.edges());
}

/// Runs before `rising` reverses the edges, so that an error gives the caller's direction and index.
void check_order(const ArrayView& edges, bool falling) {
  const detail::Format format = detail::Format::of(edges.dtype());
  const detail::Elements elements = detail::in_c_order(edges);
  detail::Binary previous;
  for (std::int64_t i = 0; i < edges.size(); ++i) {
    const detail::Binary edge = format.read(elements.at(i), elements.swapped);
    if (edge.nan) detail::refuse("edges", "numbers", {"NaN or NaT at index ", i});
    if (i > 0 && (falling ? previous < edge : edge < previous)) {
      detail::refuse("edges", "values that are monotonically increasing or decreasing",
                     {falling ? "a rise" : "a fall", " at index ", i});
    }
    previous = edge;
  }
}

}  // namespace

Event digitize(const Queue& queue, const ArrayView& x, const ArrayView& edges, const ArrayView& indices,
               const DigitizeOptions& options) {
  const detail::IeeeMode ieee;
  detail::check_sample_type(x.dtype(), "x");
  detail::check_sample_type(edges.dtype(), "edges");
  check::on_device(cpu_queue(), {"edges", edges});
  check::ndim({"edges", edges}, 1);
  detail::check_bins(std::max<std::int64_t>(edges.size() - 1, 1));
  const check::Arguments output{"indices", indices};
  check::dtype(output, DType::int64);
  check::size(output, x.size());
  check::writable(output);
  check::on_device_or_host(queue, {{"x", x}, {"indices", indices}});
  check::no_overlap({"x", x}, output);
  const bool falling = falls(edges);
  check_order(edges, falling);

  const auto plan =
      std::make_shared<detail::BinPlan>(rising(edges, falling), options.right ? 0 : edges.size(), x.dtype());
  const auto extent = static_cast<std::uint32_t>(edges.size() + 1);
  return detail::backend_of(queue).digitize(
      {{{detail::in_c_order(x), &x}, plan, {}, extent, 1, true}, falling, indices}, options.after);
}

}  // namespace ogive
