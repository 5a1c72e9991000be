#pragma once

// Adjacent differences and histograms over random-access iterators. Include host.hpp, cuda.hpp or sycl.hpp
// from this folder, and pass `generic::host`, a stream or a sycl::queue as `queue`. On a device, a call
// starts after the events in `after` and does not block; its Event converts to the runtime's own event type.
// A call throws InvalidArgument for a reversed range, and DeviceError if a launch fails.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <string>
#include <vector>

#include "ogive/generic/execution.hpp"
#include "ogive/generic/minus.hpp"

namespace ogive::generic {
namespace detail {

template <class Iterator>
std::int64_t length(const char* label, const Iterator& first, const Iterator& last) {
  const auto count = static_cast<std::int64_t>(last - first);
  if (count >= 0) return count;
  throw InvalidArgument(Refusal::of(label, "the end of the range", "an iterator before its start"));
}

/// Whether `in` and `out` are the same range. Throws for a partial overlap, if the iterator types reveal one.
template <class In, class Out>
bool same_range(const In& in, const Out& out, std::int64_t size) {
  if constexpr (std::contiguous_iterator<In> && std::contiguous_iterator<Out>) {
    const ArrayView from(std::to_address(in), DType::uint8, {size, sizeof(Element<In>)});
    const ArrayView to(std::to_address(out), DType::uint8, {size, sizeof(Element<Out>)});
    if (from.data() == to.data() && from.size() == to.size()) return true;
    check::no_overlap({"first", from}, {"out", to});
  } else if constexpr (requires { in.get_buffer() == out.get_buffer(); }) {
    if (in.get_buffer() != out.get_buffer()) return false;
    const auto gap = static_cast<std::int64_t>(in.get_idx() - out.get_idx());
    if (gap != 0 && gap < size && -gap < size)
      throw InvalidArgument(Refusal::of("out", "memory apart from first", "that they overlap"));
    return gap == 0;
  }
  return false;
}

template <class Native, class In, class Out, class Op>
Event difference(const Native& queue, In first, In last, Out out, Op op, bool left, bool in_place,
                 const Events& after) {
  const std::int64_t size = length("last", first, last);
  Execution<Native> run(queue, after);
  if (size == 0) return run.finish();
  in_place = in_place || same_range(first, out, size);
  run.with_usable("out", out, size, false, true, [&](auto to) {
    run.with_usable("first", first, size, true, false, [&](auto from) {
      run.template difference<Element<In>>(from, to, size, op, left, in_place);
    });
  });
  return run.finish();
}

/// Calls `use(view)` once for a contiguous range, or else for successive copies of at most `block` elements.
template <class Run, class Iterator, class Use>
void for_each_array(Run& run, const char* label, Iterator first, std::int64_t size, std::int64_t block,
                    Use use) {
  using T = Element<Iterator>;
  if constexpr (std::contiguous_iterator<Iterator>) {
    use(run.view(label, first, size, dtype_of<T>));
  } else {
    T* copy = run.template scratch<T>(std::min(size, block));
    std::int64_t done = 0;
    do {
      const std::int64_t count = std::min(block, size - done);
      if (count > 0) run.template transfer<T>(first, done, count, copy);
      use(run.on_device(copy, count));
      done += count;
    } while (done < size);
  }
}

/// Counts into 64-bit totals with `count(samples, totals, options)`, then converts them to the type of `out`.
template <class Run, class In, class Out, class Count>
Event histogram(Run& run, In first, In last, std::int64_t bins, Out out, Count count) {
  static_assert(std::is_integral_v<Element<Out>>, "counters must be integers");
  const std::int64_t size = length("last", first, last);
  run.with_usable("out", out, bins, true, true, [&](auto to) {
    auto* totals = run.template scratch<std::int64_t>(bins);
    // Invalid edges leave the totals unwritten. This -1 then remains, and the final transfer skips `out`.
    run.template transfer<std::int64_t>(gpu::Constant<std::int64_t>{-1}, 0, 1, totals);
    bool accumulate = false;
    const auto block = static_cast<std::int64_t>(block_bytes(run.queue()) / sizeof(Element<In>));
    for_each_array(run, "first", first, size, block, [&](const ArrayView& samples) {
      run.follow(count(samples, run.on_device(totals, bins),
                       HistogramOptions{.accumulate = std::exchange(accumulate, true), .after = run.last()}));
    });
    run.template transfer<Element<Out>>(totals, 0, bins, to, totals);
  });
  return run.finish();
}

/// For integer samples and limits, the exact edges are rounded up to integers, which changes no count.
template <class Sample, class Limit>
Axis even_axis(std::int64_t bins, Limit min, Limit max) {
  if constexpr (std::is_integral_v<Sample> && std::is_integral_v<Limit>) {
    detail::check_bins(bins);
    if (min >= max)
      throw InvalidArgument(
          Refusal::of("max", "a value above min, " + std::to_string(min), std::to_string(max)));
    const auto low = static_cast<std::uint64_t>(min);
    const std::uint64_t span = static_cast<std::uint64_t>(max) - low;
    const auto count = static_cast<std::uint64_t>(bins);
    std::vector<std::conditional_t<std::is_signed_v<Limit>, std::int64_t, std::uint64_t>> edges(count + 1);
    for (std::uint64_t i = 0; i <= count; ++i)
      edges[i] = low + span / count * i + ceil_div(span % count * i, count);
    return Axis::from_edges(edges, LastEdge::open);
  } else {
    return Axis::even(bins, static_cast<double>(min), static_cast<double>(max), LastEdge::open);
  }
}

}  // namespace detail

/// out[i] = op(first[i], first[i - 1]); the first element is copied. `op` is called once for each pair. `out`
/// may be `first`, but a partial overlap is an InvalidArgument.
template <class Native, class In, class Out, class Op = Minus>
Event subtract_left_copy(const Native& queue, In first, In last, Out out, Op op = {},
                         const Events& after = {}) {
  return detail::difference(queue, first, last, out, op, true, false, after);
}

/// The same in place. `op` sees only the original values.
template <class Native, class Iterator, class Op = Minus>
Event subtract_left(const Native& queue, Iterator first, Iterator last, Op op = {},
                    const Events& after = {}) {
  return detail::difference(queue, first, last, first, op, true, true, after);
}

/// out[i] = op(first[i], first[i + 1]); the last element is copied. subtract_right does the same in place.
template <class Native, class In, class Out, class Op = Minus>
Event subtract_right_copy(const Native& queue, In first, In last, Out out, Op op = {},
                          const Events& after = {}) {
  return detail::difference(queue, first, last, out, op, false, false, after);
}

template <class Native, class Iterator, class Op = Minus>
Event subtract_right(const Native& queue, Iterator first, Iterator last, Op op = {},
                     const Events& after = {}) {
  return detail::difference(queue, first, last, first, op, false, true, after);
}

/// Overwrites `bins` integers at `out` with the counts in equal-width bins over [min, max). A count that is
/// too large for its type wraps. Throws InvalidArgument unless bins >= 1 and min < max.
template <class Native, class In, std::integral Size, class Min, class Max, class Out>
Event histogram(const Native& queue, In first, In last, Size bins, Min min, Max max, Out out,
                const Events& after = {}) {
  using Limit = std::common_type_t<Min, Max>;
  static_assert(std::is_signed_v<Limit> || !std::is_signed_v<Min>,
                "min is signed and max is not: give both one type");
  const Axis axis = detail::even_axis<detail::Element<In>, Limit>(static_cast<std::int64_t>(bins), min, max);
  detail::Execution<Native> run(queue, after);
  return detail::histogram(run, first, last, axis.bins(), out,
                           [&](const auto& samples, const auto& totals, const auto& options) {
                             return ogive::histogram(run.queue(), samples, axis, totals, options);
                           });
}

/// The same with the given edges; the last bin excludes its right edge. NaN or decreasing edges leave `out`
/// unchanged and throw InvalidArgument: at once on the host, and from Event::wait on a device.
template <class Native, class In, class Edge, class Out>
  requires(!std::is_arithmetic_v<Edge>)
Event histogram(const Native& queue, In first, In last, Edge edges_first, Edge edges_last, Out out,
                const Events& after = {}) {
  const std::int64_t count = detail::length("edges_last", edges_first, edges_last);
  detail::check_bins(count - 1);
  detail::Execution<Native> run(queue, after);
  Event done;
  detail::for_each_array(run, "edges_first", edges_first, count, count, [&](const ArrayView& edges) {
    done = detail::histogram(
        run, first, last, count - 1, out, [&](const auto& samples, const auto& totals, const auto& options) {
          return ogive::histogram(run.queue(), samples, edges, LastEdge::open, totals, options);
        });
  });
  return done;
}

}  // namespace ogive::generic
