#include "kde/grids.hpp"

std::optional<ogive::detail::GridSums> ogive::detail::sum_on_grids(const Workspace&, const Cloud&,
                                                                   const Cloud&, double) {
  return std::nullopt;
}
