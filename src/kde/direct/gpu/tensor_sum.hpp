#pragma once

// The Gaussian direct sum on NVIDIA's tensor cores, from compute capability 8.0. Each coordinate is a high
// and a low float16 (tensor_split.hpp), so three matrix products give q.x to float32's accuracy. Tensor cores
// truncate their sums, so they add only one chunk of dimensions, and the ordinary cores add the chunks.
//
// A work-group keeps a tile of queries and streams one part of the samples past it, through a pipeline of
// asynchronous copies. Each warp pairs 32 queries with 64 samples. It recomputes the pairs that are too close
// for the product form (direct/job.hpp) one by one, and gives up if there are so many that KdeSum would be
// faster. Limited by the tensor cores from about 64 dimensions, and below that by the instructions for each
// term.

#include <cstdint>
#include <numbers>

#include "kde/direct/gpu/tensor_split.hpp"

namespace ogive::gpu {

struct TensorSum {
  // On an H200, two small work-groups beat one large one: one multiplies while the other adds terms.
  static constexpr std::uint32_t query_warps = 2;
  static constexpr std::uint32_t sample_warps = 2;
  static constexpr std::uint32_t max_group_size = query_warps * sample_warps * warp_size;
  static constexpr int groups_per_unit = 2;
  // The blocks that a warp takes. A lane then has 4 rows by 16 columns of their pairs.
  static constexpr int query_blocks = 2;
  static constexpr int sample_blocks = 4;
  static constexpr int rows = 2 * query_blocks;
  static constexpr int columns = 4 * sample_blocks;
  static constexpr std::uint32_t warp_queries = query_blocks * block_points;
  static constexpr std::uint32_t warp_samples = sample_blocks * block_points;
  static constexpr std::uint32_t tile_queries = query_warps * warp_queries;
  static constexpr std::uint32_t tile_samples = sample_warps * warp_samples;
  static constexpr std::uint32_t stages = 3;
  /// In units of 2^-24: 21 for two truncated sums of 17 terms, and 12 for the low halves' rounding and
  /// product.
  static constexpr int roundings_per_chunk = 33;

  /// As in KdeTerms. A rounded shift may leave the largest term anywhere up to 1.
  static constexpr float headroom = 24;
  static constexpr float too_large = 0x1p48F;

  struct Stage {
    Fragment queries[tile_queries / block_points * block_fragments];
    Fragment samples[tile_samples / block_points * block_fragments];
    Pack<float, 4> numbers[tile_samples];
  };
  struct Shared {
    Stage stage[stages];
    ScaledSum<float> totals[sample_warps][tile_queries];  ///< the recomputed pairs, and at the end all
  };
  static constexpr std::uint32_t shared_bytes = sizeof(Shared);

  KdeInputs<float> in;
  SplitPoints queries;
  SplitPoints samples;
  float least_share;
  std::uint32_t parts;
  ScaledSum<float>* part_sums;
  std::uint32_t* given_up;

  template <class Group>
  OGIVE_DEVICE void operator()([[maybe_unused]] const Group& group) const {
#ifdef OGIVE_TENSOR_CORES
    const std::int64_t tasks = detail::ceil_div<std::int64_t>(in.queries.rows, tile_queries) * parts;
    const std::int64_t tiles = detail::ceil_div<std::int64_t>(in.samples.rows, tile_samples);
    for (std::int64_t task = group.index(); task < tasks; task += group.count()) {
      if (read_together(group, in.errors) != 0 || read_together(group, given_up) != 0) return;
      const auto part = static_cast<std::uint32_t>(task % parts);
      sum_part(group, task / parts * tile_queries, static_cast<std::uint32_t>(tiles * part / parts),
               static_cast<std::uint32_t>(tiles * (part + 1) / parts), part);
    }
#else
    *given_up = 1;
#endif
  }

#ifdef OGIVE_TENSOR_CORES
 private:
  /// A lane's place in the tile. Its row r and column c are those of mma.m16n8k16's result.
  struct Place {
    std::uint32_t lane;
    std::uint32_t first_query;
    std::uint32_t first_sample;

