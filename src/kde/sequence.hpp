#pragma once

#include <variant>
#include <vector>

#include "kde/direct/job.hpp"
#include "kde/point_stages.hpp"

namespace ogive::detail {

/// The steps of a prepared KDE, which a back end enqueues in order. None depends on a result that the host
/// reads.
struct KdeSequence {
  std::vector<std::variant<PointStage, KdeJob>> steps;
};

}  // namespace ogive::detail
