#pragma once

#include <variant>

#include "kde/subset_stages.hpp"
#include "kde/tree.hpp"
#include "kde/tree_walk.hpp"

namespace ogive::detail {

struct TreeStage {
  std::variant<ListPoints, GatherPoints, FindExcluded, AddToListed, FitLeaves, FitParents, KeySamples,
               SplitNodes, KeyQueries, SortEntries, WalkTree>
      step;
};

}  // namespace ogive::detail