    OGIVE_DEVICE std::uint32_t query(int row) const { return first_query + 8 * row + lane / 4; }
    OGIVE_DEVICE std::uint32_t sample(int column) const {
      return first_sample + column / 2 * 8 + lane % 4 * 2 + column % 2;
    }
  };

  /// The running sum of one query in one lane. Its terms leave out the query's norm, which is the same for
  /// all.
  struct Row {
    float unit;
    float close_above;      ///< a pair is too close if its exponent and its sample's closeness add up to more
    std::int32_t excluded;  ///< in this batch, or -1
    ScaledSum<float> total;
  };

  /// Starts to copy one chunk of a tile's blocks. `from` is the first block's.
  template <std::uint32_t Count>
  OGIVE_DEVICE void fetch(Fragment (&to)[Count], const Fragment* from, std::uint32_t item) const {
    const std::uint32_t stride = chunks_of(in.dimensions) * block_fragments;
    OGIVE_UNROLL
    for (std::uint32_t first = 0; first < Count; first += max_group_size) {
      const std::uint32_t i = first + item;
      if (first + max_group_size <= Count || i < Count)
        copy_async(to + i, from + (i / block_fragments * stride + i % block_fragments));
    }
  }

  template <class Group>
  OGIVE_DEVICE void sum_part(const Group& group, std::int64_t first_query, std::uint32_t first_tile,
                             std::uint32_t end_tile, std::uint32_t part) const {
    Shared& shared = *shared_array<Shared>(group);
    const std::uint32_t item = group.item();
    const std::uint32_t warp = item / warp_size;
    const Place place{item % warp_size, warp / sample_warps * warp_queries,
                      warp % sample_warps * warp_samples};
    ScaledSum<float>* totals = shared.totals[warp % sample_warps];
    totals[place.first_query + place.lane] = {};
    Row state[rows];
    OGIVE_UNROLL
    for (int r = 0; r < rows; ++r) state[r] = start_row(first_query + place.query(r));

    const std::uint32_t chunks = chunks_of(in.dimensions);
    std::uint32_t next_tile = first_tile;
    std::uint32_t next_chunk = 0;
    const auto fetch_next = [&](Stage& stage) {
      if (next_tile < end_tile) {
        const std::int64_t first_sample = std::int64_t{next_tile} * tile_samples;
        fetch(stage.queries,
              queries.fragments + (first_query / block_points * chunks + next_chunk) * block_fragments, item);
        fetch(stage.samples,
              samples.fragments + (first_sample / block_points * chunks + next_chunk) * block_fragments,
              item);
        if (++next_chunk == chunks) {
          if (item < tile_samples) copy_async(stage.numbers + item, samples.numbers + first_sample + item);
          next_chunk = 0;
          ++next_tile;
        }
      }
      group_copies();
    };
    for (std::uint32_t i = 0; i + 1 < stages; ++i) fetch_next(shared.stage[i]);

    std::uint32_t current = stages - 1;
    int allowance = 4 * warp_queries;
    for (std::uint32_t tile = first_tile; tile < end_tile; ++tile) {
      const auto next_stage = [&]() -> const Stage& {
        await_copies<stages - 2>();
        group.barrier();
        fetch_next(shared.stage[current]);
        current = current + 1 == stages ? 0 : current + 1;
        return shared.stage[current];
      };
      float products[rows][columns];
      multiply<false>(next_stage(), place, products);
      OGIVE_NO_UNROLL
      for (std::uint32_t chunk = 1; chunk < chunks; ++chunk) multiply<true>(next_stage(), place, products);
      // On an H100, recomputing this many pairs takes as long as KdeSum would for the whole warp's.
      allowance +=
          static_cast<int>(warp_queries * warp_samples * in.dimensions / (6400 + 16 * in.dimensions));
      add_terms<Group>(shared.stage[current].numbers, place, first_query, tile * tile_samples, products,
                       state, totals, allowance);
    }

    group.barrier();  // another lane may have added a recomputed pair
    OGIVE_UNROLL
    for (int r = 0; r < rows; ++r) {
      const ScaledSum<float> total = finish_row(first_query + place.query(r), state[r].total);
      if (place.lane % 4 == 0) totals[place.query(r)] = totals[place.query(r)] + total;
    }
    group.barrier();
    if (item < tile_queries && first_query + item < in.queries.rows)
      part_sums[part * in.queries.rows + first_query + item] =
          shared.totals[0][item] + shared.totals[1][item];
  }

