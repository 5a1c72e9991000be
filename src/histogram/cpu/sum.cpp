// Exact weighted sums on the CPU. Each thread has a superaccumulator (numeric/exact_sum.hpp) for each cell,
// stored as one row of 128-bit limbs for every 32 exponents. A row is cleared when a weight first needs it,
// so unused exponents cost nothing. With many cells, a first pass chooses which rows to keep (sums.hpp). If
// those exceed the memory cap, the samples are read once for each slab, a range of cells that fits. With few
// cells, most weights take the fast path of pair_sums.hpp. Limited by the additions.
//
// The rows are then rounded, or added to an accumulator. A job with too few samples to repay them adds each
// weight straight to the accumulator.

#include <atomic>
#include <functional>
#include <vector>

#include "core/data_error.hpp"
#include "core/storage.hpp"
#include "histogram/cpu/cells.hpp"
#include "histogram/cpu/output.hpp"
#include "histogram/cpu/sums.hpp"

namespace ogive::cpu {
namespace {

using detail::LimbSpan;
using detail::WeightSource;

/// Zeros may be counted with the other weights of their block, which only overestimates the sparse terms.
void count_block(const double* weights, std::int64_t count, LimbCounts& counts) {
  if (const std::optional<LimbSpan> span = simd_limb_span(weights, count); span && span->size() == 1) {
    counts[span->begin] += count;
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    if (const detail::Term term = term_of(weights[i]); !term.is_zero()) ++counts[term.limb];
  }
}

/// With fewer cells, rows are too cheap to repay a first pass. Measured on Zen 3.
constexpr std::int64_t min_first_pass_cells = 4096;
/// Fewer cells are merged and rounded by one thread, to save waking the others.
constexpr std::int64_t min_parallel_cells = 4096;

/// An accumulator gets private rows only if a part has this many samples, and this many more for each cell.
constexpr std::int64_t min_private_samples = 2048;
constexpr std::int64_t min_private_samples_per_cell = 4;
constexpr std::int64_t limb_bytes = sizeof(WideLimb);

/// The limbs at which the terms for an accumulator start.
LimbSpan starts_of(const detail::LimbArray& limbs) {
  return {std::min(limbs.first_limb, FloatLimbs::starts - 1),
          std::min(limbs.first_limb + limbs.limb_count - FloatLimbs::reach, +FloatLimbs::starts)};
}

/// The memory for one worker's private rows, if the job adds to an accumulator.
std::int64_t private_bytes(const detail::HistogramJob& job) {
  std::int64_t rows = 0;
  for (const detail::Sum& sum : job.sums) rows += sum.limbs ? starts_of(*sum.limbs).size() : 0;
  return rows * job.part_cells() * limb_bytes;
}

class WeightSummer {
 public:
  WeightSummer(const detail::HistogramJob& job, const Resources& resources)
      : job_(job),
        finder_(job),
        workers_(resources.workers_for(16 * job.samples())),
        slab_(job.part_cells()) {
    const std::int64_t cells = job.part_cells();
    const int readers = workers_;
    const auto all_bytes = static_cast<std::int64_t>(resources.tuning.counter_bytes);
    by_part_ = split_by_part(job, workers_);
    // Each worker needs at least as many samples as cells, to repay clearing and merging its rows.
    if (!by_part_)
      workers_ = static_cast<int>(std::clamp<std::int64_t>(job.batches.part_size / cells, 1, workers_));
    if (const std::int64_t each = private_bytes(job); each != 0)
      workers_ = static_cast<int>(std::clamp<std::int64_t>(all_bytes / each, 1, workers_));
    const bool few_cells = PairSums::is_faster(cells, job.batches.part_size / (by_part_ ? 1 : workers_));
    const std::int64_t bytes = all_bytes / std::ssize(job.sums);
    const std::int64_t term_bytes = workers_ * std::int64_t{sizeof(SparseTerm)};

    std::vector<LimbWindow> windows;
    for (const detail::Sum& sum : job.sums) {
      LimbWindow& window =
          windows.emplace_back(LimbWindow{.rows = {0, sum.source.in_integers() ? 1 : FloatLimbs::starts}});
      const std::int64_t limbs = window.rows.size() * cells * workers_;
      if (sum.limbs) {
        if (!few_cells || limbs * limb_bytes > bytes) window.rows = starts_of(*sum.limbs);
        continue;
      }
      if (limbs * limb_bytes > bytes ||
          (cells >= min_first_pass_cells && limbs > cells_per_sparse_term * job.batches.part_size))
        window = choose_window(count_limbs(sum.source, readers), job.cells(), bytes / 2 / term_bytes);
      const std::int64_t room = std::max<std::int64_t>((bytes - window.sparse * term_bytes) / limb_bytes, 1);
      const std::int64_t slabs = detail::ceil_div(window.rows.size() * cells * workers_, room);
      slab_ = std::min(slab_, detail::ceil_div(cells, std::max<std::int64_t>(slabs, 1)));
    }
    for (const LimbWindow& window : windows) {
      const bool paired = window.rows.size() == FloatLimbs::starts && slab_ == cells && few_cells;
      for (int i = 0; i < workers_; ++i) sums_.emplace_back(window, slab_, paired);
    }
  }

