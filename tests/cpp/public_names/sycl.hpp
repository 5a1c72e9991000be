#pragma once

// The public names that need a SYCL compiler. See core.cpp.

#include <utility>

#include "ogive/generic/sycl.hpp"
#include "public_names/generic.hpp"

namespace public_names {

template <class Buffer>
concept has_buffer_iterators = requires(Buffer buffer, ogive::generic::BufferIterator<Buffer> at) {
  all<decltype(at)>(ogive::generic::begin(buffer), ogive::generic::end(buffer), at + 1, at - 1);
  all<std::ptrdiff_t>(at - ogive::generic::begin(buffer));
  all<Buffer>(at.get_buffer());
  all<std::size_t>(at.get_idx());
};

static_assert(has_generic_algorithms<sycl::queue> && is_event<sycl::event> &&
              has_buffer_iterators<sycl::buffer<float>>);
using Queues = decltype(all<ogive::Queue>(ogive::sycl_queue(std::declval<sycl::queue>())));

}  // namespace public_names
