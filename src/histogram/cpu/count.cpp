// Counts on the CPU: finds a block of cells by SIMD, then increments privatised 32-bit counters. Each thread
// alternates between up to four copies of its counters, so that ties (nearby samples in the same cell) do not
// stall on store forwarding. 8- and 16-bit samples are counted by raw value, with separate copies for each
// channel, and folded into bins afterwards. Limited by the increments, at about a cycle each.

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <utility>
#include <vector>

#include "core/storage.hpp"
#include "histogram/cpu/cells.hpp"
#include "histogram/cpu/output.hpp"
#include "histogram/cpu/simd_histogram.hpp"
#include "system/intrinsics.hpp"

namespace ogive::cpu {
namespace {

using detail::Counters;

constexpr std::size_t max_copies = 4;
/// The prefetch distance. Measured on Zen 4.
constexpr std::size_t prefetch_bytes = 4096;
/// Extra copies are kept only if they all fit in the L2 cache. Larger tables have one copy.
constexpr std::size_t max_copied_entries = l2_cache_bytes / (max_copies * sizeof(std::uint32_t));
/// If the copies do not all fit in the L1 cache, a block without ties uses only the first.
constexpr std::size_t max_cached_entries = l1_cache_bytes / (max_copies * sizeof(std::uint32_t));
/// Counting raw values needs this many samples for each possible value, to repay the folding.
constexpr std::int64_t min_samples_per_value = 4;
/// The fused 2-D kernel is chosen anew for each segment, by looking for ties in the segment's first samples.
constexpr std::int64_t probe_samples = 64;
constexpr std::int64_t segment_samples = 16384;

/// The memory of samples that will be read soon.
struct Upcoming {
  const std::byte* address;
  std::int64_t stride;

