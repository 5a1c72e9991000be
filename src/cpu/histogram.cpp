// Counts in two stages: a block of slots by SIMD, then increments. Each thread has a few interleaved copies
// of the counters, so that equal neighbours do not wait for one another's store. 8- and 16-bit samples are
// counted as they are, and those counts are folded into bins. Limited by the increments, a cycle or so each.

#include <array>
#include <atomic>
#include <vector>

#include "cpu/operations.hpp"
#include "cpu/simd.hpp"
#include "layout.hpp"
#include "storage.hpp"

namespace ogive::cpu {
namespace {

using detail::Counters;
using detail::Elements;

/// Short enough that the next block's loads overlap this one's increments.
constexpr std::int64_t block_samples = 512;
constexpr std::size_t max_copies = 4;
/// Further copies of the counters pay while all fit in the L1 cache, and save time on ties up to here.
constexpr std::size_t max_interleaved_cells = 16386;
/// Fewer 16-bit samples are quicker to locate one by one than 65,536 counts are to fold.
constexpr std::int64_t min_samples_to_fold = std::int64_t{1} << 19;

template <std::size_t Copies, class Cell>
void increment(const Cell* cells, std::size_t count, std::uint32_t* table, std::size_t pitch) {
  constexpr std::size_t step = 8;
  constexpr std::size_t per_word = 8 / sizeof(Cell);
  std::array<std::uint32_t*, Copies> copies;
  for (std::size_t k = 0; k < Copies; ++k) copies[k] = table + k * pitch;
  const auto* bytes = reinterpret_cast<const std::byte*>(cells);
  std::size_t i = 0;
  for (; i + step <= count; i += step) {
    // Whole words, taken apart in registers, leave the load units to the counters.
    std::array<std::uint32_t, step> group;
    for (std::size_t k = 0; k < step; k += per_word) {
      const auto word = detail::load<std::uint64_t>(bytes + (i + k) * sizeof(Cell), false);
      for (std::size_t j = 0; j < per_word; ++j)
        group[k + j] = static_cast<Cell>(word >> (8 * sizeof(Cell) * j));
    }
    if (Copies == 1 && std::ranges::all_of(group, [&](std::uint32_t cell) { return cell == group[0]; })) {
      table[group[0]] += step;
      continue;
    }
    for (std::size_t k = 0; k < step; ++k) ++copies[k % Copies][group[k]];
  }
  for (; i < count; ++i) ++table[detail::load<Cell>(bytes + i * sizeof(Cell), false)];
}

template <class Sample>
class Counter {
 public:
  using Value = detail::ValueOf<Sample>;
  using Bits = detail::BitsOf<Sample>;

  Counter(const detail::HistogramJob& job, const Resources& resources)
      : samples_(detail::in_any_order(job.samples)),
        locator_(job.plan->tables<Sample>().locator),
        map_(job.plan->map()),
        tuning_(resources.tuning),
        workers_(resources.workers_for(samples_.size * samples_.width)) {
    raw_ = sizeof(Sample) == 1 || (sizeof(Sample) == 2 && (samples_.size >= min_samples_to_fold ||
                                                           tuning_.counters == Counters::packed));
    cells_ = raw_ ? std::size_t{std::numeric_limits<Bits>::max()} + 1 : map_.slots;
    copies_ = cells_ <= max_interleaved_cells && std::cmp_greater(samples_.size, 8 * cells_) ? max_copies : 1;
    pitch_ = detail::round_up(cells_, 16) + 16;  // whole cache lines, and no two copies 4 KiB apart
    // Private counters must be worth clearing and adding up, and fit under the cap.
    const std::size_t affordable =
        std::min(tuning_.counter_bytes / (4 * copies_ * pitch_), 4 * samples_.size / cells_);
    // A quarter of the threads on private counters still beat all of them on atomics.
    const bool enough = 4 * affordable >= static_cast<std::size_t>(workers_);
    if (tuning_.counters ? tuning_.counters != Counters::global : enough) {
      workers_ = static_cast<int>(std::clamp<std::size_t>(affordable, 1, workers_));
      tables_.resize(workers_ * copies_ * pitch_);
    }
  }

  /// Allocates nothing that grows with the problem, so the caller can clear `counts` just before.
  void add_to(std::int64_t* counts) {
    if (tables_.empty()) return count_into_output(counts);
    for_each_block(0, samples_.size, tuning_.batch_samples, [&](std::int64_t first, std::int64_t count) {
      const Pieces pieces(count, workers_);
      parallel_for(pieces.count, workers_, [&](std::int64_t piece, int worker) {
        count_privately(first + pieces.begin(piece), first + pieces.end(piece),
                        &tables_[worker * copies_ * pitch_]);
      });
      fold(counts);
    });
  }

