#pragma once

#include <cstdint>
#include <memory>

#include "kde/direct/direct.hpp"
#include "kde/lazy.hpp"
#include "kde/subset.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

struct TreeRequest {
  SumRequest sums;
  /// The error in what is added is at most this times the query's final sum if `relative`, and otherwise this
  /// times the greater of 1 and the peak of these samples' sum.
  double tolerance;
  bool relative;
  double direct_cost = 1;  ///< that of the caller's direct sum, as a share of a float64 one's
  bool sparse =
      false;  ///< whether grids took the dense regions, so that queries would share little of a walk
};

struct BuiltTree;

/// A tree over some samples, whose weights may be zero. It is built when it first pays, and then kept.
class OGIVE_INTERNAL_EXPORT SampleTree {
 public:
  SampleTree(Workspace workspace, const WhitenedPoints& samples);

  /// For each query, adds sum(weight * f(r)) to the sum whose logarithm is in `log_sums`. Returns false,
  /// having added nothing, if the direct sum is predicted to be faster.
  bool add(const WhitenedPoints& queries, const TreeRequest& request, double* log_sums) const;

 private:
  Workspace workspace_;
  WhitenedPoints samples_;
  Lazy<Subset> weighted_;
  Lazy<std::shared_ptr<const BuiltTree>> built_;
};

}  // namespace ogive::detail
