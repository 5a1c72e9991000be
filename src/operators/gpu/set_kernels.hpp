#pragma once

// The kernels for edges that differ from set to set, or that a small call has no time to plan. They guess a
// sample's slot as if its set's thresholds were even, and search if that is wrong. Limited by instructions.

#include <cstdint>

#include "histogram/gpu/cell_source.hpp"
#include "operators/stages.hpp"
#include "quantile/gpu/key_reader.hpp"

namespace ogive::gpu {

/// The edges of every set, as kernels read or write them.
struct SetEdges {
  detail::Elements elements;
  std::int64_t count;
  bool is_given;
  detail::EvenSetEdges::Rule rule;
  detail::EvenSetEdges fixed;           ///< for a given range, whose divisions the host has done
  const Ends<std::uint64_t>* extremes;  ///< of each set's samples, for an automatic range

  OGIVE_DEVICE detail::KeyRange range_of(std::int64_t set) const {
    return extremes != nullptr ? detail::KeyRange{~extremes[set].inverted_least, extremes[set].greatest}
                               : detail::KeyRange{};
  }
  OGIVE_DEVICE detail::EvenSetEdges even_for(detail::KeyRange range) const {
    return rule.is_automatic ? detail::EvenSetEdges(rule, range) : fixed;
  }
  OGIVE_DEVICE void write(std::int64_t index, std::uint64_t bits) const {
    detail::store_bits(elements.data, index, elements.width, bits);
  }
};

/// What is known of one set's edges. It starts at zero.
struct EdgeState {
  std::uint32_t unreached;  ///< how many are above every value of the samples' type, and so have no threshold
  std::uint32_t is_bad;
  std::uint32_t falling;

  /// How many of `count` edges a search may use.
  OGIVE_DEVICE std::uint32_t reached(std::int64_t count) const {
    return is_bad != 0 ? 0 : static_cast<std::uint32_t>(count) - unreached;
  }
};

/// One set's thresholds. A gap after every 32 keeps the steps of a search in different banks of shared
/// memory.
template <class Key>
struct SetThresholds {
  Key* keys;

  static OGIVE_PORTABLE std::uint32_t place(std::uint32_t i) { return i + i / 32; }

  template <class EdgeAt>
  OGIVE_DEVICE void store(const EdgeAt& edge, std::int64_t i, std::int64_t count, detail::EdgeSide side,
                          const detail::Format& samples, EdgeState& state) const {
    const auto threshold_of = [&](std::int64_t k) {
      return detail::threshold(samples, edge(k), k >= first_closed(side, count));
    };
    const detail::Threshold own = threshold_of(i);
    keys[place(static_cast<std::uint32_t>(i))] = static_cast<Key>(own.key);
    if (!own.exists && (i == 0 || threshold_of(i - 1).exists))
      state.unreached = static_cast<std::uint32_t>(count - i);
  }
};

/// Finds slots among the first `reached` of a set's thresholds.
template <class Key>
class SetLocator {
 public:
  using Real = std::conditional_t<sizeof(Key) == 4, float, double>;

  OGIVE_DEVICE SetLocator(const KeyReader<Key>& reader, const Key* thresholds, std::uint32_t reached)
      : reader_(reader),
        thresholds_(thresholds),
        reached_(reached),
        guesses_(reached > 1 && reader.values.holds_floats()) {
    if (!guesses_) return;
    Key ends[2] = {reader.code.bits(at(0)), reader.code.bits(at(reached - 1))};
    widen(ends);
    origin_ = detail::bit_cast<Real>(ends[0]);
    scale_ = static_cast<float>(reached - 1) / static_cast<float>(detail::bit_cast<Real>(ends[1]) - origin_);
  }

  /// Reads a tile's keys, and finds how many thresholds are not above each.
  template <int N>
  OGIVE_DEVICE void locate(const Tile& tile, Key (&keys)[N], std::uint32_t (&slots)[N]) const {
    Key bits[N];
    reader_.values.template read<N>(tile, 0, bits);
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) keys[k] = reader_.code.key(bits[k]);
    if (guesses_ && guess(bits, keys, slots)) return;
    search(keys, slots);
  }

 private:
  OGIVE_DEVICE Key at(std::uint32_t i) const { return thresholds_[SetThresholds<Key>::place(i)]; }

  template <int N>
  OGIVE_DEVICE void widen(Key (&bits)[N]) const {
    if constexpr (sizeof(Key) == 4) reader_.values.widen_halves(bits);
  }

