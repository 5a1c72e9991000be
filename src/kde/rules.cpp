#include "ogive/kde_statistics.hpp"
#include "text.hpp"

ogive::Bandwidth ogive::choose_bandwidth(const Queue&, const ArrayView&, const KdeOptions& options) {
  if (options.bandwidth.rule()) detail::refuse("bandwidth: rules are not available yet");
  return options.bandwidth;
}
