#pragma once

// A bin plan holds what kernels need to find bins on one axis for one sample dtype: a Locator and its tables.

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <variant>
#include <vector>

#include "axis/locator.hpp"
#include "axis/wrap.hpp"
#include "ogive/axis.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// A locator and the host tables that it points to.
template <class Value>
struct Tables {
  Locator<Value> locator;
  std::vector<BitsOf<Value>> thresholds;
  std::vector<std::uint32_t> guide;
};

class OGIVE_INTERNAL_EXPORT BinPlan {
 public:
  BinPlan(const Axis& axis, DType dtype);
  /// For any number of rising edges. From index `first_closed` on, a sample on an edge is in the bin below.
  BinPlan(const Axis::Edges& edges, std::size_t first_closed, DType dtype);
  /// A bin for each integer from 0 to `bins` - 1.
  BinPlan(std::int64_t bins, DType dtype);

  const SlotMap& map() const { return map_; }
  /// For a circular axis, what is done to the samples before they are located.
  const std::optional<Wrap>& wrap() const { return wrap_; }
  /// For a category or 8-bit floats, what replaces each slot that the locator finds. map() is for the new
  /// slots.
  const std::vector<std::uint32_t>& recoding() const { return recoding_; }

  template <class Sample>
  const Tables<ValueOf<Sample>>& tables() const {
    return std::get<Tables<ValueOf<Sample>>>(tables_);
  }

  /// The copy of the tables in the memory of a GPU `context`. `upload` is called to make it on first use.
  std::shared_ptr<void> copy_for(const void* context,
                                 const std::function<std::shared_ptr<void>()>& upload) const;

 private:
  void fit(const Axis::Edges& edges, std::size_t first_closed, DType dtype);
  void fit_float8(const Axis::Edges& edges, std::size_t first_closed, DType dtype, std::uint32_t nan_slot);
  void fit_category(const Axis& axis, DType dtype);

  SlotMap map_;
  std::optional<Wrap> wrap_;
  std::vector<std::uint32_t> recoding_;
  std::variant<Tables<float>, Tables<double>, Tables<std::uint32_t>, Tables<std::uint64_t>> tables_;
  mutable std::mutex mutex_;
  mutable std::map<const void*, std::shared_ptr<void>> copies_;
};

/// The plans of one axis, one for each dtype, made on first use. It is lock-free, so that a forked child
/// cannot inherit a held lock. Racing threads may each make a plan; the first to finish is kept.
class PlanCache {
 public:
  ~PlanCache() {
    for (const auto& plan : plans_) delete plan.load();
  }

  std::shared_ptr<const BinPlan> get(const Axis& axis, DType dtype);

 private:
  using Plan = std::shared_ptr<const BinPlan>;

  std::array<std::atomic<const Plan*>, dtype_count> plans_{};
};

}  // namespace ogive::detail