  /// Returns whether every guess is right. It tests the two thresholds that an even axis would put round a
  /// sample.
  template <int N>
  OGIVE_DEVICE bool guess(Key (&bits)[N], const Key (&keys)[N], std::uint32_t (&slots)[N]) const {
    widen(bits);
    bool are_right = true;
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) {
      const float position = static_cast<float>(detail::bit_cast<Real>(bits[k]) - origin_) * scale_;
      const std::uint32_t bin =
          detail::lesser(static_cast<std::uint32_t>(detail::clamp(position, 0.0F, 0x1p30F)), reached_ - 2);
      const bool is_below = keys[k] < at(bin);
      const bool is_above = keys[k] >= at(bin + 1);
      slots[k] = bin + (is_below ? 0 : is_above ? 2 : 1);
      are_right = are_right && !(is_below && bin > 0) && !(is_above && bin + 2 < reached_);
    }
    return are_right;
  }

  template <int N>
  OGIVE_DEVICE void search(const Key (&keys)[N], std::uint32_t (&slots)[N]) const {
    OGIVE_EACH_SAMPLE
    for (std::uint32_t& slot : slots) slot = 0;
    OGIVE_NO_UNROLL
    for (std::uint32_t step = (1U << detail::bit_width(reached_)) / 2; step > 0; step /= 2) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; ++k) {
        const std::uint32_t last = detail::lesser(slots[k] + step - 1, reached_ - 1);
        slots[k] = keys[k] >= at(last) ? last + 1 : slots[k];
      }
    }
  }

  const KeyReader<Key>& reader_;
  const Key* thresholds_;
  std::uint32_t reached_;
  bool guesses_;
  Real origin_ = 0;
  float scale_ = 0;
};

struct WriteEvenEdges {
  SetEdges edges;

  OGIVE_PORTABLE std::int64_t tasks() const { return edges.elements.size; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    edges.write(i, edges.even_for(edges.range_of(i / edges.count)).bits(i % edges.count));
  }
};

template <class Key>
struct FindSetThresholds {
  SetEdges edges;
  std::int64_t sets;
  detail::EdgeSide side;
  Key* keys;
  std::int64_t pitch;
  EdgeState* states;

  OGIVE_PORTABLE std::int64_t tasks() const { return sets * edges.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t set = task / edges.count;
    const std::int64_t i = task % edges.count;
    const detail::RisingEdges rising(edges.elements, edges.rule.edge_format, set, edges.count, side);
    SetThresholds<Key>{keys + set * pitch}.store(rising, i, edges.count, side, edges.rule.sample_format,
                                                 states[set]);
    if (is_bad_edge(rising, i)) states[set].is_bad = 1;
    if (i == 0) states[set].falling = rising.falling ? 1 : 0;
  }
};

/// Writes each sample's index, as digitize does, plus `offset`.
template <class Key>
struct LocateInSets {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr int n = samples_per_step;

  GroupShares shares;
  KeyReader<Key> reader;
  FindSetThresholds<Key> found;
  std::int64_t offset;
  std::byte* indices;
  int width;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    shares.for_each_pass(group.index(), [&](std::uint32_t set, const Share& share) {
      const EdgeState state = found.states[set];
      const SetLocator<Key> locator(reader, found.keys + set * found.pitch, state.reached(found.edges.count));
      for_each_tile<n>(group, share, [&](const Tile& tile) {
        Key keys[n];
        std::uint32_t slots[n];
        locator.locate(tile, keys, slots);
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < n; ++k) {
          const std::int64_t rising = keys[k] < reader.code.first_number ? found.edges.count : slots[k];
          const std::int64_t index = state.falling != 0 ? found.edges.count - rising : rising;
          if (const std::uint32_t i = tile.first + k * tile.step; i < tile.end)
            detail::store_bits(indices, shares.first + i, width, state.is_bad != 0 ? -1 : index + offset);
        }
      });
    });
  }
};

/// Marks the totals of each set whose edges are bad, or all of them if there is a flag in `errors`.
struct MarkBadSets {
  const EdgeState* states;
  const std::uint32_t* errors;
  std::int64_t set_cells;
  detail::FillBits totals;

  OGIVE_PORTABLE std::int64_t tasks() const { return totals.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    if (states != nullptr ? states[i / set_cells].is_bad != 0 : *errors != 0) totals.run<Math>(i);
  }
};

/// The whole of an unweighted histogram of one column. A work-group finds the thresholds of each row that it
/// reads, in shared memory. If it reads all of the row, it also finds the range, and no other launch is
/// needed.
template <class Key>
struct CountInSets {
  static constexpr std::uint32_t max_group_size = 1024;
  static constexpr int n = samples_per_step;

  struct State {
    Ends<Key> ends;
    EdgeState edges;
  };

