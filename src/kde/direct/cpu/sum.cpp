// The direct sum on the CPU. A task sums one tile of queries over one part of the samples. Tiles and parts
// depend only on the problem, and parts are merged in order, so the bits do not depend on the thread count.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "core/layout.hpp"
#include "kde/cpu/operations.hpp"
#include "kde/direct/cpu/product_form.hpp"
#include "kde/direct/cpu/simd_sum.hpp"

namespace ogive::cpu {
namespace {

using detail::ceil_div;
using detail::Points;

/// The queries in a tile: enough to amortise converting and transposing a block of samples.
constexpr std::int64_t tile_queries = 128;
constexpr std::int64_t product_tile_queries = 256;
/// With fewer queries, most lanes of the product form would be idle.
constexpr std::int64_t least_product_queries = 12;
/// To balance the threads, samples are cut into parts until there are about this many tasks.
constexpr std::int64_t wanted_tasks = 512;
constexpr std::int64_t min_part_blocks = 16;  ///< amortises a task's setup
/// Blocks are summed in runs of this many, which bounds the rounding error of a long part.
constexpr std::int64_t run_blocks = 2048;
/// The size of a block of samples, which should stay in a 32 KiB L1 cache.
constexpr std::int64_t block_bytes = 20480;

/// The weights as penalties, and the divisor of the sums in units of the largest weight.
template <class Real>
struct Weights {
  std::vector<Real> penalties;  ///< padded to a multiple of SampleBlock::count_step
  double total;
};

template <class Real>
Weights<Real> prepare_weights(const detail::KdeJob& job, double rate, PenaltyKernel to_penalties,
                              const Resources& resources) {
  const std::int64_t n = job.samples.shape()[0];
  if (!job.weights) return {{}, job.weight_unit.value_or(static_cast<double>(n))};
  const detail::Points weights = detail::points_of(*job.weights);
  constexpr std::int64_t block = 1024;
  const int workers = resources.workers_for(8 * n);
  std::vector<double> partials(detail::ceil_div(n, block));
  // Sets each of `partials` to `reduce(values, first, count)` of one zero-padded block of weights.
  const auto for_each_weight_block = [&](auto reduce) {
    parallel_for(std::ssize(partials), workers, [&](std::int64_t index, int) {
      std::array<double, block> values{};
      const std::int64_t count = std::min(block, n - index * block);
      for (std::int64_t i = 0; i < count; ++i) values[i] = weights.read<double>(index * block + i, 0);
      partials[index] = reduce(values, index * block, count);
    });
  };

  const auto checked_largest = [&] {
    for_each_weight_block([](const auto& values, std::int64_t, std::int64_t) {
      double largest = 0;
      for (const double weight : values)
        largest = weight >= 0 ? std::max(largest, weight) : detail::infinity<double>;
      return largest;
    });
    const double largest = std::ranges::max(partials);
    detail::throw_data_errors((std::isinf(largest) ? detail::bad_weight : 0) |
                              (largest == 0 ? detail::no_weight : 0));
    return largest;
  };
  const double unit = job.weight_unit ? *job.weight_unit : checked_largest();

  Weights<Real> result{std::vector<Real>(detail::round_up(n, SampleBlock<Real>::count_step)), 1};
  for_each_weight_block([&](auto& values, std::int64_t first, std::int64_t count) {
    double sum = 0;
    for (const double weight : values) sum += weight / unit;
    if (job.log_weights) {
      for (double& value : values) value *= -std::numbers::log2e / rate;
    } else {
      to_penalties(values.data(), block, unit, rate);
    }
    std::copy_n(values.begin(), count, &result.penalties[first]);
    return sum;
  });
  if (!job.weight_unit)
    result.total = static_cast<double>(std::accumulate(partials.begin(), partials.end(), detail::Exact{}));
  return result;
}

template <class Real>
class DirectSum {
 public:
  DirectSum(const detail::KdeJob& job, const Resources& resources)
      : job_(job),
        constants_(job),
        kernels_(std::get<KdeKernels<Real>>(best_kde_kernels())),
        samples_(detail::points_of(job.samples)),
        queries_(detail::points_of(job.queries)),
        d_(samples_.dimensions),
        weights_(prepare_weights<Real>(job, constants_.rate, kernels_.penalties, resources)),
        centre_(d_) {
    constexpr std::int64_t step = SampleBlock<Real>::count_step;
    const std::int64_t fitting = block_bytes / ((d_ + 1) * std::int64_t{sizeof(Real)}) / step * step;
    block_ = std::clamp<std::int64_t>(fitting, step, SampleBlock<Real>::max_count);
    pitch_ = block_ + line_values;  // the extra cache line puts the rows in different cache sets
    if (detail::suits_product_form(job) && queries_.count >= least_product_queries)
      product_.emplace(job, constants_, weights_.penalties.empty() ? nullptr : weights_.penalties.data());
    tile_ = product_ ? product_tile_queries : tile_queries;
    tiles_ = std::max<std::int64_t>(1, ceil_div(queries_.count, tile_));
    const std::int64_t blocks = ceil_div(samples_.count, block_);
    part_ = block_ * std::max(min_part_blocks, ceil_div(blocks, ceil_div(wanted_tasks, tiles_)));
    parts_ = ceil_div(samples_.count, part_);
    const double terms = static_cast<double>(samples_.count) * static_cast<double>((queries_.count + 1) * d_);
    workers_ = resources.workers_for(static_cast<std::int64_t>(std::min(terms, 0x1p62)));
    for (std::int64_t j = 0; job.centre && j < d_; ++j) centre_[j] = samples_.read<Real>(0, j);
    if (!job.stretches) return;
    const Points stretches = detail::points_of(*job.stretches);
    stretches_.assign(detail::round_up(samples_.count, step), 1);
    for (std::int64_t i = 0; i < samples_.count; ++i) stretches_[i] = stretches.read<Real>(i, 0);
  }

