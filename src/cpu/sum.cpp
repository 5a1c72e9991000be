// Exact weighted sums. Each thread has a row of 128-bit limbs for every 32 binary orders of magnitude, and
// clears a row only when a weight first reaches it, so the whole range of float64 costs no more than the
// part in use. Where even unused rows would pass the cap on scratch, a first pass finds those that are
// needed, and then the cells are taken in slabs. Limited by the additions: see simd_sum.cpp.

#include <atomic>
#include <memory>
#include <vector>

#include "cpu/cells.hpp"
#include "cpu/output.hpp"
#include "cpu/simd_histogram.hpp"
#include "storage.hpp"

namespace ogive::cpu {
namespace {

using detail::LimbSpan;
using detail::Weighing;
using FloatLimbs = detail::Limbs<double>;

/// A block of weights, or of their powers, as float64.
const double* read_floats(const Weighing& weighing, std::int64_t first, std::int64_t count, double* block) {
  const DType dtype = weighing.weights.dtype();
  const double* values = block;
  detail::with_storage(dtype, [&]<class Weight>(Weight) {
    Block<Weight> gathered;
    if constexpr (std::is_same_v<Weight, double>) {
      values = detail::read_block(weighing.weights.elements, first, count, block);
    } else if (const Weight* raw =
                   detail::read_block(weighing.weights.elements, first, count, gathered.data());
               std::is_same_v<Weight, float>) {
      simd_widen(reinterpret_cast<const float*>(raw), count, block);
    } else {
      const double centre = weighing.power && !is_floating(dtype) ? weighing.power->centre : 0;
      for (std::int64_t i = 0; i < count; ++i)
        block[i] = detail::load_as<double>(reinterpret_cast<const std::byte*>(raw + i), dtype, false, centre);
    }
  });
  if (!weighing.power) return values;
  const detail::Power power = *weighing.power;
  const double centre = is_floating(dtype) ? power.centre : 0;  // integers have lost theirs before rounding
  for (std::int64_t i = 0; i < count; ++i) block[i] = power.of_centred(values[i] - centre);
  return block;
}

detail::Term term_of(double weight) {
  return FloatLimbs::split(detail::bit_cast<std::uint64_t>(weight), true);
}

LimbSpan span_of_any(const double* weights, std::int64_t count) {
  LimbSpan span;
  for (std::int64_t i = 0; i < count; ++i) span = span + term_of(weights[i]);
  return span;
}

/// The sums of one worker, for one slab of cells.
class alignas(64) Sums {
 public:
  Sums(LimbSpan room, std::uint32_t cells)
      : memory_(std::make_unique_for_overwrite<WideLimb[]>(room.size() * (std::size_t{cells} + 1))),
        specials_(cells + 1),
        rows_{memory_.get(), room.begin, 0, cells} {}

  void start(std::uint32_t first_cell) {
    rows_.first_cell = first_cell;
    live_ = {};
    if (std::exchange(any_special_, false)) std::ranges::fill(specials_, 0);
  }

  void add(const Weighing& weighing, std::int64_t first, std::int64_t count, const std::uint32_t* cells) {
    if (weighing.in_integers()) return add_integers(weighing.weights, first, count, cells);
    Block<double> block;
    const double* weights = read_floats(weighing, first, count, block.data());
    if (const std::optional<LimbSpan> span = simd_limb_span(weights, count)) {
      reach(*span);
      if (!span->empty()) simd_add_weights(weights, cells, count, span->begin, rows_);
      return;
    }
    reach(span_of_any(weights, count));
    any_special_ = true;
    for (std::int64_t i = 0; i < count; ++i) {
      const detail::Term term = term_of(weights[i]);
      specials_[rows_.place(cells[i])] |= term.special;
      rows_.add(cells[i], term);
    }
  }

  /// Clears the rows of `span` that are not in use yet.
  void reach(LimbSpan span) {
    const LimbSpan wider = live_ + span;
    for (int limb = wider.begin; limb < wider.end; ++limb) {
      if (limb < live_.begin || limb >= live_.end) std::fill_n(rows_.row(limb), rows_.pitch(), 0);
    }
    live_ = wider;
  }

  /// Takes in the places from `begin` to `end` of sums whose rows it has reached.
  void merge(const Sums& other, std::int64_t begin, std::int64_t end) {
    for (int limb = other.live_.begin; limb < other.live_.end; ++limb) {
      for (std::int64_t place = begin; place < end; ++place)
        rows_.row(limb)[place] += other.rows_.row(limb)[place];
    }
    for (std::int64_t place = begin; other.any_special_ && place < end; ++place)
      specials_[place] |= other.specials_[place];
  }

  void prepare_to_merge(const Sums& other) {
    reach(other.live_);
    any_special_ = any_special_ || other.any_special_;
  }