  /// One row's counts, addressed by slot.
  struct Totals {
    std::uint64_t* counts;
    std::uint32_t bins;
    bool overwrite;
    bool marks_failure;

    OGIVE_DEVICE bool needs_zeros() const { return overwrite || marks_failure; }
    template <class Group>
    OGIVE_DEVICE void add(std::uint32_t slot, std::uint64_t count) const {
      PassTotals{counts, bins, overwrite}.template add<Group>(slot - 1,
                                                              marks_failure ? ~std::uint64_t{0} : count);
    }
  };

  CellSource source;
  GroupShares shares;
  KeyReader<Key> reader;
  SetEdges edges;
  std::uint32_t rows_per_set;
  bool owns_rows;  ///< otherwise the counts start at zero
  SharedCounters counters;
  std::uint32_t state_offset;  ///< in shared memory. The thresholds follow it.
  std::uint64_t* counts;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Column* columns = source.mask_count > 0 ? source.prepare(group) : nullptr;
    State& state = *shared_array<State>(group, state_offset);
    const SetThresholds<Key> thresholds{shared_array<Key>(group, state_offset + sizeof(State))};
    shares.for_each_pass(group.index(), [&](std::uint32_t row, const Share& share) {
      if (group.item() == 0) state = {};
      group.barrier();
      detail::KeyRange range = edges.range_of(row / rows_per_set);
      if (edges.rule.is_automatic && edges.extremes == nullptr)
        range = find_range(group, columns, share, state.ends);
      const bool starts_row = share.reader == 0 && shares.first + share.begin == row * shares.pass_size;
      find_thresholds(group, row / rows_per_set, range, starts_row && row % rows_per_set == 0, thresholds,
                      state.edges);
      const auto bins = static_cast<std::uint32_t>(edges.count - 1);
      Totals totals{counts + std::int64_t{row} * bins, bins, owns_rows, false};
      SharedCounters::Accumulator<Group, Totals> accumulator(group, counters, totals);
      group.barrier();
      totals.marks_failure = state.edges.is_bad != 0 && starts_row;
      const SetLocator<Key> locator(reader, thresholds.keys, state.edges.reached(edges.count));
      for_each_tile<n>(group, share, [&](const Tile& tile) {
        Key keys[n];
        std::uint32_t slots[n];
        locator.locate(tile, keys, slots);
        source.select(columns, tile, slots);
        OGIVE_EACH_SAMPLE
        for (std::uint32_t& slot : slots) slot = slot == no_cell ? 0 : slot;
        accumulator.add(slots);
      });
      accumulator.finish();
      group.barrier();
    });
  }

  template <class Group>
  OGIVE_DEVICE detail::KeyRange find_range(const Group& group, const Column* columns, const Share& share,
                                           Ends<Key>& ends) const {
    Key least = ~Key{0};
    Key most = 0;
    for_each_tile<n>(group, share, [&](const Tile& tile) {
      Key keys[n];
      reader.read(tile, keys);
      std::uint32_t cells[n] = {};
      source.select(columns, tile, cells);
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < n; ++k) {
        least = cells[k] == 0 ? detail::lesser(least, keys[k]) : least;
        most = cells[k] == 0 ? detail::greater(most, keys[k]) : most;
      }
    });
    ends.template widen<Group, true>(least, most);
    group.barrier();
    return {static_cast<Key>(~ends.inverted_least), ends.greatest};
  }

  template <class Group>
  OGIVE_DEVICE void find_thresholds(const Group& group, std::int64_t set, detail::KeyRange range,
                                    bool writes_edges, const SetThresholds<Key>& thresholds,
                                    EdgeState& state) const {
    if (group.item() >= edges.count) return;
    const auto store = [&](const auto& edge, std::int64_t i) {
      thresholds.store(edge, i, edges.count, detail::EdgeSide::histogram, edges.rule.sample_format, state);
    };
    if (edges.is_given) {
      const detail::RisingEdges given(edges.elements, edges.rule.edge_format, set, edges.count,
                                      detail::EdgeSide::histogram);
      for (std::int64_t i = group.item(); i < edges.count; i += group.size()) {
        store(given, i);
        if (is_bad_edge(given, i)) state.is_bad = 1;
      }
      return;
    }
    const detail::EvenSetEdges even = edges.even_for(range);
    if (even.are_nan()) state.is_bad = 1;
    for (std::int64_t i = group.item(); i < edges.count; i += group.size()) {
      if (writes_edges) edges.write(set * edges.count + i, even.bits(i));
      store([&](std::int64_t k) { return edges.rule.edge_format.decode(even.bits(k)); }, i);
    }
  }
};

}  // namespace ogive::gpu