  void run() {
    const std::int64_t m = queries_.count;
    std::vector<KernelSum> sums(parts_ * m);
    const std::int64_t per_worker = detail::round_up(
        product_ ? product_->scratch_size(std::min(m, tile_)) : (d_ + 1) * pitch_ + std::min(m, tile_) * d_,
        16);
    const std::int64_t workers = std::min<std::int64_t>(workers_, tiles_ * parts_);
    const std::shared_ptr<void> block = allocate_cache_aligned(workers * per_worker * sizeof(Real));
    // The first tile goes through all the parts, so a sample that is not finite is soon found.
    parallel_for(tiles_ * parts_, workers_, [&](std::int64_t task, int worker) {
      const std::int64_t part = task % parts_;
      const std::int64_t first = task / parts_ * tile_;
      sum_part(part, first, std::min(tile_, m - first), static_cast<Real*>(block.get()) + worker * per_worker,
               sums.data() + part * m + first);
    });

    const detail::Elements out = detail::in_c_order(job_.density);
    const Pieces pieces(m, workers_);
    parallel_for(pieces.count, workers_, [&](std::int64_t piece, int) {
      for (std::int64_t q = pieces.begin(piece); q < pieces.end(piece); ++q) {
        const double log_density = log_density_at(q, sums);
        const double value = job_.log ? log_density : std::exp(log_density);
        if (out.width == sizeof(float)) {
          detail::store(out.at(q), detail::bit_cast<std::uint32_t>(static_cast<float>(value)), out.swapped);
        } else {
          detail::store(out.at(q), detail::bit_cast<std::uint64_t>(value), out.swapped);
        }
      }
    });
  }

 private:
  static constexpr std::int64_t line_values = cache_line_bytes / sizeof(Real);

  /// If each sample is contiguous, transposes one cache line of its coordinates at a time, because long
  /// samples may all map to the same cache set. Returns the number of dimensions done.
  std::int64_t transpose_lines(std::int64_t first, std::int64_t count, Real* rows) const {
    const std::int64_t covered = samples_.column_stride == sizeof(Real) ? d_ / line_values * line_values : 0;
    for (std::int64_t j = 0; j < covered; j += line_values) {
      for (std::int64_t i = 0; i < count; ++i) {
        const auto* line = reinterpret_cast<const Real*>(samples_.at(first + i, j));
        for (std::int64_t k = 0; k < line_values; ++k) rows[(j + k) * pitch_ + i] = line[k];
      }
    }
    return covered;
  }

  /// Fills a row for each dimension, and returns whether all the values are finite.
  bool load_rows(std::int64_t first, std::int64_t count, Real* rows) const {
    const bool native = samples_.holds<Real>() && !job_.centre;
    const auto prescale = static_cast<Real>(constants_.prescale);
    const std::int64_t stride = samples_.row_stride / std::int64_t{sizeof(Real)};
    if (native && d_ > 1 && d_ < line_values && samples_.column_stride == sizeof(Real) && stride == d_) {
      const auto transpose = std::get<TransposeKernel<Real>>(best_transpose_kernels());
      return transpose(reinterpret_cast<const Real*>(samples_.at(first, 0)), count, d_, prescale, rows,
                       pitch_);
    }
    const std::int64_t transposed = native ? transpose_lines(first, count, rows) : 0;
    bool finite = true;
    for (std::int64_t j = 0; j < d_; ++j) {
      Real* row = rows + j * pitch_;
      const auto* column = reinterpret_cast<const Real*>(samples_.at(first, j));
      if (!native) {
        for (std::int64_t i = 0; i < count; ++i) row[i] = samples_.read<Real>(first + i, j, centre_[j]);
      } else if (stride != 1 && j >= transposed) {
        for (std::int64_t i = 0; i < count; ++i) row[i] = column[i * stride];
      }
      finite = kernels_.scale(native && stride == 1 ? column : row, count, prescale, row) && finite;
    }
    return finite;
  }

