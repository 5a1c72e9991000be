#pragma once

// The two kernels that add weights to windows of limbs (limb_window.hpp): one reads the job's arrays, and the
// other samples that have been sorted into buckets (partition.hpp).

#include <cstdint>

#include "histogram/gpu/cell_source.hpp"
#include "histogram/gpu/limb_window.hpp"
#include "histogram/gpu/partition.hpp"
#include "histogram/gpu/product_column.hpp"

namespace ogive::gpu {

/// Sums is WeightColumn or ProductColumn.
template <class Weight, class Sums, bool Float64>
struct SumCells {
  /// The factors of a product do not fit the registers of 1,024 work-items.
  static constexpr std::uint32_t max_group_size = std::is_same_v<Sums, ProductColumn> ? 768 : 1024;
  static constexpr int n = samples_per_step;
  using Adder = WindowAdder<Weight>;
  using Bits = detail::BitsOf<Weight>;

  CellSource source;
  GroupShares shares;
  LimbWindow window;
  /// If not null, samples are counted too, after the window in shared memory. Only beside products.
  std::uint64_t* counts;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Column* columns = source.prepare(group);
    const auto* sums = source.extras<Sums>(columns);
    const bool counting = std::is_same_v<Sums, ProductColumn> && counts != nullptr;
    std::uint32_t* words = shared_array<std::uint32_t>(group);
    std::uint32_t* bases = words + window.size();
    std::uint32_t* counters = bases + window.sums;
    const std::uint32_t spare = group.item() % LimbWindow::spare_columns / window.copies;
    OGIVE_NO_UNROLL
    for (std::uint32_t i = 0; i < window.sums; ++i) {
      const Share all = shares.of(group.index());
      const int base =
          Adder::place_window(group, window, sums[i], all.end - all.begin, [&](std::uint32_t k, auto& bits) {
            sums[i].template read<Weight, Group>(Tile{all.begin + k, 1, all.end, false}, bits);
          });
      if (group.item() == 0) bases[i] = base;
      group.barrier();
    }
    shares.for_each_pass(group.index(), [&](std::uint32_t pass, const Share& share) {
      const std::uint32_t origin = pass * source.origin.pass_cells - sums[0].totals.first_cell;
      const auto adder_of = [&](std::uint32_t i) {
        return Adder{window,
                     sums[i],
                     words + i * window.words * window.columns,
                     static_cast<int>(bases[i]),
                     source.origin.pass_cells,
                     origin,
                     0};
      };
      fill_shared(group, words, window.limb_words(), Adder::zero);
      if (counting) fill_shared(group, counters, source.origin.pass_cells + LimbWindow::spare_columns, 0);
      if (window.hashed) fill_shared(group, window.owners(group), window.columns, Adder::unclaimed);
      group.barrier();
      for_each_tile<n>(group, share, [&](const Tile& tile) {
        std::uint32_t cells[n];
        source.find<Float64>(group, columns, tile, pass, cells, spare);
        if (counting) {
          OGIVE_EACH_SAMPLE
          for (const std::uint32_t cell : cells) Group::add_shared(counters + cell, 1);
        }
        OGIVE_NO_UNROLL
        for (std::uint32_t i = 0; i < window.sums; ++i) {
          Bits bits[n];
          sums[i].template read<Weight, Group>(tile, bits);
          const Adder adder = adder_of(i);
          for_each_four(cells, [&](int k, const auto& four) { adder.add(group, four, bits + k); });
        }
      });
      group.barrier();
      OGIVE_NO_UNROLL
      for (std::uint32_t i = 0; i < window.sums; ++i) adder_of(i).flush(group);
      for (std::uint32_t i = group.item(); counting && i < source.origin.pass_cells; i += group.size()) {
        if (counters[i] != 0) Group::add_global(counts + origin + i, counters[i]);
      }
      group.barrier();
    });
  }
};

/// One sum of the sorted samples. A work-item takes a pack of them at a time.
template <class Weight, class Sums>
struct SumBuckets {
  static constexpr std::uint32_t max_group_size = 1024;
  static constexpr int n = SortedTiles::pack;
  using Adder = WindowAdder<Weight>;

  SortedTiles sorted;
  const Words* weights;
  const Words* values;
  Sums column;
  std::uint32_t words;

  OGIVE_DEVICE const Words* payload(int number) const { return number == 0 ? weights : values; }

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Buckets& buckets = sorted.buckets;
    const LimbWindow window{1, words, buckets.places + LimbWindow::spare_columns, 1, false};
    int base = -1;
    for_each_share(group, sorted, words, [&](const BucketShare& share) {
      if (base < 0) {
        base = Adder::place_window(group, window, column, share.count, [&](std::uint32_t k, auto& bits) {
          column.template convert<Weight, Group>(
              [&](int number, auto& one) {
                one[0] = reinterpret_cast<const std::decay_t<decltype(one[0])>*>(
                    payload(number))[share.runs[k].begin];
              },
              bits);
        });
        group.barrier();
      }
      const Adder adder{window,      column,         shared_array<std::uint32_t>(group),
                        base,        buckets.places, buckets.cell(share.bucket, 0) - column.totals.first_cell,
                        buckets.bits};
      fill_shared(group, adder.limbs, window.limb_words(), Adder::zero);
      group.barrier();
      share.for_each_run(group, 2, [&](SortedTiles::Run run, std::uint32_t member, std::uint32_t team_size) {
        OGIVE_NO_UNROLL
        for (std::uint32_t i = run.first_pack() + member; i < run.end_pack(); i += team_size)
          add_pack(group, adder, run, i);
      });
      group.barrier();
      adder.flush(group);
      group.barrier();
    });
  }

  template <class Group>
  OGIVE_DEVICE void add_pack(const Group& group, const Adder& adder, SortedTiles::Run run,
                             std::uint32_t pack) const {
    const auto places = unpack<std::uint16_t>(load_once(sorted.places + pack));
    detail::BitsOf<Weight> bits[n];
    column.template convert<Weight, Group>(
        [&](int number, auto& loaded) { load_pack(payload(number), pack, loaded); }, bits);
    std::uint32_t cells[n];
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < n; ++k) {
      cells[k] = run.has(pack * n + k) ? places.values[k]
                                       : adder.cell_count + group.item() % LimbWindow::spare_columns;
    }
    for_each_four(cells, [&](int k, const auto& four) { adder.add(group, four, bits + k); });
  }

  template <class Bits>
  static OGIVE_DEVICE void load_pack(const Words* from, std::uint32_t pack, Bits (&bits)[n]) {
    constexpr int per_load = sizeof(Words) / sizeof(Bits);
    OGIVE_UNROLL
    for (int i = 0; i < n / per_load; ++i) {
      const auto loaded = unpack<Bits>(Words(from[pack * (n / per_load) + i]));
      OGIVE_UNROLL
      for (int k = 0; k < per_load; ++k) bits[i * per_load + k] = loaded.values[k];
    }
  }
};

}  // namespace ogive::gpu
