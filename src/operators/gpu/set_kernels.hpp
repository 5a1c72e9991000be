#pragma once

// The kernels for edges that differ from set to set, or that a small call has no time to plan. They find a
// sample's slot by binary search among its set's thresholds. Limited by the instructions of that search.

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
  const Ends<std::uint64_t>* extremes;  ///< of each set's samples, for an automatic range

  OGIVE_DEVICE detail::KeyRange range_of(std::int64_t set) const {
    return extremes != nullptr ? detail::KeyRange{~extremes[set].inverted_least, extremes[set].greatest}
                               : detail::KeyRange{};
  }
  OGIVE_DEVICE void write(std::int64_t index, std::uint64_t bits) const {
    detail::store_bits(elements.data, index, elements.width, bits);
  }
};

/// What is known of one set's edges. It starts at zero.
struct EdgeState {
  std::uint32_t
      reached;  ///< how many have a threshold. The others are above every value of the samples' type.
  std::uint32_t is_bad;
  std::uint32_t falling;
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
    if (detail::is_bad_edge(edge, i)) state.is_bad = 1;
    const detail::Threshold own = threshold_of(i);
    keys[place(static_cast<std::uint32_t>(i))] = static_cast<Key>(own.key);
    if (own.exists && (i + 1 == count || !threshold_of(i + 1).exists))
      state.reached = static_cast<std::uint32_t>(i + 1);
  }

  /// For each of some keys, how many of the first `reached` thresholds are not above it.
  template <int N>
  OGIVE_DEVICE void search(const Key (&wanted)[N], std::uint32_t reached, std::uint32_t (&slots)[N]) const {
    OGIVE_EACH_SAMPLE
    for (std::uint32_t& slot : slots) slot = 0;
    OGIVE_NO_UNROLL
    for (std::uint32_t step = (1U << detail::bit_width(reached)) / 2; step > 0; step /= 2) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; ++k) {
        const std::uint32_t last = detail::lesser(slots[k] + step - 1, reached - 1);
        slots[k] = wanted[k] >= keys[place(last)] ? last + 1 : slots[k];
      }
    }
  }
};

struct WriteEvenEdges {
  SetEdges edges;

  OGIVE_PORTABLE std::int64_t tasks() const { return edges.elements.size; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    edges.write(i, detail::EvenSetEdges(edges.rule, edges.range_of(i / edges.count)).bits(i % edges.count));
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
      for_each_tile<n>(group, share, [&](const Tile& tile) {
        Key keys[n];
        reader.read(tile, keys);
        std::uint32_t slots[n];
        SetThresholds<Key>{found.keys + set * found.pitch}.search(keys, state.reached, slots);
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
    const Column* columns = source.prepare(group);
    State& state = *shared_array<State>(group, state_offset);
    const SetThresholds<Key> thresholds{shared_array<Key>(group, state_offset + sizeof(State))};
    shares.for_each_pass(group.index(), [&](std::uint32_t row, const Share& share) {
      const auto for_each_load = [&](auto visit) {
        for_each_tile<n>(group, share, [&](const Tile& tile) {
          Key keys[n];
          reader.read(tile, keys);
          std::uint32_t cells[n] = {};
          source.select(columns, tile, cells);
          visit(keys, cells);
        });
      };
      if (group.item() == 0) state = {};
      group.barrier();
      detail::KeyRange range = edges.range_of(row / rows_per_set);
      if (edges.rule.is_automatic && edges.extremes == nullptr)
        range = find_range(group, state.ends, for_each_load);
      const bool starts_row = share.reader == 0 && shares.first + share.begin == row * shares.pass_size;
      find_thresholds(group, row / rows_per_set, range, starts_row && row % rows_per_set == 0, thresholds,
                      state.edges);
      group.barrier();
      const EdgeState known = state.edges;
      const auto bins = static_cast<std::uint32_t>(edges.count - 1);
      const Totals totals{counts + std::int64_t{row} * bins, bins, owns_rows,
                          known.is_bad != 0 && starts_row};
      SharedCounters::Accumulator<Group, Totals> accumulator(group, counters, totals);
      group.barrier();
      for_each_load([&](const Key(&keys)[n], const std::uint32_t (&cells)[n]) {
        std::uint32_t slots[n];
        thresholds.search(keys, known.is_bad != 0 ? 0 : known.reached, slots);
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < n; ++k) slots[k] = cells[k] == 0 ? slots[k] : 0;
        accumulator.add(slots);
      });
      accumulator.finish();
      group.barrier();
    });
  }

  template <class Group, class ForEachLoad>
  static OGIVE_DEVICE detail::KeyRange find_range(const Group& group, Ends<Key>& ends,
                                                  ForEachLoad for_each_load) {
    Key least = ~Key{0};
    Key most = 0;
    for_each_load([&](const Key(&keys)[n], const std::uint32_t (&cells)[n]) {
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
    const auto store_all = [&](const auto& edge) {
      for (std::int64_t i = group.item(); i < edges.count; i += group.size())
        thresholds.store(edge, i, edges.count, detail::EdgeSide::histogram, edges.rule.sample_format, state);
    };
    if (edges.is_given)
      return store_all(detail::RisingEdges(edges.elements, edges.rule.edge_format, set, edges.count,
                                           detail::EdgeSide::histogram));
    const detail::EvenSetEdges even(edges.rule, range);
    store_all([&](std::int64_t i) { return edges.rule.edge_format.decode(even.bits(i)); });
    for (std::int64_t i = group.item(); writes_edges && i < edges.count; i += group.size())
      edges.write(set * edges.count + i, even.bits(i));
  }
};

}  // namespace ogive::gpu
