#pragma once

// The jobs that the entry points hand to a back end. Every array in a job is flattened in the same FlatOrder,
// so element i of each belongs to sample i.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "axis/bin_plan.hpp"
#include "core/layout.hpp"
#include "histogram/cells.hpp"
#include "histogram/limb_array.hpp"
#include "histogram/product.hpp"
#include "numeric/elements.hpp"

namespace ogive::detail {

/// Edges that have no bin plan yet, because they may be read only after the events that the job waits for.
struct GivenEdges {
  ArrayView edges;
  LastEdge last;
  bool even = false;  ///< a hint, which affects only the speed
};

/// One coordinate of the samples, and how it maps to an index along its axis of the result.
struct Binning {
  FlatArray samples;
  std::shared_ptr<const BinPlan> plan;  ///< null if the back end must plan from `given`
  std::optional<GivenEdges> given;
  std::uint32_t extent;
  std::uint32_t stride;
  bool flow;  ///< whether the indices include the flow bins

  const Wrap* wrap() const { return plan && plan->wrap() ? &*plan->wrap() : nullptr; }
  /// The dtype that the locator takes.
  DType located_dtype() const {
    return wrap() != nullptr ? wrapped_dtype(*wrap(), samples.dtype()) : samples.dtype();
  }
  /// Whether a locator alone gives the slots: the axis is not circular or a category, and the samples are not
  /// 8-bit floats.
  bool is_plain() const {
    return !plan ? !is_float8(samples.dtype()) : (!plan->wrap() && plan->recoding().empty());
  }

  IndexRule rule(const SlotMap& map) const {
    const bool has_nan = is_floating(located_dtype()) || located_dtype() == DType::time64;
    return {map.bin(flow ? 1 : 0), extent, stride, flow && has_nan};
  }
};

struct Mask {
  FlatArray flags;
  bool keeps;  ///< true for `where`, false for nulls: the flag value that keeps a sample
};

/// The function ((x - centre) * scale)^exponent, in float64, for sums of squares and moments.
struct Power {
  int exponent = 1;  ///< 1 to 3
  double centre = 0;
  double scale = 1;

  OGIVE_PORTABLE double of_centred(double centred) const {
    const double x = centred * scale;
    return exponent == 1 ? x : exponent == 2 ? x * x : x * x * x;
  }

  OGIVE_PORTABLE double read(const std::byte* from, DType dtype, bool swapped) const {
    return of_centred(load_as<double>(from, dtype, swapped, centre));
  }
};

struct WeightSource {
  FlatArray weights;  ///< never complex
  std::optional<Power> power;
  Product product{};                  ///< if it has factors, this term is summed in place of the weights
  const FlatArray* values = nullptr;  ///< for the product

  bool is_product() const { return product.count > 0; }
  bool in_integers() const { return !power && !is_product() && !is_floating(weights.dtype()); }
};

/// An accumulator's exact sums, on the scale of Limbs<double>. They store only the limbs in use, so a job
/// first makes room in all of its sums, and only then adds to any. Running out of memory thus changes no
/// total.
class KeptSums {
 public:
  /// The most additions that a limb may have had since its last carry. A job makes no more between carries.
  static constexpr std::int64_t max_uncarried = LimbArray::max_terms_between_carries / 2;

  virtual ~KeptSums() = default;

  /// Prepares for `terms`, which arrive in at most `additions` to any limb. Blocks if the limbs must move.
  virtual void make_room(const TermBounds& terms, std::int64_t additions) = 0;
  virtual LimbArray limbs() const = 0;
  virtual const ArrayView& memory() const = 0;
};

/// One exact sum that a job feeds in every cell. It is either rounded into `totals` or added to `kept`.
struct Sum {
  WeightSource source;
  FlatArray totals{};        ///< never complex
  KeptSums* kept = nullptr;  ///< integer weights then need a `power`, so that they are read as float64
  std::optional<LimbSpan> starts{};  ///< the limbs at which the terms for `kept` start, if they are known
};

/// Finds each sample's cell once, and counts it, or adds to every one of `sums`, or both. Sample i belongs to
/// histogram i / part_size * channels + i % channels. The outputs are in C order.
struct HistogramJob {
  std::pmr::vector<Binning> axes;
  std::pmr::vector<Mask> masks;
  Batches batches;
  std::uint32_t channel_cells;   ///< the cells of one histogram
  FlatArray counts{};            ///< beside sums of products: none, or contiguous int64 on the device
  std::pmr::vector<Sum> sums{};  ///< all kept, or else all with weights and totals of one dtype
  bool accumulate = false;
  bool is_disposable = false;  ///< whether an interrupt may leave kept sums with only some of the samples

  std::int64_t samples() const { return batches.parts * batches.part_size; }
  std::uint32_t part_cells() const { return batches.channels * channel_cells; }
  std::uint32_t cells() const { return static_cast<std::uint32_t>(batches.parts) * part_cells(); }
  /// Whether a sample's slot alone gives its cell, so that kernels can count slots and skip cell numbers.
  bool by_slot() const { return axes.size() == 1 && masks.empty() && batches.channels == 1 && !axes[0].flow; }
};

struct RangeJob {
  FlatArray samples;
  std::span<const Mask> masks;
  bool of_magnitudes = false;  ///< whether the keys are those of MagnitudeCode instead of KeyCode
  bool only_finite = false;    ///< leaves NaN, NaT and the infinities out of the keys of KeyCode
};

/// Adds `source`, if there is one, to `target`. Both are contiguous and on the queue's device.
struct AddCellsJob {
  AddCells cells;
  const ArrayView* source;
  const ArrayView& target;
  bool clear;                          ///< zeroes `target` first
  const ArrayView* offsets = nullptr;  ///< on the host: the table of `cells.lookup`, if it has one
};

/// Rounds an accumulator's sums. An integer total that overflows leaves `totals` unchanged, and is an error.
struct RoundJob {
  LimbArray sums;
  const ArrayView& memory;
  const ArrayView& totals;
};

struct DigitizeJob {
  Binning binning;
  bool falling;  ///< the edges decrease, so indices count from the other end
  const ArrayView& indices;
};

}  // namespace ogive::detail
