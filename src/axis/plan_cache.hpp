#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "axis/bin_plan.hpp"

namespace ogive::detail {

/// The plans of one axis, one for each dtype, made on first use. It is lock-free, so that a forked child
/// cannot inherit a held lock. Racing threads may each make a plan; the first to finish is kept.
class PlanCache {
 public:
  ~PlanCache() {
    for (const auto& plan : plans_) delete plan.load();
  }

  std::shared_ptr<const BinPlan> get(const Axis& axis, DType dtype) {
    auto& slot = plans_.at(static_cast<std::size_t>(dtype));
    const Plan* kept = slot.load();
    if (kept != nullptr) return *kept;
    auto made = std::make_unique<const Plan>(std::make_shared<const BinPlan>(axis, dtype));
    return slot.compare_exchange_strong(kept, made.get()) ? *made.release() : *kept;
  }

 private:
  using Plan = std::shared_ptr<const BinPlan>;

  std::array<std::atomic<const Plan*>, dtype_count> plans_{};
};

}  // namespace ogive::detail