  SampleBlock<Real> load_block(std::int64_t first, std::int64_t count, Real* rows) const {
    if (!load_rows(first, count, rows)) detail::throw_data_errors(detail::sample_not_finite);
    const std::int64_t padded = detail::round_up(count, SampleBlock<Real>::count_step);
    for (std::int64_t j = 0; j < d_; ++j) std::fill_n(rows + j * pitch_ + count, padded - count, Real{0});
    Real* penalties = rows + d_ * pitch_;
    const bool late = job_.weights && (job_.kernel != Kernel::gaussian || job_.stretches);
    if (job_.weights && !late) std::copy_n(&weights_.penalties[first], count, penalties);
    std::fill(penalties + count, penalties + padded, detail::infinity<Real>);
    return {.rows = rows,
            .pitch = static_cast<std::size_t>(pitch_),
            .count = static_cast<std::size_t>(padded),
            .dimensions = static_cast<std::size_t>(d_),
            .first = first,
            .kernel = job_.kernel,
            .rate = static_cast<Real>(constants_.rate),
            .stretch = static_cast<Real>(constants_.stretch),
            .late_penalties = late ? &weights_.penalties[first] : nullptr,
            .stretches = job_.stretches ? &stretches_[first] : nullptr};
  }

  void sum_part(std::int64_t part, std::int64_t first_query, std::int64_t query_count, Real* memory,
                KernelSum* sums) const {
    Real* queries = memory + (d_ + 1) * pitch_;
    if (product_) {
      product_->load_queries(first_query, query_count, memory);
    } else {
      const auto prescale = static_cast<Real>(constants_.prescale);
      for (std::int64_t q = 0; q < query_count; ++q) {
        for (std::int64_t j = 0; j < d_; ++j)
          queries[q * d_ + j] = queries_.read<Real>(first_query + q, j, centre_[j]) * prescale;
      }
      std::fill_n(memory + d_ * pitch_, std::min(block_, samples_.count), Real{0});
    }
    const std::int64_t* excluded = job_.excluded != nullptr ? job_.excluded + first_query : nullptr;
    const std::int64_t end = std::min(samples_.count, (part + 1) * part_);
    for_each_block(part * part_, end, run_blocks * block_, [&](std::int64_t begin, std::int64_t length) {
      std::array<KernelSum, product_tile_queries> recent;
      for_each_block(begin, begin + length, product_ ? product_->block() : block_,
                     [&](std::int64_t first, std::int64_t count) {
                       stop_if_asked();
                       if (product_)
                         return product_->add_block(first, count, excluded, query_count, memory,
                                                    recent.data());
                       kernels_.add_block(load_block(first, count, memory), queries, excluded, query_count,
                                          recent.data());
                     });
      for (std::int64_t q = 0; q < query_count; ++q) sums[q] = merged(sums[q], recent[q]);
    });
  }

  KernelSum merged(KernelSum a, KernelSum b) const {
    if (b.min_exponent < a.min_exponent) std::swap(a, b);
    if (b.sum == 0) return a;
    return {a.min_exponent, a.sum + b.sum * std::exp2(constants_.rate * (a.min_exponent - b.min_exponent))};
  }

  double log_density_at(std::int64_t q, const std::vector<KernelSum>& sums) const {
    KernelSum total;
    for (std::int64_t part = 0; part < parts_; ++part) total = merged(total, sums[part * queries_.count + q]);
    for (std::int64_t j = 0; total.sum == 0 && j < d_; ++j) {
      if (std::isnan(queries_.read<double>(q, j))) return std::numeric_limits<double>::quiet_NaN();
    }
    return job_.log_norm - constants_.rate * std::numbers::ln2 * total.min_exponent +
           std::log(total.sum / weights_.total);
  }

  const detail::KdeJob& job_;
  detail::TermConstants<Real> constants_;
  KdeKernels<Real> kernels_;
  Points samples_;
  Points queries_;
  std::int64_t d_;
  Weights<Real> weights_;
  std::vector<Real> centre_;
  std::vector<Real> stretches_;
  std::optional<ProductForm<Real>> product_;
  std::int64_t block_;
  std::int64_t pitch_;
  std::int64_t tile_;
  std::int64_t tiles_;
  std::int64_t part_;
  std::int64_t parts_;
  int workers_;
};

}  // namespace

void kde(const detail::KdeJob& job, const Resources& resources) {
  if (job.in_float64) {
    DirectSum<double>(job, resources).run();
  } else {
    DirectSum<float>(job, resources).run();
  }
}

}  // namespace ogive::cpu