  template <class Entry>
  static Upcoming after(const Entry* entries) {
    return {reinterpret_cast<const std::byte*>(entries) + prefetch_bytes, sizeof(Entry)};
  }
};

/// Whether a block starts with ties, which would stall on a single copy of the counters.
template <class Entry>
bool starts_with_ties(const Entry* entries, std::size_t count) {
  constexpr std::size_t pairs = 32;
  if (count < pairs + 2) return false;
  unsigned ties = 0;
  for (std::size_t i = 0; i < pairs; ++i) ties += entries[i] == entries[i + 2] ? 1 : 0;
  return ties > 1;
}

/// Increments the counter of each entry. Entry i uses copy (first + i) % Copies; copies are `pitch` apart.
/// Meanwhile it prefetches the samples from `ahead` on, since memory would otherwise be idle.
template <std::size_t Copies, class Entry>
void increment(const Entry* entries, std::size_t count, std::size_t first, std::uint32_t* table,
               std::size_t pitch, Upcoming ahead) {
  constexpr std::size_t step = std::lcm(8, Copies);
  constexpr std::size_t per_word = 8 / sizeof(Entry);
  std::array<std::uint32_t*, Copies> copies;
  for (std::size_t k = 0; k < Copies; ++k) copies[k] = table + (first + k) % Copies * pitch;
  const auto* bytes = reinterpret_cast<const std::byte*>(entries);
  std::size_t i = 0;
  for (; i + step <= count; i += step, ahead.address += step * ahead.stride) {
    detail::prefetch(ahead.address);
    // Load whole words and unpack them in registers, to leave the load ports free for the counters.
#pragma GCC unroll 12
    for (std::size_t k = 0; k < step; k += per_word) {
      const auto word = detail::load<std::uint64_t>(bytes + (i + k) * sizeof(Entry), false);
      for (std::size_t j = 0; j < per_word; ++j)
        ++copies[(k + j) % Copies][static_cast<Entry>(word >> (8 * sizeof(Entry) * j))];
    }
  }
  for (; i < count; ++i) ++copies[i % Copies][entries[i]];
}

/// `increment` for a single copy and entries with ties. A group of equal entries is one addition.
template <class Entry>
void increment_ties(const Entry* entries, std::size_t count, std::uint32_t* table, Upcoming ahead) {
  constexpr std::size_t step = 8;
  std::size_t i = 0;
  for (; i + step <= count; i += step, ahead.address += step * ahead.stride) {
    detail::prefetch(ahead.address);
    std::array<Entry, step> group;
    std::copy_n(entries + i, step, group.begin());
    unsigned differences = 0;
    for (const Entry entry : group) differences |= entry ^ group[0];
    if (differences == 0) {
      table[group[0]] += step;
    } else {
      for (const Entry entry : group) ++table[entry];
    }
  }
  for (; i < count; ++i) ++table[entries[i]];
}

/// `increment` for the entries where `kept` is 1. Masks often keep or drop long runs, so whole groups are
/// skipped, or counted with no look at the mask.
template <std::size_t Copies, class Entry>
void increment_kept(const Entry* entries, const std::uint8_t* kept, std::size_t count, std::size_t first,
                    std::uint32_t* table, std::size_t pitch) {
  constexpr std::size_t group = 48;  // a multiple of the copies, and of a word
  const auto kept_in_group = [&](std::size_t i) {
    std::uint64_t sums = 0;
    for (std::size_t k = 0; k < group; k += 8)
      sums += detail::load<std::uint64_t>(reinterpret_cast<const std::byte*>(kept + i + k), false);
    return sums * 0x0101010101010101U >> 56U;
  };
  std::array<std::uint32_t*, Copies> copies;
  for (std::size_t k = 0; k < Copies; ++k) copies[k] = table + (first + k) % Copies * pitch;
  std::size_t i = 0;
  std::size_t run_start = 0;
  const auto increment_run = [&](std::size_t end) {
    increment<Copies>(entries + run_start, end - run_start, first, table, pitch,
                      Upcoming::after(entries + run_start));
  };
  for (; i + group <= count; i += group) {
    const std::size_t wanted = kept_in_group(i);
    if (wanted == group) continue;
    detail::prefetch(Upcoming::after(entries + i).address);
    if (run_start < i) increment_run(i);
    run_start = i + group;
    for (std::size_t k = i; wanted != 0 && k < i + group; k += 12) {
#pragma GCC unroll 12
      for (std::size_t j = 0; j < 12; ++j) copies[j % Copies][entries[k + j]] += kept[k + j];
    }
  }
  increment_run(i);
  for (; i < count; ++i) copies[i % Copies][entries[i]] += kept[i];
}

/// Whether the fused 2-D kernel applies: two contiguous arrays of Value on even axes, with no masks or
/// channels.
template <class Value>
bool is_even_2d(const detail::HistogramJob& job) {
  return job.axes.size() == 2 && job.masks.empty() && job.batches.channels == 1 &&
         std::ranges::all_of(job.axes, [](const detail::Binning& axis) {
           return axis.is_plain() && axis.samples.dtype() == dtype_of<Value> &&
                  axis.samples.elements.dense() &&
                  axis.plan->tables<Value>().locator.method == detail::Method::even;
         });
}

template <class Value>
void count_2d(const detail::HistogramJob& job, std::int64_t first, std::int64_t count, std::uint32_t* table) {
  const auto from_first = [&](const detail::Binning& axis) {
    return EvenSamples<Value>{axis.plan->tables<Value>().locator, axis.rule(axis.plan->map()),
                              reinterpret_cast<const Value*>(axis.samples.elements.data) + first};
  };
  std::get<Count2dKernel<Value>>(best_count_2d_kernels())(from_first(job.axes[0]), from_first(job.axes[1]),
                                                          count, job.part_cells(), table);
}

using Count2d = void (*)(const detail::HistogramJob&, std::int64_t, std::int64_t, std::uint32_t*);

/// The fused 2-D kernel for a job, or null if none applies.
Count2d choose_count_2d(const detail::HistogramJob& job) {
  if (is_even_2d<float>(job)) return count_2d<float>;
  return is_even_2d<double>(job) ? count_2d<double> : nullptr;
}

/// Runs one job. A private table has one entry for each raw value, each slot, or each cell and `none`.
class Counter {
 public:
  Counter(const detail::HistogramJob& job, const Resources& resources)
      : job_(job),
        axis_(job.axes[0]),
        tuning_(resources.tuning),
        workers_(resources.workers_for(job.samples() * axis_.samples.elements.width * std::ssize(job.axes))),
        raw_cells_(resources.memory),
        tables_(resources.memory) {
    const std::int64_t size = job.batches.part_size;
    const std::uint32_t channels = job.batches.channels;
    const int width = axis_.samples.elements.width;
    if (width <= 2 && job.axes.size() == 1 && channels <= max_copies &&
        (size / channels >= min_samples_per_value << (8 * width) || tuning_.counters == Counters::packed)) {
      width == 1 ? locate_every_value<std::uint8_t>() : locate_every_value<std::uint16_t>();
      entries_ = raw_cells_.size();
    } else if (job.by_slot()) {
      entries_ = axis_.plan->map().slots;
      shift_ = axis_.plan->map().first_bin;
    } else {
      finder_.emplace(job, resources.memory);
      count_2d_ = choose_count_2d(job);
      entries_ = job.part_cells() + 1;
    }
    copies_ = entries_ <= max_copied_entries && std::cmp_greater(size, 8 * entries_) ? max_copies : 1;
    if (raw() && channels > 1) copies_ = channels == 3 ? 3 : max_copies;
    pitch_ = detail::round_up(entries_, 16) + 16;  // whole cache lines, and no two copies 4 KiB apart

    by_part_ = split_by_part(job, workers_);
    // Limit the private tables to as many as the samples repay clearing and merging, and to the memory cap.
    const std::size_t useful =
        by_part_ && std::cmp_greater(4 * size, entries_) ? workers_ : 4 * size / entries_;
    const std::size_t max_tables = std::min(tuning_.counter_bytes / (4 * copies_ * pitch_), useful);
    // A quarter of the threads with private tables are still faster than all of them with atomics.
    const bool enough = (by_part_ ? 1 : 4) * max_tables >= static_cast<std::size_t>(workers_);
    if (raw() || (tuning_.counters ? tuning_.counters != Counters::global : enough)) {
      workers_ = static_cast<int>(std::clamp<std::size_t>(max_tables, 1, workers_));
      tables_ = filled_scratch<std::uint32_t>(workers_ * copies_ * pitch_, resources.memory);
    }
  }

