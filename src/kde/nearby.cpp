#include "kde/nearby.hpp"

#include "text.hpp"

void ogive::detail::add_nearby(const Workspace&, const Cloud&, const Cloud&, const NearbyOptions&, double*) {
  refuse("tolerance: not available yet");
}