  OGIVE_DEVICE Row start_row(std::int64_t query) const {
    const Pack<float, 4> numbers = queries.numbers[query];
    const bool any = in.excluded != nullptr && query < in.queries.rows;
    const std::int64_t excluded = any ? in.excluded[query] - in.first_sample : -1;
    return {numbers.values[unit_of_halves],
            (1 - least_share) * numbers.values[point_offset] + std::numbers::log2e_v<float>,
            static_cast<std::int32_t>(excluded >= 0 && excluded < in.samples.rows ? excluded : -1),
            {}};
  }

  /// Merges the four lanes that share a query, and brings in its norm.
  OGIVE_DEVICE ScaledSum<float> finish_row(std::int64_t query, ScaledSum<float> total) const {
    for (int other = 1; other < 4; other *= 2) {
      total = total + ScaledSum<float>{from_partner(total.shift, other), from_partner(total.sum, other),
                                       from_partner(total.error, other)};
    }
    if (total.sum == 0) return {};
    const float norm = queries.numbers[query].values[point_offset];
    return {total.shift + floorf(norm), (total.sum + total.error) * exp2f(floorf(norm) - norm), 0};
  }

  /// Sets or adds to the products, for one chunk. The small terms come first, so that their truncation is
  /// small too.
  template <bool Adds>
  OGIVE_DEVICE void multiply(const Stage& stage, Place place, float (&products)[rows][columns]) const {
    const Fragment* my_queries =
        stage.queries + place.first_query / block_points * block_fragments + place.lane;
    const Fragment* my_samples =
        stage.samples + place.first_sample / block_points * block_fragments + place.lane;
    Fragment left[query_blocks][4];
    OGIVE_UNROLL
    for (int i = 0; i < query_blocks * 4; ++i) left[i / 4][i % 4] = my_queries[i * warp_size];
    OGIVE_UNROLL
    for (int block = 0; block < sample_blocks; ++block) {
      Fragment right[4];
      OGIVE_UNROLL
      for (int i = 0; i < 4; ++i) right[i] = my_samples[(4 * block + i) * warp_size];
      float sums[2 * query_blocks][4] = {};
      constexpr int order[6][2] = {{1, 0}, {0, 1}, {3, 2}, {2, 3}, {0, 0}, {2, 2}};
      OGIVE_UNROLL
      for (const auto& factors : order) {
        OGIVE_UNROLL
        for (int i = 0; i < 2 * query_blocks; ++i)
          multiply_add(sums[i], left[i / 2][factors[0]], right[factors[1]], i % 2);
      }
      OGIVE_UNROLL
      for (int i = 0; i < 2 * query_blocks; ++i) {
        OGIVE_UNROLL
        for (int k = 0; k < 4; ++k) {
          float& product = products[i / 2 * 2 + k / 2][4 * block + i % 2 * 2 + k % 2];
          product = Adds ? product + sums[i][k] : sums[i][k];
        }
      }
    }
  }

