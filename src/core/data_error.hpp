#pragma once

#include <cstdint>

#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// Errors that only reading the data can reveal. A GPU kernel sets these bits in an error word.
enum DataError : std::uint8_t {
  sample_not_finite = 1,
  bad_weight = 2,
  no_weight = 4,
  bad_edges = 8,
  sum_overflow = 16
};

/// Throws InvalidArgument if any DataError bit is set in `errors`.
OGIVE_INTERNAL_EXPORT void throw_data_errors(unsigned errors);

}  // namespace ogive::detail
