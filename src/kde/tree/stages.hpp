#pragma once

#include <variant>

#include "kde/tree/build.hpp"
#include "kde/tree/subset_stages.hpp"
#include "kde/tree/walk.hpp"

namespace ogive::detail {

struct TreeStage {
  std::variant<ListPoints, GatherPoints, FindExcluded, AddToListed, FitLeaves, FitParents, KeySamples,
               SplitNodes, KeyQueries, SortEntries, WalkTree>
      step;
};

}  // namespace ogive::detail