  /// Counts every part. It allocates nothing large, so a failure cannot leave `counts` half cleared.
  void write(std::int64_t* counts, bool clear) {
    const auto run = [&](std::int64_t part, int first_worker, int workers) {
      std::int64_t* own = counts + part * job_.part_cells();
      if (clear) std::fill_n(own, job_.part_cells(), 0);
      count_part(part, first_worker, workers, own);
    };
    if (by_part_)
      return for_each_part(job_, workers_, [&](std::int64_t part, int worker) { run(part, worker, 1); });
    for (std::int64_t part = 0; part < job_.batches.parts; ++part) run(part, 0, workers_);
  }

 private:
  bool raw() const { return !raw_cells_.empty(); }

  template <class Bits>
  void locate_every_value() {
    constexpr std::int64_t size = std::int64_t{std::numeric_limits<Bits>::max()} + 1;
    raw_cells_.resize(size);
    for_each_block(0, size, block_samples, [&](std::int64_t first, std::int64_t count) {
      Block<Bits> values;
      std::iota(values.begin(), values.begin() + count, static_cast<Bits>(first));
      const detail::Elements elements{.data = reinterpret_cast<std::byte*>(values.data()),
                                      .size = count,
                                      .width = sizeof(Bits),
                                      .extents = {count},
                                      .strides = {sizeof(Bits)}};
      find_slots(axis_, elements, 0, count, &raw_cells_[first]);
    });
    const detail::IndexRule rule = axis_.rule(axis_.plan->map());
    for (std::uint32_t& cell : raw_cells_) cell = rule.add(0, cell, job_.channel_cells);
  }

