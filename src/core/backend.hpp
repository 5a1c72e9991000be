#pragma once

// What a front door hands to a back end. Jobs are valid: a back end checks only what depends on the data
// or on its device.

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "histogram/job.hpp"
#include "ogive/adjacent_difference.hpp"
#include "ogive/array_view.hpp"
#include "ogive/detail/data_error.hpp"
#include "ogive/detail/elements.hpp"
#include "ogive/detail/keys.hpp"
#include "ogive/detail/services.hpp"
#include "ogive/event.hpp"
#include "ogive/kernel.hpp"
#include "tuning.hpp"

namespace ogive::detail {

struct DifferenceJob {
  const ArrayView& x;
  const ArrayView& out;
  Side side;
  BinaryOp op;
  bool in_place;
};

/// out = op(later, earlier), element by element. The three have one shape and one real dtype.
struct SubtractJob {
  const ArrayView& later;
  const ArrayView& earlier;
  const ArrayView& out;
  BinaryOp op;  ///< subtract; for bool, bitwise_xor or maximum
};

/// log density = log_norm + ln(sum(weight * f(r)) / sum(weight)), for the f of the kernel. In terms of the
/// squared distance s between coordinates times `prescale`, a Gaussian f is 2^(-rate * s), so r^2 is
/// 2 ln(2) * rate * s.
struct KdeJob {
  ArrayView samples;  ///< (n, d)
  ArrayView queries;  ///< (m, d)
  ArrayView density;
  Kernel kernel;
  bool in_float64;
  double prescale;  ///< a power of two, so exact, that keeps squared distances in range
  double rate;
  std::optional<ArrayView> weights{};
  /// If given, it stands in for sum(weight). No weight is above it, and they need no checks: all may be zero.
  std::optional<double> weight_unit{};
  /// Null, or on the device, for each query the number of a sample to leave out, or -1. Needs a weight_unit.
  const std::int64_t* excluded = nullptr;
  /// Whether the first sample is taken off every point on reading, as 64-bit integers need.
  bool centre = false;
  double log_norm = 0;
  bool log = true;
};

// See kde/workspace.hpp.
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
Device device_of(std::string_view argument, DeviceKind kind, const void* address);

}  // namespace ogive::detail
