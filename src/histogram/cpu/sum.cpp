// Exact weighted sums. Each thread has a row of 128-bit limbs for every 32 binary orders of magnitude, and
// clears a row only when a weight first reaches it, so the whole range of float64 costs no more than the
// part in use. With many cells, a first pass chooses the rows that are worth having (see strays.hpp), and if
// those would pass the cap on scratch, the cells are taken in slabs. With few cells, most weights take a
// quicker way: see pair_sums.hpp. Limited by the additions.

#include <atomic>
#include <functional>
#include <vector>

#include "core/data_error.hpp"
#include "core/storage.hpp"
#include "histogram/cpu/cells.hpp"
#include "histogram/cpu/output.hpp"
#include "histogram/cpu/strays.hpp"
#include "histogram/cpu/sums.hpp"

namespace ogive::cpu {
namespace {

using detail::LimbSpan;
using detail::WeightSource;

/// Zeros may be counted with their neighbours, which only overstates the strays.
void add_to_census(const double* weights, std::int64_t count, LimbCensus& census) {
  if (const std::optional<LimbSpan> span = simd_limb_span(weights, count); span && span->size() == 1) {
    census[span->begin] += count;
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    if (const detail::Term term = term_of(weights[i]); !term.is_zero()) ++census[term.limb];
  }
}

/// Below this many cells, no row takes long enough to pay for a first pass. Measured on Zen 3.
constexpr std::int64_t min_census_cells = 4096;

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
    dealt_ = deal_out_parts(job, workers_);
    // A worker's rows must be worth clearing and adding up.
    if (!dealt_)
      workers_ = static_cast<int>(std::clamp<std::int64_t>(job.batches.part_size / cells, 1, workers_));
    const auto bytes = static_cast<std::int64_t>(resources.tuning.counter_bytes);
    constexpr std::int64_t limb_bytes = sizeof(WideLimb);
    const std::int64_t stray_bytes = workers_ * std::int64_t{sizeof(Stray)};
    LimbWindow window{.rows = {0, weight_source.in_integers() ? 1 : FloatLimbs::starts}};
    const std::int64_t limbs = window.rows.size() * cells * workers_;
    if (limbs * limb_bytes > bytes ||
        (cells >= min_census_cells && limbs > cells_per_stray * job.batches.part_size))
      window = choose_window(take_census(readers), cells * job.batches.parts, bytes / 2 / stray_bytes);
    const std::int64_t room = std::max<std::int64_t>((bytes - window.strays * stray_bytes) / limb_bytes, 1);
    const std::int64_t slabs = detail::ceil_div(window.rows.size() * cells * workers_, room);
    slab_ = detail::ceil_div(cells, std::max<std::int64_t>(slabs, 1));
    const bool paired = window.rows.size() == FloatLimbs::starts && slabs == 1 &&
                        PairSums::suit(cells, job.batches.part_size / (dealt_ ? 1 : workers_));
    for (int i = 0; i < workers_; ++i) sums_.emplace_back(window, slab_, paired);
  }

  /// Says whether every total fitted.
  template <class Total>
  bool write(Total* totals) {
    const int unit = weight_source_.in_integers() ? 0 : FloatLimbs::unit;
    std::atomic<bool> fits = true;
    const auto run = [&](std::int64_t part, std::span<Sums> team) {
      for_each_block(0, job_.part_cells(), slab_, [&](std::int64_t first_cell, std::int64_t cells) {
        add_slab(part, first_cell, team);
        for_each_piece(0, cells, cells < 4096 ? 1 : team.size(),
                       [&](std::int64_t begin, std::int64_t end, int) {
                         for (const Sums& other : team.subspan(1)) team[0].merge(other, begin, end);
                         if (!team[0].round(unit, begin, end, job_.accumulate,
                                            totals + part * job_.part_cells() + first_cell))
                           fits = false;
                       });
      });
    };
    if (dealt_) {
      for_each_part(job_, workers_, [&](std::int64_t part, int worker) { run(part, {&sums_[worker], 1}); });
    } else {
      for (std::int64_t part = 0; part < job_.batches.parts; ++part) run(part, sums_);
    }
    return fits;
  }

 private:
  LimbCensus take_census(int workers) const {
    if (weight_source_.in_integers()) return {job_.samples()};
    std::vector<LimbCensus> found(workers);
    for_each_piece(0, job_.samples(), workers, [&](std::int64_t begin, std::int64_t end, int worker) {
      for_each_block(begin, end, block_samples, [&](std::int64_t first, std::int64_t count) {
        Block<double> block;
        add_to_census(read_floats(weight_source_, first, count, block.data()), count, found[worker]);
      });
    });
    for (const LimbCensus& other : std::span(found).subspan(1))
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
    team[0].sort_strays();
  }

  const detail::HistogramJob& job_;
  const WeightSource& weight_source_;
  CellFinder finder_;
  int workers_;
  bool dealt_;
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
