#pragma once

// Selection by counting, like radix select, in every cell of a histogram at once. Each wanted rank has a
// bracket of keys that holds its value. A pass over the samples cuts each bracket into even parts and counts
// them, and the bracket shrinks to the part that holds its rank. Once the brackets hold few enough samples, a
// last pass collects those, and the ranks are selected among them. That usually takes two passes in all. Each
// takes at least four bits off a bracket, so no ties or order of the samples can make it take many.
//
// With weights, the passes sum them exactly instead of counting, until each bracket holds a single key.
//
// Counts add up, so the samples may come in pieces, and the pieces may be counted in different processes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "histogram/accumulator/exact_sums.hpp"
#include "ogive/detail/export.hpp"
#include "quantile/job.hpp"

namespace ogive::detail {

struct SearchSettings {
  DType dtype;
  std::int64_t cells;
  QuantileMethod method;
  bool skip_nan;
  bool weighted;

  std::int64_t first_slots;     ///< at most, for each cell, beside the one for NaN
  std::int64_t counters;        ///< for all the brackets of a later pass, unless they are very many
  int least_bits;               ///< that a later pass takes off each bracket
  std::int64_t segment_keys;    ///< the most to collect for one bracket
  std::int64_t collected_keys;  ///< the most to collect in all. With 0, every pass counts.
};

/// What a pass is to do. The tables are those of KeyPass.
struct PassPlan {
  PassKind kind = PassKind::count;
  std::uint32_t size = 0;  ///< the counters, or the places to collect into
  std::vector<std::uint32_t> wanted{};
  std::vector<std::uint32_t> cell_starts{};
  std::vector<Bracket> brackets{};
  std::vector<std::uint32_t> rank_starts{};
  std::vector<std::uint32_t> ranks{};
};

/// What a pass found. Two of different samples merge by adding counts and weights, and keeping the greater
/// extremes.
struct Tally {
  std::vector<std::int64_t> counts{};
  std::optional<Digits> weights{};
  std::vector<std::uint64_t> extremes{};
  std::vector<std::uint64_t> found{};  ///< after collecting, the key for each of the plan's ranks
};

class OGIVE_INTERNAL_EXPORT QuantileSearch {
 public:
  /// `subsample` has some of the keys, or none. It affects only the speed.
  QuantileSearch(const SearchSettings& settings, std::vector<double> q,
                 std::span<const std::uint64_t> subsample = {});

  std::vector<std::byte> to_bytes() const;
  static QuantileSearch from_bytes(std::span<const std::byte> bytes);

  const SearchSettings& settings() const { return settings_; }
  const KeyScale<std::uint64_t>& scale() const { return scale_; }

  bool is_done() const { return plan_.size == 0; }
  const PassPlan& plan() const { return plan_; }
  /// Takes the result of the planned pass over all the samples, and plans the next.
  void advance(Tally tally);

  // Once it is done:

  /// The keys below and above each quantile of each cell. They are equal where there is no interpolation.
  std::vector<std::uint64_t> keys() const;
  /// Fills a contiguous host array of shape (q, cells). Throws if a cell needs a NaN that the dtype lacks.
  void write(const ArrayView& results, Neighbours* neighbours = nullptr) const;

 private:
  static constexpr std::uint32_t none = ~0U;

  /// One wanted value.
  struct Target {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::int64_t rank = 0;        ///< among the samples from `first` to `last`
    std::int64_t population = 0;  ///< how many of those there are
    std::uint32_t slot = 0;
    /// In the planned pass: its bracket when counting, and its place among the ranks when collecting.
    std::uint32_t number = none;
  };

  QuantileSearch() = default;

  std::span<Target> targets_of(std::int64_t cell);
  void start_cell(std::int64_t cell, const Tally& tally);
  void narrow_cell(std::int64_t cell, const Tally& tally);
  /// Moves a target into the one of `count` counters from `start` that holds it, and returns that one's
  /// offset.
  std::uint32_t choose_counter(Target& target, double q, const Tally& tally, std::uint32_t start,
                               std::uint32_t count) const;
  void plan_pass();
  /// Lists the brackets with more than `least` samples, and returns their populations.
  std::vector<std::int64_t> list_brackets(std::int64_t least);
  void plan_counting();
  void plan_collecting(std::span<const std::int64_t> populations);

  SearchSettings settings_{};
  KeyScale<std::uint64_t> scale_{};
  std::vector<double> q_;
  /// For each cell, its values or with weights 1; or 0 if its quantiles are NaN. Empty before the first pass.
  std::vector<std::int64_t> sizes_;
  std::vector<Target> targets_;  ///< two for each quantile of each cell
  PassPlan plan_;
  std::vector<double>
      shares_;  ///< during a weighted `advance`: of its cell's weight, up to the end of each counter
};

}  // namespace ogive::detail
