#pragma once

// A KDE's samples, made ready for any number of evaluations: checked, weighed and whitened. What only some
// methods need is made when it is first used.

#include <memory>

#include "kde/arguments.hpp"
#include "kde/lazy.hpp"
#include "kde/tree/tree_sum.hpp"
#include "kde/whitening/whitener.hpp"

namespace ogive::detail {

/// These options with numbers in place of a bandwidth rule, and factors in place of `adaptive`. The arguments
/// are already checked, and the samples are (n, d).
KdeOptions resolved(const Workspace& workspace, const ArrayView& samples, KdeOptions options);

/// An image is skipped if f is below exp(-this) in it, for a sum that is as large as all the weight.
Exact least_log_drop(double tolerance);

/// Whitened points that have been rounded to float32.
struct RoundedPoints {
  Scratch<float> points;
  Scratch<float> squares;  ///< as in RoundToFloat32
};

struct RoundedSamples : RoundedPoints {
  Scratch<double> centre;
  Scratch<float> stretches;
};

/// Immutable, so threads may share it.
class FittedKde {
 public:
  /// `options` are `resolved`. Refuses bad samples and weights, and too many images at the options'
  /// tolerance.
  FittedKde(const Workspace& workspace, const ArrayView& samples, const KdeOptions& options,
            WhiteningNeeds needs);

  const Workspace& workspace() const { return workspace_; }
  Kernel kernel() const { return kernel_; }
  const RelativeWeights& weights() const { return weights_; }
  const Whitener& whitener() const { return whitener_; }
  /// Their weights are the heights of their kernels, in units of the highest.
  const WhitenedPoints& samples() const { return samples_; }
  const WhitenedBuffer& whitened_samples() const { return whitened_; }
  const SampleTree& tree() const { return *tree_; }

  /// The logarithm of the highest kernel's peak density, in the samples' units.
  double log_height() const { return whitener_.log_height() + log_highest_; }
  /// At least the sum of the samples' heights.
  double total_height() const;
  bool has_tiny_heights() const { return samples_.log_weights != nullptr; }
  double least_factor() const { return least_factor_; }

  /// The images in which f can exceed exp(-log_drop). Refuses more than `most`.
  Images images(Exact log_drop, std::int64_t most = Images::limit) const;

  const RoundedSamples& rounded_samples() const;
  /// Up to this r from their centre, rounding a query and its neighbours to float32 uses half of the error
  /// bound.
  double float32_radius() const;
  /// whitened_job for queries that have been rounded about the same centre.
  KdeJob float32_job(const float* queries, std::int64_t count, float* log_sums) const;

 private:
  void find_heights(const KdeOptions& options);

  Workspace workspace_;
  Kernel kernel_;
  RelativeWeights weights_;
  Whitener whitener_;
  double least_factor_ = 1;
  double greatest_factor_ = 1;
  double log_highest_ = 0;
  Scratch<double> heights_;
  Scratch<double> log_heights_;
  Scratch<double> stretches_;
  WhitenedBuffer whitened_;
  WhitenedPoints samples_{};
  std::unique_ptr<const SampleTree> tree_;
  Lazy<RoundedSamples> rounded_;
};

}  // namespace ogive::detail
