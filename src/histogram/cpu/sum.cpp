// Exact weighted sums on the CPU. Each thread has a superaccumulator (numeric/exact_sum.hpp) for each cell,
// stored as one row of 128-bit limbs for every 32 exponents. A row is cleared when a weight first needs it,
// so unused exponents cost nothing. With many cells, a first pass chooses which rows to keep (sums.hpp). If
// those exceed the memory cap, the samples are read once for each slab, a range of cells that fits. With many
// weights in each cell, most take the fast path of pair_sums.hpp. Limited by the additions.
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
#include "histogram/cpu/rows.hpp"
#include "histogram/cpu/sums.hpp"
#include "histogram/magnitudes.hpp"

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

class WeightSummer {
 public:
  WeightSummer(const detail::HistogramJob& job, const Resources& resources)
      : job_(job),
        finder_(job, resources.memory),
        workers_(resources.workers_for(16 * job.samples())),
        slab_(job.part_cells()),
        sums_(resources.memory),
        counts_(resources.memory),
        row_sums_(resources.memory) {
    const std::int64_t cells = job.part_cells();
    const int readers = workers_;
    by_part_ = split_by_part(job, workers_);
    // Each worker needs at least as many samples as cells, to repay clearing and merging its rows.
    if (!by_part_)
      workers_ = static_cast<int>(std::clamp<std::int64_t>(job.batches.part_size / cells, 1, workers_));
    const bool paired = PairSums::is_faster(cells, job.batches.part_size / (by_part_ ? 1 : workers_));
    const auto bytes = static_cast<std::int64_t>(resources.tuning.counter_bytes / job.sums.size());
    const std::int64_t term_bytes = workers_ * std::int64_t{sizeof(SparseTerm)};

    std::pmr::vector<LimbWindow> windows(resources.memory);
    windows.reserve(job.sums.size());
    for (const detail::Sum& sum : job.sums) {
      LimbWindow& window =
          windows.emplace_back(LimbWindow{.rows = {0, sum.source.in_integers() ? 1 : FloatLimbs::starts}});
      if (sum.source.is_product() && sum.starts) window.rows = *sum.starts;
      const std::int64_t limbs = window.rows.size() * cells * workers_;
      const bool needs_window =
          limbs * limb_bytes > bytes ||
          (cells >= min_first_pass_cells && limbs > cells_per_sparse_term * job.batches.part_size);
      if (needs_window && !sum.source.is_product() && resources.purpose == Purpose::run) {
        const std::int64_t max_sparse = sum.kept != nullptr ? 0 : bytes / 2 / term_bytes;
        window = choose_window(count_limbs(sum.source, readers), job.cells(), max_sparse);
      }
      const std::int64_t room = std::max<std::int64_t>((bytes - window.sparse * term_bytes) / limb_bytes, 1);
      const std::int64_t slabs = detail::ceil_div(window.rows.size() * cells * workers_, room);
      slab_ = std::min(slab_, detail::ceil_div(cells, std::max<std::int64_t>(slabs, 1)));
    }
    if (job.counts.array != nullptr) counts_.resize(workers_ * count_pitch());
    plan_rows(windows, resources.memory);
    sums_.reserve(windows.size() * workers_);
    for (std::size_t sum = 0; sum < windows.size(); ++sum) {
      const bool in_pairs = paired && !rows_ && slab_ == cells && !job.sums[sum].source.in_integers();
      for (int i = 0; i < workers_; ++i) sums_.emplace_back(windows[sum], slab_, in_pairs, resources.memory);
    }
  }

  /// Whether every weight has been read before `run` finishes any place.
  bool finishes_at_once() const { return job_.batches.parts == 1 && slab_ == job_.part_cells(); }

  /// The rows in which any worker has something of one of the job's sums.
  LimbSpan nonzero_rows(std::size_t sum) {
    LimbSpan span;
    for (const Sums& sums : team_of(sum, 0, workers_)) span = span + sums.nonzero_rows();
    return span;
  }

