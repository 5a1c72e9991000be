#pragma once

// From the samples' units to those in which the kernel is round, and to the mirror images of a query.

#include <vector>

#include "kde/point_stages.hpp"
#include "kde/workspace.hpp"
#include "numeric/exact.hpp"
#include "ogive/kde.hpp"

namespace ogive::detail {

/// Whether the kernel is as wide in every direction, in the samples' own units.
bool is_round(const Bandwidth& bandwidth, std::int64_t d);

/// Points in a frame, and what is wrong with each.
struct Whitened {
  Scratch<double> points;
  Scratch<PointFault> faults;
  Cloud cloud;
};

class Frame {
 public:
  static constexpr std::int64_t max_images = 10000;

  Frame(const Workspace& workspace, const ArrayView& samples, const Bandwidth& bandwidth,
        const KdeOptions& options, bool needs_centre);

  /// ln of the kernel's height, in the samples' units.
  double log_height() const { return log_height_; }
  /// Finds every image in which f can be above exp(-depth), and returns their number. Image 0 is the point
  /// itself, which needs no finding. Refuses more than max_images.
  std::int64_t find_images(Exact depth);

  Whitened whiten(const ArrayView& points, std::int64_t image = 0) const;

 private:
  /// The image of x, less the centre, is sign * (x - origin).
  struct Mirror {
    Exact sign;
    Exact origin;
  };

  void invert(const Bandwidth& bandwidth, Exact width);
  /// The r from one limit of axis j to the other, or 0 if either is missing.
  Exact width_in_r(std::size_t j) const;

  const Workspace& workspace_;
  const KdeOptions& options_;
  std::int64_t d_;
  bool diagonal_;
  std::vector<Exact> matrix_;  ///< as in Whitening
  double scale_ = 1;
  double log_height_;
  std::vector<std::vector<Mirror>> mirrors_;  ///< for each axis
  std::vector<Exact> radii_;                  ///< how far r = 1 reaches along each axis
  Scratch<Split> bounds_;
};

}  // namespace ogive::detail
