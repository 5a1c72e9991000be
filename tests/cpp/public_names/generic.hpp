#pragma once

// The generic templates, as core.cpp lists the rest. No call is evaluated, so no kernel is compiled.

#include <type_traits>

#include "ogive/generic/algorithms.hpp"

namespace public_names {

/// Can be called with values of type T alone.
template <class T, class... Values>
  requires(std::is_same_v<Values, T> && ...)
void all(Values... values);

template <class Native>
concept has_generic_algorithms =
    requires(Native queue, float* x, int* counts, ogive::Minus op, ogive::Events after) {
      all<ogive::Event>(
          ogive::generic::subtract_left_copy(queue, x, x, x),
          ogive::generic::subtract_left_copy(queue, x, x, x, op, after),
          ogive::generic::subtract_right_copy(queue, x, x, x),
          ogive::generic::subtract_right_copy(queue, x, x, x, op, after),
          ogive::generic::subtract_left(queue, x, x), ogive::generic::subtract_left(queue, x, x, op, after),
          ogive::generic::subtract_right(queue, x, x), ogive::generic::subtract_right(queue, x, x, op, after),
          ogive::generic::histogram(queue, x, x, 1, 0.0, 1.0, counts),
          ogive::generic::histogram(queue, x, x, 1, 0.0, 1.0, counts, after),
          ogive::generic::histogram(queue, x, x, x, x, counts),
          ogive::generic::histogram(queue, x, x, x, x, counts, after));
    };

/// Whether a runtime's event converts to an Event and back.
template <class Native>
concept is_event =
    std::is_convertible_v<Native, ogive::Event> && std::is_convertible_v<const ogive::Event&, Native>;

}  // namespace public_names
