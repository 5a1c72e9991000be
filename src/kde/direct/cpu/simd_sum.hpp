#pragma once

// The Highway kernels of a direct sum.

#include <cstddef>
#include <cstdint>
#include <tuple>

#include "numeric/floats.hpp"
#include "ogive/kernel.hpp"

namespace ogive::cpu {

/// The terms of one query so far: their sum is `sum * 2^(-rate * nearest)`.
struct KernelSum {
  double nearest = detail::infinity<double>;
  double sum = 0;
};

/// Samples, one row of `pitch` values for each dimension and a last row of penalties: what each sample's
/// weight adds to its squared distance. Rows are padded to `count` with an infinite penalty. The terms are
/// those of kde/direct_scales.hpp.
template <class Real>
struct SampleBlock {
  static constexpr std::size_t max_count = 1024;
  static constexpr std::size_t count_step = 64;

  const Real* rows;
  std::size_t pitch;
  std::size_t count;
  std::size_t dimensions;
  std::int64_t first;  ///< the number of its first sample
  Kernel kernel;
  Real rate;
  Real stretch;
  /// Null, or the penalties of a kernel that adds them after its profile. The last row then only pads.
  const Real* late_penalties;
};

/// Adds a block's terms to the sums of `count` queries, which are in C order. `excluded` is null, or the
/// number of a sample for each to leave out.
template <class Real>
using KdeKernel = void (*)(const SampleBlock<Real>&, const Real* queries, const std::int64_t* excluded,
                           std::size_t count, KernelSum* sums);

/// Writes `count` values times `scale`, and says whether all the products are finite.
template <class Real>
using ScaleKernel = bool (*)(const Real* from, std::size_t count, Real scale, Real* to);

/// The same for `count` points of two or more dimensions, each of which goes to a row of its own.
template <class Real>
using SplitKernel = bool (*)(const Real* points, std::size_t count, std::size_t dimensions, Real scale,
                             Real* rows, std::size_t pitch);
using SplitKernels = std::tuple<SplitKernel<float>, SplitKernel<double>>;
SplitKernels best_split_kernels();

/// Turns `count` weights, a multiple of SampleBlock::count_step, into -log2(weight / largest) / rate.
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
