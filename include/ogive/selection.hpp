#pragma once

#include <optional>
#include <vector>

#include "ogive/array_view.hpp"

namespace ogive {

/// Masks that choose which samples are used. Each is bool, in the samples' shape; a stride of 0 broadcasts.
struct Selection {
  std::optional<ArrayView> where{};  ///< keeps only the samples where it is true
  std::vector<ArrayView> nulls{};    ///< each drops the samples where it is true, as in a masked array
};

}  // namespace ogive
