#pragma once

// Whitening: the linear map from the samples' units to coordinates in which the kernel is isotropic. The same
// map reflects queries in the bounds, which gives their mirror images.

#include <vector>

#include "kde/point_stages.hpp"
#include "kde/workspace.hpp"
#include "numeric/exact.hpp"
#include "ogive/kde.hpp"

namespace ogive::detail {

/// Whether the kernel is isotropic in the samples' own units.
bool is_isotropic(const Bandwidth& bandwidth, std::int64_t d);

/// The memory of whitened points, with a fault code for each.
struct WhitenedBuffer {
  Scratch<double> points;
  Scratch<PointFault> faults;
  WhitenedPoints view;
};

class Whitener {
 public:
  static constexpr std::int64_t max_images = 10000;

  Whitener(const Workspace& workspace, const ArrayView& samples, const Bandwidth& bandwidth,
           const KdeOptions& options, bool needs_centre);

  /// The logarithm of the kernel's peak density, in the samples' units.
  double log_height() const { return log_height_; }
  /// Lists the mirror images in which f can exceed exp(-log_drop), and returns their number. Image 0, the
  /// point itself, is available without this call. Refuses more than max_images.
  std::int64_t find_images(Exact log_drop);

  WhitenedBuffer whiten(const ArrayView& points, std::int64_t image = 0) const;

 private:
  /// One image along one axis: the image of x, minus the centre, is sign * (x - origin).
  struct Mirror {
    Exact sign;
    Exact origin;
  };

  /// Sets matrix_ to the inverse of the bandwidth's Cholesky factor, divided by `width`.
  void invert(const Bandwidth& bandwidth, Exact width);
  /// The r from one bound of axis j to the other, or 0 if either is infinite.
  Exact width_in_r(std::size_t j) const;

  const Workspace& workspace_;
  const KdeOptions& options_;
  std::int64_t d_;
  bool diagonal_;
  std::vector<Exact> matrix_;  ///< laid out as Whitening::matrix
  double scale_ = 1;
  double log_height_;
  std::vector<std::vector<Mirror>> mirrors_;  ///< the images along each axis
  std::vector<Exact> radii_;                  ///< the extent of r = 1 along each axis, in the samples' units
  Scratch<DoubleDouble> bounds_;
};

}  // namespace ogive::detail
