// Exact weighted sums on the CPU. Each thread has a superaccumulator (numeric/exact_sum.hpp) for each cell,
// stored as one row of 128-bit limbs for every 32 exponents. A row is cleared when a weight first needs it,
// so unused exponents cost nothing. With many cells, a first pass chooses which rows to keep (sums.hpp). If
// those exceed the memory cap, the samples are read once for each slab, a range of cells that fits. With few
// cells, most weights take the fast path of pair_sums.hpp. Limited by the additions.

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

class WeightAccumulator {
 public:
  WeightAccumulator(const detail::HistogramJob& job, const WeightSource& weight_source,
                    const Resources& resources)
      : job_(job),
        weight_source_(weight_source),
        finder_(job),
        workers_(resources.workers_for(16 * job.samples())) {
    const std::int64_t cells = job.part_cells();
    const int readers = workers_;
    by_part_ = split_by_part(job, workers_);
    // Each worker needs at least as many samples as cells, to repay clearing and merging its rows.
    if (!by_part_)
      workers_ = static_cast<int>(std::clamp<std::int64_t>(job.batches.part_size / cells, 1, workers_));
    const auto bytes = static_cast<std::int64_t>(resources.tuning.counter_bytes);
    constexpr std::int64_t limb_bytes = sizeof(WideLimb);
    const std::int64_t term_bytes = workers_ * std::int64_t{sizeof(SparseTerm)};
    LimbWindow window{.rows = {0, weight_source.in_integers() ? 1 : FloatLimbs::starts}};
    const std::int64_t limbs = window.rows.size() * cells * workers_;
    if (limbs * limb_bytes > bytes ||
        (cells >= min_first_pass_cells && limbs > cells_per_sparse_term * job.batches.part_size))
      window = choose_window(count_limbs(readers), cells * job.batches.parts, bytes / 2 / term_bytes);
    const std::int64_t room = std::max<std::int64_t>((bytes - window.sparse * term_bytes) / limb_bytes, 1);
    const std::int64_t slabs = detail::ceil_div(window.rows.size() * cells * workers_, room);
    slab_ = detail::ceil_div(cells, std::max<std::int64_t>(slabs, 1));
    const bool paired = window.rows.size() == FloatLimbs::starts && slabs == 1 &&
                        PairSums::is_faster(cells, job.batches.part_size / (by_part_ ? 1 : workers_));
    for (int i = 0; i < workers_; ++i) sums_.emplace_back(window, slab_, paired);
  }

  /// Sums every part. Returns false if an integer total overflows.
  template <class Total>
  bool write(Total* totals) {
    const int unit = weight_source_.in_integers() ? 0 : FloatLimbs::unit;
    std::atomic<bool> fits = true;
    const auto run = [&](std::int64_t part, std::span<Sums> team) {
      for_each_block(0, job_.part_cells(), slab_, [&](std::int64_t first_cell, std::int64_t cells) {
        add_slab(part, first_cell, team);
        for_each_piece(0, cells, cells < min_parallel_cells ? 1 : team.size(),
                       [&](std::int64_t begin, std::int64_t end, int) {
                         for (const Sums& other : team.subspan(1)) team[0].merge(other, begin, end);
                         if (!team[0].round(unit, begin, end, job_.accumulate,
                                            totals + part * job_.part_cells() + first_cell))
                           fits = false;
                       });
      });
    };
    if (by_part_) {
      for_each_part(job_, workers_, [&](std::int64_t part, int worker) { run(part, {&sums_[worker], 1}); });
    } else {
      for (std::int64_t part = 0; part < job_.batches.parts; ++part) run(part, sums_);
    }
    return fits;
  }

 private:
  LimbCounts count_limbs(int workers) const {
    if (weight_source_.in_integers()) return {job_.samples()};
    std::vector<LimbCounts> found(workers);
    for_each_piece(0, job_.samples(), workers, [&](std::int64_t begin, std::int64_t end, int worker) {
      for_each_block(begin, end, block_samples, [&](std::int64_t first, std::int64_t count) {
        Block<double> block;
        count_block(read_floats(weight_source_, first, count, block.data()), count, found[worker]);
      });
    });
    for (const LimbCounts& other : std::span(found).subspan(1))
      std::ranges::transform(found[0], other, found[0].begin(), std::plus{});
    return found[0];
  }

  void add_slab(std::int64_t part, std::uint32_t first_cell, std::span<Sums> team) const {
    for (Sums& sums : team) sums.start(first_cell);
    const std::int64_t size = job_.batches.part_size;
    for_each_piece(part * size, size, team.size(), [&](std::int64_t begin, std::int64_t end, int worker) {
      for_each_block(begin, end, block_samples, [&](std::int64_t first, std::int64_t count) {
        Block<std::uint32_t> cells;
        finder_.find(first, count, cells.data());
        team[worker].add(weight_source_, first, count, cells.data());
      });
    });
    for (Sums& sums : team) sums.finish();
    for (const Sums& other : team.subspan(1)) team[0].prepare_to_merge(other);
    team[0].sort_sparse();
  }

  const detail::HistogramJob& job_;
  const WeightSource& weight_source_;
  CellFinder finder_;
  int workers_;
  bool by_part_;
  std::int64_t slab_;
  std::vector<Sums> sums_;
};

}  // namespace

void sum(const detail::HistogramJob& job, const WeightSource& weight_source, const Resources& resources) {
  WeightAccumulator accumulator(job, weight_source, resources);
  detail::with_total(job.totals->dtype(), [&]<class Total>(Total) {
    Output<Total> output(*job.totals, job.accumulate, std::is_integral_v<Total>);
    if (!accumulator.write(output.data())) detail::throw_data_errors(detail::sum_overflow);
    output.commit();
  });
}

}  // namespace ogive::cpu
