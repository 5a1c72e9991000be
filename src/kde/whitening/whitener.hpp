#pragma once

// Whitening: the linear map from the samples' units to coordinates in which the kernel is isotropic. The same
// map gives the images of a query.

#include <optional>
#include <vector>

#include "kde/kernel_shape.hpp"
#include "kde/whitened_points.hpp"
#include "kde/whitening/images.hpp"
#include "kde/workspace.hpp"

namespace ogive::detail {

/// Whether the kernel is isotropic in the samples' own units.
bool is_isotropic(const Bandwidth& bandwidth, std::int64_t d);

/// The memory of whitened points, with a fault code for each.
struct WhitenedBuffer {
  Scratch<double> points;
  Scratch<PointFault> faults;
  WhitenedPoints view;
};

/// What whitening must do beyond the least, for the results that are wanted.
struct WhiteningNeeds {
  bool compensated;  ///< the matrix product, to float64's error bound
  bool centred;      ///< even for an isotropic kernel, since 64-bit integers would be rounded otherwise

  static WhiteningNeeds of(const Bandwidth& bandwidth, DType samples, DType queries, double tolerance);
};

class Whitener {
 public:
  /// The bandwidth must not be a rule.
  Whitener(const Workspace& workspace, const ArrayView& samples, const KdeOptions& options,
           WhiteningNeeds needs);

  /// The logarithm of the kernel's peak density, in the samples' units.
  double log_height() const { return log_height_; }
  /// As WhitenedPoints::scale.
  double scale() const { return scale_; }
  const std::vector<AxisExtent>& axes() const { return axes_; }

  /// As Images::within, for a kernel that is `factor` times as wide.
  std::optional<Images> images(Exact log_drop, std::int64_t most, double factor) const;
  bool has_images() const { return has_images_; }

  /// `maps` is on the device, or null for the points themselves.
  Whitening whitening(const ArrayView& points, const AxisMap* maps, double* to) const;
  CheckPoints checking(const Whitening& done, PointFault* faults) const;
  /// Runs both of those stages. Unless `bounded`, no point counts as outside the bounds.
  WhitenedBuffer whiten(const ArrayView& points, const AxisMap* maps = nullptr, bool bounded = true) const;

 private:
  /// Sets the kernel's height and the axes' scales, and returns the matrix that does the rest of the
  /// whitening.
  std::vector<Exact> invert(const Bandwidth& bandwidth, const KernelShape& shape);
  void upload(const std::vector<Exact>& matrix, bool compensated);

  Workspace workspace_;
  Kernel kernel_;
  std::int64_t d_;
  bool diagonal_;
  bool has_images_ = false;
  double scale_ = 1;
  double log_height_;
  std::vector<AxisExtent> axes_;
  Scratch<AxisMap> maps_;
  std::int64_t matrix_size_ = 0;
  Scratch<double> matrices_;  ///< as in Whitening: the matrix, and then any parts of it
  Scratch<DoubleDouble> bounds_;
};

}  // namespace ogive::detail