  void count_part(std::int64_t part, int first_worker, int workers, std::int64_t* counts) {
    const std::int64_t size = job_.batches.part_size;
    if (tables_.empty()) {
      return for_each_piece(part * size, size, workers, [&](std::int64_t begin, std::int64_t end, int) {
        until_interrupted(begin, end, [&](std::int64_t first, std::int64_t last) {
          count_into_output(first, last, workers > 1, counts);
        });
      });
    }
    const std::span tables(&tables_[first_worker * copies_ * pitch_], workers * copies_ * pitch_);
    for_each_block(part * size, (part + 1) * size, tuning_.samples_per_flush,
                   [&](std::int64_t first, std::int64_t count) {
                     for_each_piece(first, count, workers,
                                    [&](std::int64_t begin, std::int64_t end, int worker) {
                                      until_interrupted(begin, end, [&](std::int64_t from, std::int64_t to) {
                                        count_privately(from, to, &tables[worker * copies_ * pitch_]);
                                      });
                                    });
                     raw() ? fold_values(tables, counts) : fold(tables, workers, counts);
                   });
  }

  /// Calls `visit(entries, first, count)` for each block of the samples in [begin, end).
  template <class Visit>
  void for_each_located(std::int64_t begin, std::int64_t end, Visit visit) const {
    for_each_block(begin, end, block_samples, [&](std::int64_t first, std::int64_t count) {
      Block<std::uint32_t> entries;
      if (!finder_) {
        find_slots(axis_, axis_.samples.elements, first, count, entries.data());
      } else if (!finder_->find(first, count, entries.data())) {
        return;
      }
      visit(entries.data(), first, count);
    });
  }

  /// Calls `visit` with a number of copies as a compile-time constant.
  template <class Visit>
  static void with_copies(std::size_t copies, Visit visit) {
    switch (copies) {
      case 1: return visit(std::integral_constant<std::size_t, 1>{});
      case 3: return visit(std::integral_constant<std::size_t, 3>{});
      default: return visit(std::integral_constant<std::size_t, max_copies>{});
    }
  }

  template <class Bits>
  void count_values(std::int64_t begin, std::int64_t end, std::uint32_t* table) const {
    std::array<Bits, 12 * block_samples> gathered;
    std::array<std::uint8_t, gathered.size()> kept;
    for_each_block(begin, end, gathered.size(), [&](std::int64_t first, std::int64_t count) {
      const std::int64_t kept_count = select(job_.masks, first, count, kept.data());
      if (kept_count == 0) return;
      const Bits* values = read_samples(axis_.samples.elements, first, count, gathered.data());
      if (kept_count == count && copies_ == 1 && starts_with_ties(values, count))
        return increment_ties(values, count, table, Upcoming::after(values));
      with_copies(copies_, [&](auto copies) {
        kept_count == count
            ? increment<copies()>(values, count, first, table, pitch_, Upcoming::after(values))
            : increment_kept<copies()>(values, kept.data(), count, first, table, pitch_);
      });
    });
  }

  void count_privately(std::int64_t begin, std::int64_t end, std::uint32_t* table) const {
    if (raw()) {
      return axis_.samples.elements.width == 1 ? count_values<std::uint8_t>(begin, end, table)
                                               : count_values<std::uint16_t>(begin, end, table);
    }
    const auto count_entries = [&](const std::uint32_t* entries, std::int64_t first, std::int64_t count) {
      const detail::Elements& samples = axis_.samples.elements;
      const Upcoming ahead{samples.at(first + count - 1) + prefetch_bytes, samples.strides[0]};
      if ((copies_ == 1 || entries_ > max_cached_entries) && !starts_with_ties(entries, count))
        return increment<1>(entries, count, first, table, pitch_, ahead);
      copies_ == 1 ? increment_ties(entries, count, table, ahead)
                   : increment<max_copies>(entries, count, first, table, pitch_, ahead);
    };
    // The fused 2-D kernel has one copy of the counters, so it gets only segments that start without ties.
    const auto count_segment = [&](std::int64_t first, std::int64_t count) {
      std::array<std::uint32_t, probe_samples> cells;
      const std::int64_t probed = std::min(count, probe_samples);
      finder_->find(first, probed, cells.data());
      count_entries(cells.data(), first, probed);
      if (starts_with_ties(cells.data(), probed))
        return for_each_located(first + probed, first + count, count_entries);
      count_2d_(job_, first + probed, count - probed, table);
    };
    if (count_2d_ != nullptr) return for_each_block(begin, end, segment_samples, count_segment);
    for_each_located(begin, end, count_entries);
  }

