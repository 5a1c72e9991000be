#pragma once

// The kernels that run before and after KdeSum. Each is one pass, limited by memory bandwidth.

#include <cstdint>

#include "core/data_error.hpp"
#include "kde/direct/gpu/scaled_sum.hpp"
#include "numeric/points.hpp"
#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// Converts points of any dtype and layout to Real in C order, minus the first point of `centre`, if any.
template <class Real>
struct ConvertPoints {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Points from;
  detail::Points centre;
  Real* to;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, from.count * from.dimensions, [&](std::int64_t i) {
      const std::int64_t column = i % from.dimensions;
      to[i] =
          from.read<Real>(i / from.dimensions, column, centre.count > 0 ? centre.read<Real>(0, column) : 0);
    });
  }
};

template <class Real>
struct CheckFinite {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Points points;
  std::uint32_t* errors;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, points.count * points.dimensions, [&](std::int64_t i) {
      if (!detail::is_finite(points.read<Real>(i / points.dimensions, i % points.dimensions)))
        Group::or_global(errors, detail::sample_not_finite);
    });
  }
};

struct Greater {
  template <class T>
  OGIVE_DEVICE T operator()(T a, T b) const {
    return detail::greater(a, b);
  }
};

/// Reduces `count` values in global memory, and gives every work-item the result. Zero must be the identity.
template <class Group, class T, class Merge>
OGIVE_DEVICE T reduce_all(const Group& group, const T* values, std::uint32_t count, Merge merge) {
  T mine = 0;
  for (std::uint32_t i = group.item(); i < count; i += group.size()) mine = merge(mine, values[i]);
  return reduce(group, mine, merge);
}

/// Checks the weights, and finds each work-group's largest. They are read as type Weight.
template <class Weight>
struct FindLargestWeight {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Points weights;
  Weight* largest;
  std::uint32_t* errors;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    Weight most = 0;
    for_each_index(group, weights.count, [&](std::int64_t i) {
      const auto weight = weights.read<Weight>(i, 0);
      if (!(weight >= 0 && detail::is_finite(weight))) Group::or_global(errors, detail::bad_weight);
      most = detail::greater(most, weight);
    });
    most = reduce(group, most, Greater{});
    if (group.item() == 0) largest[group.index()] = most;
  }
};

/// Turns weights into penalties, and sums them in units of the largest. Uses FindLargestWeight's launch grid.
template <class Weight, class Real>
struct ComputePenalties {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Points weights;
  const Weight* largest;  ///< for each work-group; null to use `unit` instead
  Weight unit;
  bool are_logs;           ///< as KdeJob::log_weights
  Weight penalty_per_log;  ///< -log2(e) / rate
  Real* penalties;
  Real* totals;  ///< one for each work-group
  std::uint32_t* errors;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Weight most = largest != nullptr ? reduce_all(group, largest, group.count(), Greater{}) : unit;
    if (most == 0 && group.item() == 0) Group::or_global(errors, detail::no_weight);
    ScaledSum<Weight> total;
    for_each_index(group, weights.count, [&](std::int64_t i) {
      const auto weight = weights.read<Weight>(i, 0);
      const Weight ratio = weight / most;
      const bool normal = ratio > 16 / detail::largest<Weight>;
      const Weight log_ratio = are_logs ? weight
                               : normal ? Group::log(ratio)
                                        : Group::log(weight) - Group::log(most);
      penalties[i] = static_cast<Real>(log_ratio * penalty_per_log);
      total.add(ratio);
    });
    const Weight sum = reduce(group, total.sum + total.error, Plus{});
    if (group.item() == 0) totals[group.index()] = static_cast<Real>(sum);
  }
};

/// Merges each query's parts and writes its density, unless an error has been raised.
template <class Real>
struct FinishDensity {
  static constexpr std::uint32_t max_group_size = 256;

  const ScaledSum<Real>* sums;
  std::int64_t queries;
  std::uint32_t parts;
  std::uint32_t query_items;
  const Real* weight_totals;
  std::uint32_t weight_total_count;  ///< zero to use `divisor` instead of their sum
  Real divisor;
  Real log_norm;
  bool log;
  bool out_is_float;
  void* out;
  const std::uint32_t* errors;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Real total_weight = reduce_all(group, weight_totals, weight_total_count, Plus{});
    const std::int64_t stride = std::int64_t{group.count()} * query_items;
    for (std::int64_t first = std::int64_t{group.index()} * query_items; first < queries; first += stride) {
      const std::int64_t query = first + group.item() % query_items;
      ScaledSum<Real> total;
      for (std::uint32_t part = group.item() / query_items; query < queries && part < parts;
           part += group.size() / query_items) {
        total = total + sums[part * queries + query];
      }
      total = reduce(group, total, Plus{}, query_items);
      if (group.item() >= query_items || query >= queries || *errors != 0) continue;
      const Real log_density =
          log_norm + total.template log_over<Group>(weight_total_count != 0 ? total_weight : divisor);
      const Real value = log ? log_density : Group::exp(log_density);
      if (out_is_float) {
        static_cast<float*>(out)[query] = static_cast<float>(value);
      } else {
        static_cast<Real*>(out)[query] = value;
      }
    }
  }
};

}  // namespace ogive::gpu
