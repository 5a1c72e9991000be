#pragma once

// What an entry point hands to a back end. Jobs are valid: a back end checks only what depends on the data
// or on its device.

#include <cstddef>
#include <memory>
#include <string_view>

#include "core/data_error.hpp"
#include "core/tuning.hpp"
#include "numeric/keys.hpp"
#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/detail/services.hpp"
#include "ogive/event.hpp"

namespace ogive::detail {

// Each is defined in its operation's folder: jobs in job.hpp, and the stages of a KDE in stages.hpp.
struct HistogramJob;
struct RangeJob;
struct DigitizeJob;
struct DifferenceJob;
struct SubtractJob;
struct KdeJob;
struct PointStage;
struct MomentStage;
struct GridStage;
struct TreeStage;

class Backend {
 public:
  virtual ~Backend() = default;

  virtual Device device() const = 0;
  /// Null if this back end can use the memory, or else the reason why not.
  virtual const char* cannot_reach(const ArrayView& /*array*/) const { return nullptr; }
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual Event copy(const ArrayView& from, const ArrayView& to, const Events& after) = 0;

  /// See ogive/detail/services.hpp.
  virtual Event retire(const Events& steps, const Owners& owners) = 0;

  virtual Event histogram(const HistogramJob& job, const Events& after) = 0;
  /// Blocks. Keys are those of KeyCode::of(dtype), at the samples' own width.
  virtual KeyRange key_range(const RangeJob& job, const Events& after) = 0;
  virtual Event digitize(const DigitizeJob& job, const Events& after) = 0;
  virtual Event kde(const KdeJob& job, const Events& after) = 0;
  virtual Event adjacent_difference(const DifferenceJob& job, const Events& after) = 0;
  virtual Event subtract(const SubtractJob& job, const Events& after) = 0;

  // These block.
  virtual void run(const PointStage& stage) = 0;
  virtual void run(const MomentStage& stage) = 0;
  virtual void run(const GridStage& stage) = 0;
  virtual void run(const TreeStage& stage) = 0;

  Tuning tuning;
};

/// What a back end's shared library returns from `extern "C" ogive_backend_module()`.
struct BackendModule {
  int (*device_count)();
  std::shared_ptr<Backend> (*open)(int index, void* native);
  /// The number of the device that has this memory, or -1. Null if the runtime cannot tell.
  int (*device_of)(const void* address) = nullptr;
};

/// The device of a back end that has this memory, or an error that names `argument`.
OGIVE_INTERNAL_EXPORT Device device_of(std::string_view argument, DeviceKind kind, const void* address);

}  // namespace ogive::detail