  /// Moves the private counts into `counts`. Entries that are not cells are never read, and may overflow.
  void fold(std::span<std::uint32_t> tables, int workers, std::int64_t* counts) const {
    const std::int64_t lowest = std::max<std::int64_t>(shift_, 0);
    const std::int64_t cells = std::min<std::int64_t>(job_.part_cells(), entries_ + shift_) - lowest;
    if (std::cmp_less(tables.size(), tuning_.thread_grain)) workers = 1;
    for_each_piece(
        lowest, std::max<std::int64_t>(cells, 0), workers, [&](std::int64_t begin, std::int64_t end, int) {
          for_each_block(begin, end, 4 * block_samples, [&](std::int64_t first, std::int64_t count) {
            for (std::size_t at = first - shift_; at < tables.size(); at += pitch_) {
              std::uint32_t* entries = &tables[at];
              for (std::int64_t i = 0; i < count; ++i) counts[first + i] += std::exchange(entries[i], 0);
            }
          });
        });
  }

  void fold_values(std::span<std::uint32_t> tables, std::int64_t* counts) const {
    const std::uint32_t none = job_.channel_cells;
    for (std::size_t copy = 0; copy * pitch_ < tables.size(); ++copy) {
      std::int64_t* channel = counts + copy % job_.batches.channels * none;
      for (std::size_t value = 0; value < entries_; ++value) {
        const std::uint32_t count = std::exchange(tables[copy * pitch_ + value], 0);
        if (count != 0 && raw_cells_[value] < none) channel[raw_cells_[value]] += count;
      }
    }
  }

  /// Counts without private tables. A run of equal cells is one addition, to reduce contention on a hot cell.
  void count_into_output(std::int64_t begin, std::int64_t end, bool shared, std::int64_t* counts) const {
    const std::uint32_t none = job_.part_cells();
    for_each_located(begin, end, [&](const std::uint32_t* entries, std::int64_t, std::int64_t count) {
      for (std::int64_t i = 0, run = 1; i < count; ++i, ++run) {
        if (i + 1 < count && entries[i + 1] == entries[i]) continue;
        const std::uint32_t cell = entries[i] + shift_;
        if (cell < none && shared) {
          std::atomic_ref(counts[cell]).fetch_add(run, std::memory_order_relaxed);
        } else if (cell < none) {
          counts[cell] += run;
        }
        run = 0;
      }
    });
  }

  const detail::HistogramJob& job_;
  const detail::Binning& axis_;  ///< the first
  const detail::Tuning& tuning_;
  int workers_;
  bool by_part_;
  std::pmr::vector<std::uint32_t> raw_cells_;
  std::optional<CellFinder> finder_;
  Count2d count_2d_ = nullptr;
  std::int32_t shift_ = 0;  ///< cell = entry + shift_, unless entries are raw values
  std::size_t entries_;
  std::size_t copies_;
  std::size_t pitch_;
  std::pmr::vector<std::uint32_t> tables_;
};

}  // namespace

void count(const detail::HistogramJob& job, const Resources& resources) {
  Counter counter(job, resources);
  const bool copied = copies_for_interrupt(job);
  const std::int64_t size = job.counts.elements.size;
  const bool as_floats = job.counts.dtype() != DType::int64;
  Output<std::int64_t> output(job.counts.elements, copied, resources.memory);
  auto separate = filled_scratch<std::int64_t>(as_floats && job.accumulate ? size : 0, resources.memory);
  if (resources.purpose == Purpose::measure) return;

  if (job.accumulate) output.load();
  std::optional<detail::Interruptible> ignoring;
  if (job.accumulate && !copied) ignoring.emplace(nullptr);
  std::int64_t* totals = output.data();
  std::int64_t* counts = separate.empty() ? totals : separate.data();
  counter.write(counts, !job.accumulate);
  if (as_floats) {
    for (std::int64_t i = 0; i < size; ++i) {
      const double before = job.accumulate ? detail::bit_cast<double>(totals[i]) : 0;
      totals[i] = detail::bit_cast<std::int64_t>(before + static_cast<double>(counts[i]));
    }
  }
  output.commit();
}

}  // namespace ogive::cpu
