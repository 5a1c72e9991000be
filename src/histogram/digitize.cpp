// The entry point of digitize: a histogram's search for bins, with flow bins, and without the counting.

#include "histogram/digitize.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "core/storage.hpp"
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

/// Whether the edges are numbers whose keys are in order. That is quick, and passes all valid edges but those
/// with zeros of both signs.
bool has_ordered_keys(const ArrayView& edges, bool falling) {
  const detail::Elements elements = detail::in_c_order(edges);
  return detail::with_bits(elements.width, [&]<class Key>(Key) {
    const auto code = detail::KeyCode<Key>::of(edges.dtype());
    const Key reversal = falling ? static_cast<Key>(~Key{0}) : 0;
    std::array<Key, 512> gathered;
    Key previous = 0;
    bool faulty = false;
    for (std::int64_t first = 0; first < elements.size; first += std::ssize(gathered)) {
      const std::int64_t count = std::min<std::int64_t>(std::ssize(gathered), elements.size - first);
      detail::gather(elements, first, count, gathered.data());
      for (std::int64_t i = 0; i < count; ++i) {
        const Key key = code.key(gathered[i]);
        faulty |= (key < code.first_number) | (static_cast<Key>(key ^ reversal) < previous);
        previous = key ^ reversal;
      }
    }
    return !faulty;
  });
}

/// Runs before rising_edges reverses the edges, so that an error gives the caller's direction and index.
void check_order(const ArrayView& edges, bool falling) {
  if (edges.dtype() != DType::boolean && has_ordered_keys(edges, falling)) return;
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

/// Finds each value among the edges by binary search. All three arrays are on the host.
void search_edges(const ArrayView& x, const ArrayView& edges, bool falling, bool right,
                  const ArrayView& indices) {
  const auto reader = [](const ArrayView& array) {
    return [format = detail::Format::of(array.dtype()), elements = detail::in_c_order(array)](
               std::int64_t i) { return format.read(elements.at(i), elements.swapped); };
  };
  const auto value_at = reader(x);
  const auto edge_at = reader(edges);
  const detail::Elements output = detail::in_c_order(indices);
  const auto numbers = std::views::iota(std::int64_t{0}, edges.size());
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const detail::Binary value = value_at(i);
    const auto comes_before = [&](std::int64_t edge) {
      return falling != (value.nan || (right ? edge_at(edge) < value : !(value < edge_at(edge))));
    };
    const std::int64_t index = std::ranges::partition_point(numbers, comes_before) - numbers.begin();
    detail::store(output.at(i), static_cast<std::uint64_t>(index), output.swapped);
  }
}

/// A binary search costs about as much as planning this many edges.
constexpr std::int64_t edges_per_search = 16;

/// Returns whether the edges fall.
bool check_edges(const ArrayView& edges) {
  const detail::IeeeMode ieee;
  detail::check_sample_type(edges.dtype(), "edges");
  check::on_device(cpu_queue(), {"edges", edges});
  check::ndim({"edges", edges}, 1);
  detail::check_bins(std::max<std::int64_t>(edges.size() - 1, 1));
  const bool falling = falls(edges);
  check_order(edges, falling);
  return falling;
}

void check_arrays(const Queue& queue, const ArrayView& x, const ArrayView& indices) {
  detail::check_sample_type(x.dtype(), "x");
  const check::Arguments output{"indices", indices};
  check::dtype(output, DType::int64);
  check::size(output, x.size());
  check::writable(output);
  check::on_device_or_host(queue, {{"x", x}, {"indices", indices}});
  check::no_overlap({"x", x}, output);
}

}  // namespace

detail::PlannedEdges::PlannedEdges(const ArrayView& edges, DType dtype, bool right)
    : dtype_(dtype), falling_(check_edges(edges)), extent_(static_cast<std::uint32_t>(edges.size() + 1)) {
  const IeeeMode ieee;
  check_sample_type(dtype, "x");
  plan_ = std::make_shared<BinPlan>(rising_edges(edges, falling_), right ? 0 : edges.size(), dtype);
}

Event detail::PlannedEdges::digitize(const Queue& queue, const ArrayView& x, const ArrayView& indices,
                                     const Events& after) const {
  const IeeeMode ieee;
  check::dtype({"x", x}, dtype_);
  check_arrays(queue, x, indices);
  return backend_of(queue).digitize({{flat(x), plan_, {}, extent_, 1, true}, falling_, indices}, after);
}

Event digitize(const Queue& queue, const ArrayView& x, const ArrayView& edges, const ArrayView& indices,
               const DigitizeOptions& options) {
  const detail::IeeeMode ieee;
  check_arrays(queue, x, indices);
  if (queue.device() != Device{} || x.size() >= edges.size() / edges_per_search)
    return detail::PlannedEdges(edges, x.dtype(), options.right).digitize(queue, x, indices, options.after);
  const bool falling = check_edges(edges);
  for (const Event& event : options.after) event.wait();
  search_edges(x, edges, falling, options.right, indices);
  return {};
}

}  // namespace ogive
