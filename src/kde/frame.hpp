#pragma once

// From the samples' units to those in which the kernel is round, and to the mirror images of a query.

#include <vector>

#include "exact.hpp"
#include "kde/point_stages.hpp"
#include "kde/workspace.hpp"
#include "ogive/kde.hpp"

namespace ogive::detail {

/// Points in a frame, and what is wrong with each.
struct Whitened {
  Scratch<double> points;
  Scratch<PointFault> faults;
  Cloud cloud;
};

class Frame {
 public:
  static constexpr std::int64_t max_images = 10000;

  /// Refuses bounds that would need more than max_images.
  Frame(const Workspace& workspace, const ArrayView& samples, const Bandwidth& bandwidth,
        const KdeOptions& options, bool needs_centre);

  /// ln of the kernel's height, in the samples' units.
  double log_height() const { return log_height_; }
  /// Image 0 is the point itself.
  std::int64_t images() const { return images_; }

  Whitened whiten(const ArrayView& points, std::int64_t image = 0) const;

 private:
  /// The image of x, less the centre, is sign * (x - origin).
  struct Mirror {
    Exact sign;
    Exact origin;
  };

  void invert(const Bandwidth& bandwidth, Exact width);
  void find_mirrors(const std::vector<double>& centre, const std::vector<double>& deviations, Exact width,
                    const KdeOptions& options);
  /// The r that a step of 1 along axis j covers.
  Exact stretch(std::int64_t j) const;

  const Workspace& workspace_;
  std::int64_t d_;
  bool diagonal_;
  std::vector<Exact> matrix_;  ///< as in Whitening
  double scale_ = 1;
  double log_height_;
  std::vector<std::vector<Mirror>> mirrors_;  ///< for each axis
  std::int64_t images_ = 1;
  Scratch<double> bounds_;
};

}  // namespace ogive::detail