  /// Says whether every total fitted.
  template <class Total>
  bool round(int unit, std::int64_t begin, std::int64_t end, bool accumulate, Total* totals) const {
    const int first = live_.empty() ? 0 : live_.begin;
    bool fits = true;
    for (std::int64_t place = begin; place < end; ++place) {
      WideLimb any = specials_[place];
      for (int limb = live_.begin; limb < live_.end; ++limb) any |= rows_.row(limb)[place];
      const detail::Binary sum =
          any == 0 ? detail::Binary{}
                   : detail::sum_of_limbs(live_.size(), unit + detail::limb_bits * first,
                                          [&](int k) { return rows_.row(first + k)[place]; });
      fits = detail::put_total(sum, specials_[place], accumulate, totals[place]) && fits;
    }
    return fits;
  }

 private:
  void add_integers(const detail::Walked& weights, std::int64_t first, std::int64_t count,
                    const std::uint32_t* cells) {
    reach({0, 1});
    const LimbRows rows = rows_;
    const DType dtype = weights.dtype();
    detail::with_bits(weights.elements.width, [&]<class Bits>(Bits) {
      Block<Bits> gathered;
      const Bits* block = detail::read_block(weights.elements, first, count, gathered.data());
      for (std::int64_t i = 0; i < count; ++i) {
        const std::uint64_t bits = detail::widen_integer(block[i], dtype);
        rows.limbs[rows.place(cells[i])] +=
            dtype == DType::uint64 ? WideLimb{bits} : WideLimb{static_cast<std::int64_t>(bits)};
      }
    });
  }

  std::unique_ptr<WideLimb[]> memory_;
  std::vector<std::uint8_t> specials_;
  LimbRows rows_;
  LimbSpan live_;
  bool any_special_ = false;
};

class Summer {
 public:
  Summer(const detail::HistogramJob& job, const Weighing& weighing, const Resources& resources)
      : job_(job), weighing_(weighing), finder_(job), workers_(resources.workers_for(16 * job.samples())) {
    const std::int64_t cells = job.part_cells();
    const int readers = workers_;
    dealt_ = deal_out_parts(job, workers_);
    // A worker's rows must be worth clearing and adding up.
    if (!dealt_)
      workers_ = static_cast<int>(std::clamp<std::int64_t>(job.batches.part_size / cells, 1, workers_));
    const auto room = static_cast<std::int64_t>(resources.tuning.counter_bytes / sizeof(WideLimb));
    LimbSpan span{0, weighing.in_integers() ? 1 : FloatLimbs::starts};
    if (span.size() > 1 && span.size() * cells * workers_ > room) span = find_span(readers);
    slab_ = detail::ceil_div(cells, detail::ceil_div(span.size() * cells * workers_, room));
    for (int i = 0; i < workers_; ++i) sums_.emplace_back(span, slab_);
  }

  /// Says whether every total fitted.
  template <class Total>
  bool write(Total* totals) {
    const int unit = weighing_.in_integers() ? 0 : FloatLimbs::unit;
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
  /// Never empty.
  LimbSpan find_span(int workers) const {
    std::vector<LimbSpan> spans(workers);
    for_each_piece(0, job_.samples(), workers, [&](std::int64_t begin, std::int64_t end, int worker) {
      LimbSpan span = spans[worker];
      for_each_block(begin, end, block_samples, [&](std::int64_t first, std::int64_t count) {
        Block<double> block;
        const double* weights = read_floats(weighing_, first, count, block.data());
        const std::optional<LimbSpan> finite = simd_limb_span(weights, count);
        span = span + (finite ? *finite : span_of_any(weights, count));
      });
      spans[worker] = span;
    });
    const LimbSpan span = std::reduce(spans.begin(), spans.end());
    return span.empty() ? LimbSpan{0, 1} : span;
  }

  void add_slab(std::int64_t part, std::uint32_t first_cell, std::span<Sums> team) const {
    for (Sums& sums : team) sums.start(first_cell);
    const std::int64_t size = job_.batches.part_size;
    for_each_piece(part * size, size, team.size(), [&](std::int64_t begin, std::int64_t end, int worker) {
      for_each_block(begin, end, block_samples, [&](std::int64_t first, std::int64_t count) {
        Block<std::uint32_t> cells;
        finder_.find(first, count, cells.data());
        team[worker].add(weighing_, first, count, cells.data());
      });
    });
    for (const Sums& other : team.subspan(1)) team[0].prepare_to_merge(other);
  }

  const detail::HistogramJob& job_;
  const Weighing& weighing_;
  CellFinder finder_;
  int workers_;
  bool dealt_;
  std::int64_t slab_;
  std::vector<Sums> sums_;
};

}  // namespace

void sum(const detail::HistogramJob& job, const Weighing& weighing, const Resources& resources) {
  Summer summer(job, weighing, resources);
  detail::with_total(job.totals->dtype(), [&]<class Total>(Total) {
    Output<Total> output(*job.totals, job.accumulate, std::is_integral_v<Total>);
    if (!summer.write(output.data())) detail::throw_data_errors(detail::sum_overflow);
    output.commit();
  });
}

}  // namespace ogive::cpu
