#pragma once

// The images of a query: its mirror images in the bounds, and its copies in the other periods. An estimate is
// the sum of the plain estimate over them.

#include <cstdint>
#include <optional>
#include <vector>

#include "kde/whitening/whitening.hpp"
#include "numeric/exact.hpp"
#include "ogive/kde.hpp"

namespace ogive::detail {

/// An Interval to compute with.
struct ExactInterval {
  Exact low;
  Exact high;
};

/// What decides the images along one axis.
struct AxisExtent {
  AxisMap map;         ///< of the query itself
  ExactInterval ends;  ///< the bounds, or one period
  Exact radius;        ///< the kernel's extent up to r = 1, in the samples' units
  Exact length;        ///< the r from one end to the other, or 0 if either is infinite
};

class Images {
 public:
  /// The most that a query amid the samples may need.
  static constexpr std::int64_t limit = 10000;

  /// The images in which f can exceed exp(-log_drop), or nothing if there are more than `most`.
  static std::optional<Images> within(Exact log_drop, std::int64_t most, const std::vector<AxisExtent>& axes,
                                      Kernel kernel, bool diagonal);

  std::int64_t count() const { return count_; }
  /// The maps of one image. Image 0 is the query itself.
  std::vector<AxisMap> at(std::int64_t image) const;

 private:
  std::vector<std::vector<AxisMap>> along_axes_;
  std::int64_t count_ = 1;
};

}  // namespace ogive::detail
