#pragma once

// The steps that list some points of a cloud, in their order, and carry values to and from that list. Each is
// limited by memory.

#include <cstdint>

#include "kde/profiles.hpp"
#include "kde/whitened_points.hpp"

namespace ogive::detail {

/// A point's number in its cloud, and a key to sort it by. No two entries of a list are equal.
struct alignas(16) Entry {
  double key;
  std::int64_t number;

  OGIVE_PORTABLE bool operator<(const Entry& other) const {
    return key < other.key || (key == other.key && number < other.number);
  }
};

/// Visits the points that are wanted and have weight, a tile to a task. With no `entries` it counts those of
/// each tile into `tiles`. Otherwise `tiles` holds where each tile's entries begin.
struct ListPoints {
  static constexpr std::int64_t tile_size = 512;

  Cloud cloud;
  const std::uint8_t* wanted;  ///< null if all are
  std::int64_t* tiles;
  Entry* entries;

  OGIVE_PORTABLE std::int64_t tasks() const { return ceil_div(cloud.count, tile_size); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t tile) const {
    std::int64_t next = entries != nullptr ? tiles[tile] : 0;
    for (std::int64_t i = tile * tile_size; i < lesser(cloud.count, (tile + 1) * tile_size); ++i) {
      if ((wanted != nullptr && wanted[i] == 0) || cloud.weight(i) == 0) continue;
      if (entries != nullptr) entries[next] = Entry{0, i};
      ++next;
    }
    if (entries == nullptr) tiles[tile] = next;
  }
};

/// Copies the listed points, so that coordinate j of the i-th is at i * point_step + j * axis_step.
struct GatherPoints {
  Cloud cloud;
  const Entry* entries;
  std::int64_t count;
  std::int64_t point_step;
  std::int64_t axis_step;
  double* points;
  double* weights;       ///< may be null
  std::int64_t* places;  ///< null, or zeros: at the number of the i-th point goes i + 1

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    const std::int64_t number = entries[i].number;
    for (std::int64_t j = 0; j < cloud.dimensions; ++j)
      points[i * point_step + j * axis_step] = cloud.point(number)[j];
    if (weights != nullptr) weights[i] = cloud.weight(number);
    if (places != nullptr) places[number] = i + 1;
  }
};

/// Says where among the gathered samples each listed query's own sample is, or -1.
struct FindExcluded {
  const Entry* entries;
  std::int64_t count;
  const std::int64_t* places;
  std::int64_t* excluded;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    excluded[i] = places[entries[i].number] - 1;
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
    double& log_sum = log_sums[entries[i].number];
    log_sum = log_add<Math>(log_sum, added[i]);
  }
};

}  // namespace ogive::detail
