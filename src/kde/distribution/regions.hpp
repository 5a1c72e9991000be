#pragma once

// Quantiles and highest-density intervals in one dimension. They are searches on the host, which evaluate the
// density and its cumulative distribution at a few points at a time.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "ogive/kde.hpp"

namespace ogive::detail {

struct Distribution {
  using Function = std::function<std::vector<double>(const std::vector<double>&)>;

  Function pdf;
  Function cdf;
  std::span<const double> draws;  ///< in order
  double low;                     ///< the ends of the support, which may be infinite
  double high;
  double bandwidth;
  bool periodic;
};

std::vector<double> find_quantiles(const Distribution& distribution, std::span<const double> q);

/// The shortest interval that holds this mass. With a period, it may reach past the period's end.
Interval shortest_interval(const Distribution& distribution, double mass);

/// The intervals in which the density is at least `level`, in order.
std::vector<Interval> intervals_above(const Distribution& distribution, double level);

}  // namespace ogive::detail
