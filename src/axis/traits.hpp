#pragma once

// What an Axis holds beside its edges.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "axis/labels.hpp"
#include "ogive/axis.hpp"

namespace ogive::detail {

class PlanCache;

/// The bins that a growing axis began with, whose edges fix those of all the bins that it can gain.
struct Origin {
  std::int64_t first = 0;
  std::int64_t bins = 0;
};

struct AxisTraits {
  AxisKind kind = AxisKind::edges;
  bool circular = false;
  bool grows = false;
  Origin origin{};
  std::string name{};
  std::string label{};
  std::shared_ptr<const LabelSet> labels{};                      ///< of a category
  std::shared_ptr<const std::vector<std::string>> dictionary{};  ///< from Axis::with_dictionary
};

struct OGIVE_INTERNAL_EXPORT AxisAccess {
  static const AxisTraits& traits(const Axis& axis);
  static PlanCache& plans(const Axis& axis);

  /// The edges are not checked.
  static Axis make(Axis::Edges edges, LastEdge last, AxisTraits traits);
  static Axis with_traits(const Axis& axis, AxisTraits traits);
  /// A category of `labels`, and otherwise like `axis`.
  static Axis with_labels(const Axis& axis, Axis::Labels labels);
  /// Axis::growing, for an axis that has grown from `origin` already.
  static Axis growing_from(const Axis& axis, Origin origin);
};

/// Throws UnsupportedType unless samples of `dtype` can be the labels of a category, or index its dictionary.
void check_category_samples(const Axis& axis, DType dtype);

}  // namespace ogive::detail
