#pragma once

// The Gaussian direct sum in many dimensions, with its distances from a blocked matrix product
// (direct/job.hpp).

#include <cstdint>
#include <vector>

#include "kde/direct/cpu/simd_sum.hpp"
#include "kde/direct/job.hpp"
#include "numeric/points.hpp"

namespace ogive::cpu {

/// Each thread has its own `scratch`, which is aligned to a cache line and keeps a tile of queries between
/// calls.
template <class Real>
class ProductForm {
 public:
  /// `penalties` has one for each sample, or is null.
  ProductForm(const detail::KdeJob& job, const detail::TermConstants<Real>& constants, const Real* penalties);

  /// The most samples for add_block.
  std::int64_t block() const { return block_; }
  /// In elements.
  std::int64_t scratch_size(std::int64_t queries) const;

  void load_queries(std::int64_t first, std::int64_t count, Real* scratch) const;
  /// Adds the terms of some samples to the sums of the loaded queries. `excluded` is as in KdeJob.
  void add_block(std::int64_t first, std::int64_t count, const std::int64_t* excluded, std::int64_t queries,
                 Real* scratch, KernelSum* sums) const;

 private:
  Real read(const detail::Points& points, std::int64_t i, std::int64_t j) const {
    return points.read<Real>(i, j, origin_[j]);
  }

  detail::Points samples_;
  detail::Points queries_;
  std::int64_t d_;
  std::int64_t pitch_;
  std::int64_t block_;
  bool in_place_;  ///< whether each sample is a contiguous row of Real
  Real prescale_;
  Real rate_;
  const Real* penalties_;
  std::vector<Real> origin_;  ///< as KdeJob::centre asks
  std::vector<Real> centre_;  ///< prescaled
};

}  // namespace ogive::cpu