 private:
  /// Calls `visit(slots, count)` for each block of the samples in [begin, end).
  template <class Visit>
  void for_each_located(std::int64_t begin, std::int64_t end, Visit visit) const {
    const auto locate = std::get<LocateKernel<Value>>(best_locate_kernels());
    alignas(64) std::array<Sample, block_samples> gathered;
    alignas(64) std::array<std::uint32_t, block_samples> slots;
    for_each_block(begin, end, block_samples, [&](std::int64_t first, std::int64_t count) {
      const Sample* block = detail::read_block(samples_, first, count, gathered.data());
      if constexpr (std::is_same_v<Sample, Value>) {
        locate(locator_, block, count, slots.data());
      } else {
        alignas(64) std::array<Value, block_samples> widened;
        for (std::int64_t i = 0; i < count; ++i) widened[i] = detail::value_of(block[i]);
        locate(locator_, widened.data(), count, slots.data());
      }
      visit(slots.data(), count);
    });
  }

  void count_privately(std::int64_t begin, std::int64_t end, std::uint32_t* table) const {
    const auto count_cells = [&](const auto* cells, std::int64_t count) {
      copies_ == 1 ? increment<1>(cells, count, table, pitch_)
                   : increment<max_copies>(cells, count, table, pitch_);
    };
    if constexpr (sizeof(Sample) <= 2) {
      if (raw_) {
        std::array<Bits, 8 * block_samples> gathered;
        return for_each_block(begin, end, gathered.size(), [&](std::int64_t first, std::int64_t count) {
          count_cells(detail::read_block(samples_, first, count, gathered.data()), count);
        });
      }
    }
    for_each_located(begin, end, count_cells);
  }

  /// Moves the private counts into `counts`. Raw values share bins, so only slots are split among threads.
  void fold(std::int64_t* counts) {
    const int workers = raw_ || std::cmp_less(tables_.size(), tuning_.thread_grain) ? 1 : workers_;
    const Pieces pieces(static_cast<std::int64_t>(cells_), workers);
    parallel_for(pieces.count, workers, [&](std::int64_t piece, int) {
      for (std::int64_t cell = pieces.begin(piece); cell < pieces.end(piece); ++cell) {
        std::int64_t total = 0;
        for (std::size_t at = cell; at < tables_.size(); at += pitch_) total += std::exchange(tables_[at], 0);
        if (raw_ && total == 0) continue;
        const auto slot =
            raw_ ? locator_.slot(detail::value_of(detail::bit_cast<Sample>(static_cast<Bits>(cell))))
                 : static_cast<std::uint32_t>(cell);
        if (map_.bin(slot) < map_.bins) counts[map_.bin(slot)] += total;
      }
    });
  }

  /// Equal neighbours are added at once, so that threads do not fight over a hot bin.
  void count_into_output(std::int64_t* counts) const {
    const Pieces pieces(samples_.size, workers_);
    parallel_for(pieces.count, workers_, [&](std::int64_t piece, int) {
      for_each_located(pieces.begin(piece), pieces.end(piece),
                       [&](const std::uint32_t* slots, std::int64_t count) {
                         for (std::int64_t i = 0, run = 1; i < count; ++i, ++run) {
                           if (i + 1 < count && slots[i + 1] == slots[i]) continue;
                           const std::uint32_t bin = map_.bin(slots[i]);
                           if (bin < map_.bins && workers_ == 1) {
                             counts[bin] += run;
                           } else if (bin < map_.bins) {
                             std::atomic_ref(counts[bin]).fetch_add(run, std::memory_order_relaxed);
                           }
                           run = 0;
                         }
                       });
    });
  }

  Elements samples_;
  const detail::Locator<Value>& locator_;
  detail::SlotMap map_;
  const detail::Tuning& tuning_;
  int workers_;
  bool raw_;
  std::size_t cells_;
  std::size_t copies_;
  std::size_t pitch_;
  std::vector<std::uint32_t> tables_;
};

}  // namespace

void histogram(const detail::HistogramJob& job, const Resources& resources) {
  const Elements output = detail::in_order(job.counts);
  std::vector<std::int64_t> staged(output.dense() ? 0 : output.size);
  auto* counts = output.dense() ? reinterpret_cast<std::int64_t*>(output.data) : staged.data();
  detail::with_storage(job.samples.dtype(), [&]<class Sample>(Sample) {
    Counter<Sample> counter(job, resources);
    if (!job.accumulate) {
      std::fill_n(counts, output.size, 0);
    } else if (!output.dense()) {
      detail::gather(output, 0, output.size, counts);
    }
    counter.add_to(counts);
  });
  if (!output.dense()) detail::scatter(counts, output, 0, output.size);
}

}  // namespace ogive::cpu