  /// Sums every part. After each slab it calls `summed()`, and then `finish(i, sums, first_cell, begin, end)`
  /// for the places of each of the job's sums.
  template <class Summed, class Finish>
  void run(Summed summed, Finish finish) {
    const auto run_part = [&](std::int64_t part, int first_worker, int workers) {
      for_each_block(0, job_.part_cells(), slab_, [&](std::int64_t first_cell, std::int64_t cells) {
        add_slab(part, first_cell, first_worker, workers);
        summed();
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
      for (int i = 0; !counts_.empty() && i < workers; ++i) flush_counts(part, first_worker + i);
    };
    if (by_part_) {
      for_each_part(job_, workers_, [&](std::int64_t part, int worker) { run_part(part, worker, 1); });
    } else {
      for (std::int64_t part = 0; part < job_.batches.parts; ++part) run_part(part, 0, workers_);
    }
  }

 private:
  void plan_rows(std::span<const LimbWindow> windows, std::pmr::memory_resource* memory) {
    const auto in_floats = [](const detail::Sum& sum) { return !sum.source.in_integers(); };
    if (slab_ != job_.part_cells() || !counts_.empty() || !std::ranges::all_of(job_.sums, in_floats) ||
        !std::ranges::all_of(windows, PairSums::suits, &LimbWindow::rows))
      return;
    const std::int64_t length = RowFinder::row_length(job_, by_part_ ? 1 : workers_);
    if (length == 0) return;
    rows_.emplace(job_, length, memory);
    row_sums_.reserve(windows.size() * workers_);
    for (const LimbWindow& window : windows) {
      for (int i = 0; i < workers_; ++i) row_sums_.emplace_back(*rows_, window.rows, memory);
    }
  }

  /// Adds the samples from `begin` to `end`, in blocks of whole rows where it can.
  void add_rows(const RowFinder& rows, std::int64_t begin, std::int64_t end, int worker) {
    const std::int64_t length = rows.length();
    const std::int64_t block = length < block_samples ? block_samples / length * length : block_samples;
    const auto add_found = [&](std::int64_t first_row, std::int64_t row_count) {
      Block<std::uint32_t> places;
      if (!rows.find(first_row, row_count, places.data())) return;
      for_each_block(std::max(begin, first_row * length), std::min(end, (first_row + row_count) * length),
                     block, [&](std::int64_t first, std::int64_t count) {
                       for (std::size_t i = 0, own = worker; i < job_.sums.size(); ++i, own += workers_)
                         row_sums_[own].add(job_.sums[i].source, first, count,
                                            &places[first / length - first_row], sums_[own]);
                     });
    };
    for_each_block(begin / length, detail::ceil_div(end, length), block_samples, add_found);
  }

  /// Room for `none` too, and no cache line that two workers share.
  std::size_t count_pitch() const { return job_.part_cells() + 16; }

  void flush_counts(std::int64_t part, int worker) {
    std::int64_t* counts =
        reinterpret_cast<std::int64_t*>(job_.counts.elements.data) + part * job_.part_cells();
    for (std::uint32_t cell = 0; cell < job_.part_cells(); ++cell)
      counts[cell] += std::exchange(counts_[worker * count_pitch() + cell], 0);
  }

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
        if (rows_) return add_rows(*rows_, from, to, first_worker + worker);
        for_each_block(from, to, block_samples, [&](std::int64_t first, std::int64_t count) {
          Block<std::uint32_t> cells;
          if (!finder_.find(first, count, cells.data())) return;
          if (!counts_.empty() && first_cell == 0) {
            std::int64_t* own = &counts_[(first_worker + worker) * count_pitch()];
            for (std::int64_t i = 0; i < count; ++i) ++own[cells[i]];
          }
          for (std::size_t i = 0; i < job_.sums.size(); ++i)
            team_of(i, first_worker, workers)[worker].add(job_.sums[i].source, first, count, cells.data());
        });
      });
    });
    for (std::size_t i = 0; i < job_.sums.size(); ++i) {
      const std::span<Sums> team = team_of(i, first_worker, workers);
      for (int k = 0; rows_ && k < workers; ++k) row_sums_[i * workers_ + first_worker + k].flush(team[k]);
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
  std::pmr::vector<Sums> sums_;            ///< for each of the job's sums, one for each worker
  std::pmr::vector<std::int64_t> counts_;  ///< each worker's, if the job counts too
  std::optional<RowFinder> rows_;
  std::pmr::vector<RowSums> row_sums_;  ///< as `sums_`, if there are rows
};

