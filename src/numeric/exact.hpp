#pragma once

#include <limits>
#include <variant>

#include "ogive/range.hpp"

namespace ogive::detail {

/// A type that holds every float64, int64 and uint64 exactly, for comparing them as real numbers.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

inline Exact exact(const Number& number) {
  return std::visit([](auto value) { return static_cast<Exact>(value); }, number);
}

}  // namespace ogive::detail