  /// Sums every part. Calls `finish(i, sums, first_cell, begin, end)` for the places of each of the job's
  /// sums.
  template <class Finish>
  void run(Finish finish) {
    const auto run_part = [&](std::int64_t part, int first_worker, int workers) {
      for_each_block(0, job_.part_cells(), slab_, [&](std::int64_t first_cell, std::int64_t cells) {
        add_slab(part, first_cell, first_worker, workers);
        const auto finish_places = [&](std::int64_t begin, std::int64_t end, int) {
          for (std::size_t i = 0; i < job_.sums.size(); ++i) {
            const std::span<Sums> team = team_of(i, first_worker, workers);
            for (const Sums& other : team.subspan(1)) team[0].merge(other, begin, end);
            finish(i, team[0], part * job_.part_cells() + first_cell, begin, end);
          }
        };
        if (cells < min_parallel_cells) return finish_places(0, cells, 0);
        const detail::Interruptible ignoring(nullptr);
        for_each_piece(0, cells, workers, finish_places);
      });
    };
    if (by_part_) {
      for_each_part(job_, workers_, [&](std::int64_t part, int worker) { run_part(part, worker, 1); });
    } else {
      for (std::int64_t part = 0; part < job_.batches.parts; ++part) run_part(part, 0, workers_);
    }
  }

 private:
  std::span<Sums> team_of(std::size_t sum, int first_worker, int workers) {
    return std::span(sums_).subspan(sum * workers_ + first_worker, workers);
  }

  LimbCounts count_limbs(const WeightSource& source, int workers) const {
    if (source.in_integers()) return {job_.samples()};
    std::vector<LimbCounts> found(workers);
    for_each_piece(0, job_.samples(), workers, [&](std::int64_t begin, std::int64_t end, int worker) {
      for_each_block(begin, end, block_samples, [&](std::int64_t first, std::int64_t count) {
        Block<double> block;
        count_block(read_floats(source, first, count, block.data()), count, found[worker]);
        poll_after_block(first, block_samples);
      });
    });
    for (const LimbCounts& other : std::span(found).subspan(1))
      std::ranges::transform(found[0], other, found[0].begin(), std::plus{});
    return found[0];
  }

  void add_slab(std::int64_t part, std::uint32_t first_cell, int first_worker, int workers) {
    for (std::size_t i = 0; i < job_.sums.size(); ++i) {
      for (Sums& sums : team_of(i, first_worker, workers)) sums.start(first_cell);
    }
    const std::int64_t size = job_.batches.part_size;
    for_each_piece(part * size, size, workers, [&](std::int64_t begin, std::int64_t end, int worker) {
      until_interrupted(begin, end, [&](std::int64_t from, std::int64_t to) {
        for_each_block(from, to, block_samples, [&](std::int64_t first, std::int64_t count) {
          Block<std::uint32_t> cells;
          finder_.find(first, count, cells.data());
          for (std::size_t i = 0; i < job_.sums.size(); ++i)
            team_of(i, first_worker, workers)[worker].add(job_.sums[i].source, first, count, cells.data());
        });
      });
    });
    for (std::size_t i = 0; i < job_.sums.size(); ++i) {
      const std::span<Sums> team = team_of(i, first_worker, workers);
      for (Sums& sums : team) sums.finish();
      for (const Sums& other : team.subspan(1)) team[0].prepare_to_merge(other);
      team[0].sort_sparse();
    }
  }

