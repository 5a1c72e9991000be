#pragma once

#include <cstdint>

#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// An error that only the data can show. Kernels raise these as bits.
enum DataError : std::uint8_t {
  sample_not_finite = 1,
  bad_weight = 2,
  no_weight = 4,
  bad_edges = 8,
  sum_overflow = 16
};

/// Throws the error for the bits that are set, if any is.
OGIVE_INTERNAL_EXPORT void throw_data_errors(unsigned errors);

}  // namespace ogive::detail
