#pragma once

// Some of a set of points, as a list or as a contiguous copy.

#include <cstdint>
#include <vector>

#include "kde/subset_stages.hpp"
#include "kde/workspace.hpp"

namespace ogive::detail {

/// The points of `source` that are wanted and have a non-zero weight.
class Subset {
 public:
  /// `wanted` is null, or a mask in which a zero leaves a point out.
  Subset(Workspace workspace, const WhitenedPoints& whole, const std::uint8_t* wanted);

  /// Ignores the weights, which queries have if they are the samples.
  static Subset of_queries(const Workspace& workspace, const WhitenedPoints& all,
                           const std::uint8_t* wanted) {
    return {workspace, {all.points, all.count, all.dimensions, all.scale}, wanted};
  }

  Scratch<Entry> list() const;

  WhitenedPoints source;
  std::int64_t count = 0;

 private:
  Workspace workspace_;
  const std::uint8_t* wanted_;
  std::vector<std::int64_t> starts_;
};

/// A zeroed array for GatherPoints::positions.
Scratch<std::int64_t> empty_positions(const Workspace& workspace, const WhitenedPoints& samples);

/// A contiguous copy of the listed points.
struct Gathered {
  Gathered(const Workspace& workspace, const WhitenedPoints& from, const Scratch<Entry>& list,
           std::int64_t* positions);

  Scratch<double> points;
  Scratch<double> weights;
  Scratch<double> log_weights;
  Scratch<double> stretches;
  WhitenedPoints view;
};

}  // namespace ogive::detail