  /// Turns the products into exponents of 2, and adds their terms.
  template <class Group>
  OGIVE_DEVICE void add_terms(const Pack<float, 4>* numbers, Place place, std::int64_t first_query,
                              std::uint32_t first_sample, float (&values)[rows][columns], Row (&state)[rows],
                              ScaledSum<float>* totals, int& allowance) const {
    float closest[rows];
    OGIVE_UNROLL
    for (int c = 0; c < columns; ++c) {
      const Pack<float, 4> sample = numbers[place.sample(c)];
      OGIVE_UNROLL
      for (int r = 0; r < rows; ++r) {
        values[r][c] =
            fmaf(values[r][c] * state[r].unit, sample.values[unit_of_halves], sample.values[point_offset]);
        const float near = values[r][c] + sample.values[closeness];
        closest[r] = c == 0 ? near : fmaxf(closest[r], near);
      }
    }
    bool special = false;
    OGIVE_UNROLL
    for (int r = 0; r < rows; ++r)
      special |= closest[r] > state[r].close_above ||
                 state[r].excluded - first_sample - place.first_sample < warp_samples;
    if (lanes_where(special) != 0) {
      const std::uint64_t close = take_close_pairs(numbers, place, first_sample, values, state);
      allowance -= sum_over_warp(count_of_bits(close));
      if (allowance < 0) *given_up = 1;
      if (allowance >= 0) recompute(close, place, first_query, first_sample, totals);
    }

    OGIVE_UNROLL
    for (int r = 0; r < rows; ++r) {
      ScaledSum<float>& total = state[r].total;
      const auto sum_of_terms = [&] {
        float sums[2] = {};
        OGIVE_UNROLL
        for (int c = 0; c < columns; ++c) {
          const float term = Group::fast_exp2(values[r][c] + total.shift);
          sums[c % 2] = c < 2 ? term : sums[c % 2] + term;
        }
        return sums[0] + sums[1];
      };
      float sum = sum_of_terms();
      if (sum > too_large) {
        float most = values[r][0];
        OGIVE_UNROLL
        for (const float value : values[r]) most = fmaxf(most, value);
        total.lower_shift(floorf(-most) - headroom);
        sum = sum_of_terms();
      }
      total.add(sum);
    }
  }

  /// Takes the excluded and the close pairs out of the exponents, and returns a bit for each close one.
  static OGIVE_DEVICE std::uint64_t take_close_pairs(const Pack<float, 4>* numbers, Place place,
                                                     std::uint32_t first_sample,
                                                     float (&values)[rows][columns],
                                                     const Row (&state)[rows]) {
    std::uint64_t close = 0;
    OGIVE_UNROLL
    for (int c = 0; c < columns; ++c) {
      const float margin = numbers[place.sample(c)].values[closeness];
      OGIVE_UNROLL
      for (int r = 0; r < rows; ++r) {
        const bool is_excluded =
            state[r].excluded == static_cast<std::int32_t>(first_sample + place.sample(c));
        const bool is_close = !is_excluded && values[r][c] + margin > state[r].close_above;
        if (is_close) close |= std::uint64_t{1} << (r * columns + c);
        if (is_close || is_excluded) values[r][c] = -detail::infinity<float>;
      }
    }
    return close;
  }

  /// The whole warp computes each close pair from the differences of its coordinates.
  OGIVE_DEVICE void recompute(std::uint64_t close, Place place, std::int64_t first_query,
                              std::uint32_t first_sample, ScaledSum<float>* totals) const {
    for (std::uint32_t lanes; (lanes = lanes_where(close != 0)) != 0;) {
      const Place owner{static_cast<std::uint32_t>(lowest_bit(lanes)), place.first_query, place.first_sample};
      const int bit = from_lane(lowest_bit(close), owner.lane);
      if (place.lane == owner.lane) close &= close - 1;
      const std::uint32_t query = owner.query(bit / columns);
      const std::uint32_t sample = first_sample + owner.sample(bit % columns);
      const float* x = in.queries.data + (first_query + query) * in.queries.row_stride;
      const float* y = in.samples.data + sample * in.samples.row_stride;
      float square = 0;
      for (std::uint32_t j = place.lane; j < in.dimensions; j += warp_size) {
        const float difference =
            x[j * in.queries.column_stride] * in.prescale - y[j * in.samples.column_stride] * in.prescale;
        square = fmaf(difference, difference, square);
      }
      const float exponent =
          (sum_over_warp(square) + (in.penalties != nullptr ? in.penalties[sample] : 0)) * in.rate;
      if (place.lane == 0)
        totals[query] =
            totals[query] + ScaledSum<float>{floorf(exponent), exp2f(floorf(exponent) - exponent), 0};
    }
  }
#endif
};

}  // namespace ogive::gpu