  const detail::HistogramJob& job_;
  CellFinder finder_;
  int workers_;
  bool by_part_;
  std::int64_t slab_;
  std::vector<Sums> sums_;  ///< for each of the job's sums, one for each worker
};

/// Adds a block of weights to the limbs of their cells, which lie together for each cell.
void add_directly(const double* weights, const std::uint32_t* cells, std::int64_t count,
                  const detail::LimbArray& limbs, std::uint32_t origin, std::uint32_t none) {
  constexpr std::int64_t prefetch_samples = 24;
  const auto prefetch = [&](std::int64_t i) {
    __builtin_prefetch(&limbs.at(0, origin + std::min(cells[i], none - 1)), 1);
    __builtin_prefetch(&limbs.at(limbs.limb_count - 2, origin + std::min(cells[i], none - 1)), 1);
  };
  for (std::int64_t i = 0; i < std::min(count, prefetch_samples); ++i) prefetch(i);
  for (std::int64_t i = 0; i < count; ++i) {
    if (i + prefetch_samples < count) prefetch(i + prefetch_samples);
    if (cells[i] == none) continue;
    const detail::Term term = term_of(weights[i]);
    const int row = term.limb - limbs.first_limb;
    if (row >= 0 && row + FloatLimbs::reach <= limbs.limb_count) {
      std::uint64_t* first = &limbs.at(row, origin + cells[i]);
      first[0] += term.low;
      first[1] += static_cast<std::uint32_t>(term.high);
      first[2] += term.high >> detail::limb_bits;
    } else {
      limbs.add_specials<Unshared>(origin + cells[i], term.special);
    }
  }
}

void sum_directly(const detail::HistogramJob& job, const Resources& resources) {
  const CellFinder finder(job);
  const std::int64_t most_uncarried =
      std::min(detail::Sum::max_uncarried / 2, resources.tuning.samples_per_flush);
  const std::int64_t size = job.batches.part_size;
  std::int64_t uncarried = 0;
  for (std::int64_t part = 0; part < job.batches.parts; ++part) {
    for_each_block(part * size, (part + 1) * size, block_samples,
                   [&](std::int64_t first, std::int64_t count) {
                     Block<std::uint32_t> cells;
                     finder.find(first, count, cells.data());
                     const bool carries = (uncarried += count) > most_uncarried;
                     if (carries) uncarried = count;
                     for (const detail::Sum& sum : job.sums) {
                       const detail::LimbArray limbs = sum.limbs.value_or(detail::LimbArray{});
                       for (std::int64_t cell = 0; carries && cell < limbs.cells; ++cell) limbs.carry(cell);
                       Block<double> block;
                       add_directly(read_floats(sum.source, first, count, block.data()), cells.data(), count,
                                    limbs, part * job.part_cells(), job.part_cells());
                     }
                   });
  }
}

void sum_into_accumulator(const detail::HistogramJob& job, const Resources& resources) {
  if (job.batches.part_size < min_private_samples + min_private_samples_per_cell * job.part_cells() ||
      std::cmp_greater(private_bytes(job), resources.tuning.counter_bytes))
    return sum_directly(job, resources);
  // A single part is added only at the end, so until then an interrupt leaves the accumulator as it was.
  std::optional<detail::Interruptible> ignoring;
  if (job.batches.parts > 1) ignoring.emplace(nullptr);
  WeightSummer(job, resources)
      .run([&](std::size_t i, const Sums& sums, std::int64_t first_cell, std::int64_t begin,
               std::int64_t end) {
        sums.add_to(job.sums[i].limbs.value_or(detail::LimbArray{}), first_cell, begin, end);
      });
}

}  // namespace

void sum(const detail::HistogramJob& job, const Resources& resources) {
  if (job.sums[0].limbs) return sum_into_accumulator(job, resources);
  WeightSummer summer(job, resources);
  detail::with_total(job.sums[0].totals->dtype(), [&]<class Total>(Total) {
    const bool copied = std::is_integral_v<Total> || copies_for_interrupt(job);
    std::vector<Output<Total>> outputs;
    outputs.reserve(job.sums.size());
    for (const detail::Sum& sum : job.sums) outputs.emplace_back(*sum.totals, job.accumulate, copied);
    std::optional<detail::Interruptible> ignoring;
    if (job.accumulate && !copied) ignoring.emplace(nullptr);
    const int unit = job.sums[0].source.in_integers() ? 0 : FloatLimbs::unit;
    std::atomic<bool> fits = true;
    summer.run(
        [&](std::size_t i, const Sums& sums, std::int64_t first_cell, std::int64_t begin, std::int64_t end) {
          if (!sums.round(unit, begin, end, job.accumulate, outputs[i].data() + first_cell)) fits = false;
        });
    if (!fits) detail::throw_data_errors(detail::sum_overflow);
    for (const Output<Total>& output : outputs) output.commit();
  });
}

}  // namespace ogive::cpu
