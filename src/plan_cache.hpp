#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "bin_plan.hpp"

namespace ogive::detail {

/// The plans of one axis, each made on first use.
class PlanCache {
 public:
  std::shared_ptr<const BinPlan> get(const Axis& axis, DType dtype) {
    const std::scoped_lock lock(mutex_);
    auto& plan = plans_.at(static_cast<std::size_t>(dtype));
    if (!plan) plan = std::make_shared<const BinPlan>(axis, dtype);
    return plan;
  }

 private:
  std::mutex mutex_;
  std::array<std::shared_ptr<const BinPlan>, dtype_count> plans_;
};

}  // namespace ogive::detail
