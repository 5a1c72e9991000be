#pragma once

#include <variant>

#include "kde/subset_stages.hpp"

namespace ogive::detail {

struct TreeStage {
  std::variant<ListPoints, GatherPoints, FindExcluded, AddToListed> step;
};

}  // namespace ogive::detail
