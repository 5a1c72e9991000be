#pragma once

// The interface between the entry points and the back ends. An entry point checks its arguments and passes
// them on as a job, so a back end checks only what depends on the data or on its device.

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string_view>

#include "core/data_error.hpp"
#include "core/tuning.hpp"
#include "numeric/keys.hpp"
#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/detail/services.hpp"
#include "ogive/event.hpp"

namespace ogive::detail {

// Defined in each operation's folder: jobs in job.hpp, and the stages of a KDE in stages.hpp.
struct HistogramJob;
struct RangeJob;
struct DigitizeJob;
struct AddCellsJob;
struct RoundJob;
struct ExtremesJob;
struct StatisticJob;
struct KeyPassJob;
struct SelectJob;
struct RowQuantilesJob;
struct DifferenceJob;
struct SubtractJob;
struct KdeJob;
struct PointStage;
struct MomentStage;
struct GridStage;
struct TreeStage;
struct DistributionStage;
struct KdeSequence;
struct OperatorStage;

/// What the runs of a prepared job keep in the caller's scratch.
struct ScratchLayout {
  static constexpr std::size_t alignment = 64;

  std::size_t bytes = 0;
  std::optional<std::size_t> error_word{};  ///< the offset of the DataError bits, if a kernel can set any
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual Device device() const = 0;
  /// Why this back end cannot access the array's memory, or null if it can.
  virtual const char* why_inaccessible(const ArrayView& /*array*/) const { return nullptr; }
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual Event copy(const ArrayView& from, const ArrayView& to, const Events& after) = 0;

  /// A back end on the same stream for the frameworks' operators. Like a prepared call it only enqueues, so
  /// it can be captured into a graph: it returns no events, and throws from whatever would wait. It takes
  /// scratch from `memory`, which must keep it until the work that is enqueued has used it. Null on the CPU.
  virtual std::shared_ptr<Backend> enqueuing_only(std::pmr::memory_resource& /*memory*/) const {
    return nullptr;
  }
  virtual bool may_wait() const { return true; }
  /// Throws DeviceError if the stream is being captured into a graph, unless it only enqueues.
  virtual void refuse_capture() {}

  /// See ogive/detail/services.hpp.
  virtual Event join_events(const Events& steps, const Owners& owners) = 0;

  virtual Event histogram(const HistogramJob& job, const Events& after) = 0;
  /// Does whatever a run of the job would allocate or wait for. It touches none of the job's arrays.
  virtual ScratchLayout prepare(const HistogramJob& job) = 0;
  /// Only enqueues. The job is one that was prepared, but for the addresses of its arrays.
  virtual void run_prepared(const HistogramJob& job, std::span<std::byte> scratch) = 0;
  /// Blocks, and returns the lowest and highest key, encoded by KeyCode::of(dtype) at the samples' width.
  virtual KeyRange key_range(const RangeJob& job, const Events& after) = 0;
  virtual Event digitize(const DigitizeJob& job, const Events& after) = 0;
  virtual Event add_cells(const AddCellsJob& job, const Events& after) = 0;
  virtual Event round_cells(const RoundJob& job, const Events& after) = 0;
  virtual Event find_extremes(const ExtremesJob& job, const Events& after) = 0;
  virtual Event evaluate(const StatisticJob& job, const Events& after) = 0;
  virtual Event pass_over_keys(const KeyPassJob& job, const Events& after) = 0;
  virtual Event select_keys(const SelectJob& job, const Events& after) = 0;
  virtual Event row_quantiles(const RowQuantilesJob& job, const Events& after) = 0;
  virtual Event kde(const KdeJob& job, const Events& after) = 0;
  /// As for a histogram.
  virtual ScratchLayout prepare(const KdeSequence& sequence) = 0;
  virtual void run_prepared(const KdeSequence& sequence, std::span<std::byte> scratch) = 0;
  virtual Event adjacent_difference(const DifferenceJob& job, const Events& after) = 0;
  virtual Event subtract(const SubtractJob& job, const Events& after) = 0;

  // Each runs one stage of a KDE, and blocks until it has finished.
  virtual void run(const PointStage& stage) = 0;
  virtual void run(const MomentStage& stage) = 0;
  virtual void run(const GridStage& stage) = 0;
  virtual void run(const TreeStage& stage) = 0;
  virtual void run(const DistributionStage& stage) = 0;
  /// The same for a stage of an operator, but it blocks only if this back end may wait.
  virtual void run(const OperatorStage& stage) = 0;

  Tuning tuning;
};

/// Refuses a run of a prepared call on another device than its own, or with scratch that is too small or not
/// aligned.
void check_prepared_run(const Queue& queue, Device device, std::span<const std::byte> scratch,
                        std::size_t bytes);

/// What a back end's shared library returns from `extern "C" ogive_backend_module()`.
struct BackendModule {
  int (*device_count)();
  std::shared_ptr<Backend> (*open)(int index, void* native);
  /// The index of the device that owns this memory, or -1. The pointer is null if the runtime cannot tell.
  int (*device_of)(const void* address) = nullptr;
};

/// The device of the given kind that owns `address`. If there is none, throws an error that names `argument`.
OGIVE_INTERNAL_EXPORT Device device_of(std::string_view argument, DeviceKind kind, const void* address);

}  // namespace ogive::detail
