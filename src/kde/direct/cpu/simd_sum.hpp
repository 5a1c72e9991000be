#pragma once

// The Highway kernels of the direct sum. direct/job.hpp defines rate, stretch, exponent and penalty.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <tuple>

#include "numeric/floats.hpp"
#include "ogive/kernel.hpp"

namespace ogive::cpu {

/// One query's running log-sum-exp: its terms so far add up to `sum * 2^(-rate * min_exponent)`.
struct KernelSum {
  double min_exponent = detail::infinity<double>;
  double sum = 0;

  /// Rescales the sum, if `exponent` is the least so far.
  void lower_to(double exponent, double rate) {
    if (exponent < min_exponent) *this = {exponent, sum * std::exp2(rate * (exponent - min_exponent))};
  }
};

/// A block of transposed samples: a row for each dimension, then a row of penalties, each `pitch` apart. The
/// block is padded to `count`, a multiple of count_step, with samples whose penalty is infinite.
template <class Real>
struct SampleBlock {
  static constexpr std::size_t max_count = 1024;
  static constexpr std::size_t count_step = 64;

  const Real* rows;
  std::size_t pitch;
  std::size_t count;
  std::size_t dimensions;
  std::int64_t first;  ///< the index of the block's first sample
  Kernel kernel;
  Real rate;
  Real stretch;
  /// Null, or penalties that cannot be added to the squared distance, because the kernel is not the Gaussian
  /// or there are stretches. The last of `rows` then only marks the padding.
  const Real* late_penalties;
  const Real* stretches;  ///< may be null
};

/// Adds a block's terms to the sums of `count` queries, which are in C order. `excluded` is as in KdeJob.
template <class Real>
using KdeKernel = void (*)(const SampleBlock<Real>&, const Real* queries, const std::int64_t* excluded,
                           std::size_t count, KernelSum* sums);

/// Writes `count` values times `scale`, and returns whether all the products are finite.
template <class Real>
using ScaleKernel = bool (*)(const Real* from, std::size_t count, Real scale, Real* to);

/// Like ScaleKernel, but for points of two or more dimensions, with each dimension written to its own row.
template <class Real>
using TransposeKernel = bool (*)(const Real* points, std::size_t count, std::size_t dimensions, Real scale,
                                 Real* rows, std::size_t pitch);
using TransposeKernels = std::tuple<TransposeKernel<float>, TransposeKernel<double>>;
TransposeKernels best_transpose_kernels();

/// Replaces weights by their penalties. `count` is a multiple of SampleBlock::count_step.
using PenaltyKernel = void (*)(double* weights, std::size_t count, double largest, double rate);

template <class Real>
struct KdeKernels {
  KdeKernel<Real> add_block;
  ScaleKernel<Real> scale;
  PenaltyKernel penalties;
};
using AllKdeKernels = std::tuple<KdeKernels<float>, KdeKernels<double>>;
AllKdeKernels best_kde_kernels();

}  // namespace ogive::cpu
