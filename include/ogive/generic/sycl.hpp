#pragma once

// The generic algorithms on a sycl::queue: compile with -fsycl, and link ogive::sycl.

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <vector>

#include "ogive/generic/algorithms.hpp"
#include "ogive/gpu/sycl_group.hpp"
#include "ogive/sycl.hpp"

namespace ogive::generic {

/// A position in a sycl::buffer. The algorithms also accept the iterators of oneapi::dpl::begin and end.
template <class Buffer>
class BufferIterator {
 public:
  using value_type = typename Buffer::value_type;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = void;
  using iterator_category = std::random_access_iterator_tag;

  BufferIterator(Buffer buffer, std::size_t index) : buffer_(std::move(buffer)), index_(index) {}

  BufferIterator operator+(difference_type n) const { return {buffer_, index_ + n}; }
  BufferIterator operator-(difference_type n) const { return {buffer_, index_ - n}; }
  difference_type operator-(const BufferIterator& other) const {
    return static_cast<difference_type>(index_ - other.index_);
  }

  Buffer get_buffer() const { return buffer_; }
  std::size_t get_idx() const { return index_; }

 private:
  Buffer buffer_;
  std::size_t index_;
};

template <class T, class Allocator>
auto begin(sycl::buffer<T, 1, Allocator> buffer) {
  return BufferIterator(buffer, 0);
}

template <class T, class Allocator>
auto end(sycl::buffer<T, 1, Allocator> buffer) {
  return BufferIterator(buffer, buffer.size());
}

namespace detail {

template <class Accessor>
struct BufferElements {
  Accessor accessor;
  std::size_t first;

  decltype(auto) operator[](std::int64_t i) const { return accessor[first + i]; }
};

/// Turns a buffer iterator into an accessor that a kernel can index. Other iterators pass through.
template <class Iterator, class Mode>
auto bind(sycl::handler& handler, const Iterator& iterator, Mode mode) {
  if constexpr (requires { iterator.get_buffer(); }) {
    auto buffer = iterator.get_buffer();
    const sycl::accessor accessor(buffer, handler, mode);
    return BufferElements<std::remove_const_t<decltype(accessor)>>{accessor, iterator.get_idx()};
  } else {
    return iterator;
  }
}

template <class In>
using BoundInput =
    decltype(detail::bind(std::declval<sycl::handler&>(), std::declval<In>(), sycl::read_only));
template <class Out>
using BoundOutput =
    decltype(detail::bind(std::declval<sycl::handler&>(), std::declval<Out>(), sycl::write_only));

template <>
class Execution<sycl::queue> : public DeviceExecution<Execution<sycl::queue>> {
 public:
  Execution(const sycl::queue& queue, const Events& after)
      : DeviceExecution(sycl_queue(queue), after), queue_(queue) {}

  template <class Launches, class In, class Out, class Op>
  std::uint32_t tile_group_limit() const {
    return group_limit<typename Launches::template Kernel<BoundInput<In>, BoundOutput<Out>, Op>>();
  }

  template <class Make, class In, class Out>
  void launch(gpu::Grid grid, Make make, In in, Out out) try {
    using Kernel = std::invoke_result_t<Make, BoundInput<In>, BoundOutput<Out>>;
    grid.group_size = std::min(grid.group_size, group_limit<Kernel>());
    std::vector<sycl::event> earlier;
    for (const Event& event : last()) earlier.push_back(NativeEvent<sycl::event>::unwrap(event));
    follow(queue_.submit([&](sycl::handler& handler) {
      handler.depends_on(earlier);
      gpu::launch(
          handler, grid,
          make(detail::bind(handler, in, sycl::read_only), detail::bind(handler, out, sycl::write_only)));
    }));
  } catch (const sycl::exception& error) {
    throw DeviceError(to_string(queue().device()) + " failed while launching a kernel: " + error.what());
  }

 private:
  template <class Kernel>
  std::uint32_t group_limit() const try {
    return gpu::group_limit<Kernel>(queue_);
  } catch (const sycl::exception& error) {
    throw DeviceError(to_string(queue().device()) + " failed while loading a kernel: " + error.what());
  }

  sycl::queue queue_;
};

}  // namespace detail
}  // namespace ogive::generic

/// Each kernel is device-copyable if the user's iterators and functor are.
template <class T, class In, class Out, class Op, int Width>
struct sycl::is_device_copyable<ogive::gpu::AdjacentDifference<T, In, Out, Op, Width>>
    : std::conjunction<sycl::is_device_copyable<In>, sycl::is_device_copyable<Out>,
                       sycl::is_device_copyable<Op>> {};
template <class T, class In>
struct sycl::is_device_copyable<ogive::gpu::SaveSeams<T, In>> : sycl::is_device_copyable<In> {};
template <class T, class In, class Out>
struct sycl::is_device_copyable<ogive::gpu::Transfer<T, In, Out>>
    : std::conjunction<sycl::is_device_copyable<In>, sycl::is_device_copyable<Out>> {};
