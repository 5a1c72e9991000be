#pragma once

// The SYCL back end: link ogive::sycl.

#include <sycl/sycl.hpp>

#include "ogive/detail/export.hpp"
#include "ogive/ogive.hpp"

namespace ogive {

/// A queue that submits to `queue`, in-order or not. A view of USM memory takes the result's device().
OGIVE_EXPORT Queue sycl_queue(const sycl::queue& queue);

/// Converts between sycl::event and Event.
template <>
struct OGIVE_EXPORT detail::NativeEvent<sycl::event> {
  static Event wrap(const sycl::event& event);
  static sycl::event unwrap(const Event& event);
};

}  // namespace ogive