/// Adds each weight straight to the accumulator, which has room for them.
void sum_directly(const detail::HistogramJob& job, const Resources& resources) {
  const CellFinder finder(job, resources.memory);
  const std::int64_t most_uncarried =
      std::min(detail::KeptSums::max_uncarried / 2, resources.tuning.samples_per_flush);
  const std::uint32_t none = job.part_cells();
  std::int64_t uncarried = 0;
  const auto add_block = [&](std::int64_t first, std::int64_t count) {
    Block<std::uint32_t> cells;
    if (!finder.find(first, count, cells.data())) return;
    const auto origin = static_cast<std::uint32_t>(first / job.batches.part_size * none);
    for (std::int64_t i = 0; job.counts.array != nullptr && i < count; ++i) {
      if (cells[i] != none) ++reinterpret_cast<std::int64_t*>(job.counts.elements.data)[origin + cells[i]];
    }
    const std::int64_t terms = count * std::ssize(job.sums);  // which may all go to the same limbs
    const bool carries = (uncarried += terms) > most_uncarried;
    if (carries) uncarried = terms;
    if (job.is_disposable) poll_after_block(first, count);
    for (const detail::Sum& sum : job.sums) {
      const detail::LimbArray limbs = sum.kept->limbs();
      for (std::int64_t cell = 0; carries && cell < limbs.cells; ++cell) limbs.carry(cell);
      Block<double> block;
      const double* weights = read_floats(sum.source, first, count, block.data());
      if (simd_add_digits(weights, cells.data(), count, limbs, origin, none)) continue;
      for (std::int64_t i = 0; i < count; ++i) {
        if (cells[i] != none) limbs.add_specials<Unshared>(origin + cells[i], term_of(weights[i]).special);
      }
    }
  };
  for (std::int64_t part = 0; part < job.batches.parts; ++part)
    for_each_block(part * job.batches.part_size, (part + 1) * job.batches.part_size, block_samples,
                   add_block);
}

void sum_into_accumulator(const detail::HistogramJob& job, const Resources& resources) {
  const auto measure_weights = [&](std::int64_t additions) {
    detail::make_room_for_terms(job, additions,
                                [&](const detail::RangeJob& range) { return key_range(range, resources); });
  };
  if (job.batches.part_size < min_private_samples + min_private_samples_per_cell * job.part_cells()) {
    measure_weights(job.samples());
    return sum_directly(job, resources);
  }
  // If the rows are added only at the end, they show which limbs are needed, and until then an interrupt
  // leaves the accumulator as it was.
  WeightSummer summer(job, resources);
  std::optional<detail::Interruptible> ignoring;
  if (!summer.finishes_at_once()) {
    measure_weights(1);
    if (!job.is_disposable) ignoring.emplace(nullptr);
  }
  summer.run(
      [&] {
        for (std::size_t i = 0; summer.finishes_at_once() && i < job.sums.size(); ++i)
          job.sums[i].kept->make_room({summer.nonzero_rows(i), static_cast<double>(job.samples())}, 1);
      },
      [&](std::size_t i, const Sums& sums, std::int64_t first_cell, std::int64_t begin, std::int64_t end) {
        sums.add_to(job.sums[i].kept->limbs(), first_cell, begin, end);
      });
}

}  // namespace

void sum(const detail::HistogramJob& job, const Resources& resources) {
  if (job.sums[0].kept != nullptr) return sum_into_accumulator(job, resources);
  WeightSummer summer(job, resources);
  detail::with_total(job.sums[0].totals.dtype(), [&]<class Total>(Total) {
    const bool copied = std::is_integral_v<Total> || copies_for_interrupt(job);
    std::pmr::vector<Output<Total>> outputs(resources.memory);
    outputs.reserve(job.sums.size());
    for (const detail::Sum& sum : job.sums)
      outputs.emplace_back(sum.totals.elements, copied, resources.memory);
    if (resources.purpose == Purpose::measure) return;

    for (Output<Total>& output : outputs) {
      if (job.accumulate) output.load();
    }
    std::optional<detail::Interruptible> ignoring;
    if (job.accumulate && !copied) ignoring.emplace(nullptr);
    const int unit = job.sums[0].source.in_integers() ? 0 : FloatLimbs::unit;
    std::atomic<bool> fits = true;
    summer.run(
        [] {},
        [&](std::size_t i, const Sums& sums, std::int64_t first_cell, std::int64_t begin, std::int64_t end) {
          if (!sums.round(unit, begin, end, job.accumulate, outputs[i].data() + first_cell)) fits = false;
        });
    if (!fits) detail::throw_data_errors(detail::sum_overflow);
    for (const Output<Total>& output : outputs) output.commit();
  });
}

}  // namespace ogive::cpu
