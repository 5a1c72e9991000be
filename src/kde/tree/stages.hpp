#pragma once

#include <variant>

#include "kde/tree/build.hpp"
#include "kde/tree/order_stages.hpp"
#include "kde/tree/proxies.hpp"
#include "kde/tree/tile_walk.hpp"
#include "kde/tree/walk.hpp"

namespace ogive::detail {

struct TreeStage {
  std::variant<BoxLeaves, FitLeaves, FitParents, KeyAlongCurve, KeySamples, SplitNodes, KeyQueries,
               SortEntries, FindProxies, BoundSums, TryTiles, WalkTiles, WalkTree>
      step;
};

}  // namespace ogive::detail
