#pragma once

// Stages that list a subset of the points, gather it and scatter results back. Limited by memory bandwidth.

#include <cstdint>

#include "kde/profiles.hpp"
#include "kde/whitened_points.hpp"

namespace ogive::detail {

/// A point's index, and a key to sort it by. The index breaks ties, so no two entries of a list are equal.
struct alignas(16) Entry {
  double key;
  std::int64_t index;

  OGIVE_PORTABLE bool operator<(const Entry& other) const {
    return key < other.key || (key == other.key && index < other.index);
  }
};

/// Lists the points that are wanted and have a non-zero weight, one tile to a task. A first run, with null
/// `entries`, counts each tile's points into `tiles`. In the second, `tiles` holds the counts' prefix sums.
struct ListPoints {
  static constexpr std::int64_t tile_size = 512;

  WhitenedPoints from;
  const std::uint8_t* wanted;  ///< null if all are
  std::int64_t* tiles;
  Entry* entries;

  OGIVE_PORTABLE std::int64_t tasks() const { return ceil_div(from.count, tile_size); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t tile) const {
    std::int64_t next = entries != nullptr ? tiles[tile] : 0;
    for (std::int64_t i = tile * tile_size; i < lesser(from.count, (tile + 1) * tile_size); ++i) {
      if ((wanted != nullptr && wanted[i] == 0) || from.weight(i) == 0) continue;
      if (entries != nullptr) entries[next] = Entry{0, i};
      ++next;
    }
    if (entries == nullptr) tiles[tile] = next;
  }
};

/// Copies the listed points, so that coordinate j of the i-th is at i * point_step + j * axis_step.
struct GatherPoints {
  WhitenedPoints from;
  const Entry* entries;
  std::int64_t count;
  std::int64_t point_step;
  std::int64_t axis_step;
  double* points;
  double* weights;  ///< each of these three may be null
  double* log_weights;
  double* stretches;
  std::int64_t* positions;  ///< null, or zeroed: gets i + 1 at the i-th point's original index

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    const std::int64_t index = entries[i].index;
    for (std::int64_t j = 0; j < from.dimensions; ++j)
      points[i * point_step + j * axis_step] = from.point(index)[j];
    if (weights != nullptr) weights[i] = from.weight(index);
    if (log_weights != nullptr) log_weights[i] = from.log_weights[index];
    if (stretches != nullptr) stretches[i] = from.stretches[index];
    if (positions != nullptr) positions[index] = i + 1;
  }
};

/// Finds the position of each listed query's own sample among the gathered samples, or -1.
struct FindExcluded {
  const Entry* entries;
  std::int64_t count;
  const std::int64_t* positions;
  std::int64_t* excluded;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    excluded[i] = positions[entries[i].index] - 1;
  }
};

struct AddToListed {
  const Entry* entries;
  std::int64_t count;
  const double* added;
  double* log_sums;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    double& log_sum = log_sums[entries[i].index];
    log_sum = log_add<Math>(log_sum, added[i]);
  }
};

}  // namespace ogive::detail
