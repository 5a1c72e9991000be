#pragma once

#include <optional>
#include <vector>

#include "ogive/array_view.hpp"

namespace ogive {

/// Which samples take part. Each array is bool and has the shape of the samples; a stride of 0 broadcasts.
struct Selection {
  std::optional<ArrayView> where{};  ///< only the samples where this is true
  std::vector<ArrayView> nulls{};    ///< none where one of these is true, as in a masked array
};

}  // namespace ogive
