// Launches exact weighted sums (sum_cells.hpp). The global limbs cover the whole range of the weights' type
// if that fits under the cap on scratch. Otherwise the host waits for a pass that finds the limbs in use, and
// then reads the samples once for each slab, a range of cells that fits.

#include <array>
#include <optional>

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/rounded_output.hpp"
#include "histogram/gpu/strategy.hpp"

namespace ogive::gpu {
namespace {

using detail::LimbSpan;

/// Reads a job's weights as contiguous, aligned arrays of Weight, converting them in scratch if necessary.
template <class Weight>
class WeightReader {
 public:
  using Bits = detail::BitsOf<Weight>;

  WeightReader(Submission& submission, const detail::WeightSource& weight_source)
      : submission_(submission),
        weight_source_(weight_source),
        operand_(submission.operand(weight_source.weights)) {
    const bool as_stored = !weight_source.power && operand_.elements.width == sizeof(Bits);
    const std::int64_t size = detail::round_up(operand_.elements.size, samples_per_load);
    const bool direct = as_stored && is_loadable(weight_source.weights);
    batch_ =
        whole_loads(submission.tuning(), std::min(size, direct ? LimbTotals::max_samples_between_carries
                                                               : submission.block_elements(sizeof(Bits))));
    if (!direct) block_ = submission.scratch<Bits>(batch_);
    if (!as_stored) reader_.emplace(submission, weight_source.weights, batch_);
  }

  std::int64_t batch() const { return batch_; }

  const Bits* read(std::int64_t first, std::int64_t count) const {
    if (block_ == nullptr) return reinterpret_cast<const Bits*>(operand_.elements.data) + first;
    if (!reader_) {
      submission_.read(operand_, first, count, block_);
      return block_;
    }
    submission_.launch(submission_.grid_over(count),
                       ConvertWeights<decltype(conversion()), Bits>{reader_->run(first, count), count,
                                                                    conversion(), block_});
    return block_;
  }

 private:
  auto conversion() const {
    const DType dtype = weight_source_.weights.dtype();
    if constexpr (std::is_same_v<Weight, double>) {
      return RaiseToPower{dtype, weight_source_.power.value_or(detail::Power{})};
    } else {
      return std::conditional_t<std::is_same_v<Weight, float>, WidenHalf, WidenInteger>{dtype};
    }
  }

  Submission& submission_;
  const detail::WeightSource& weight_source_;
  Operand operand_;
  std::int64_t batch_;
  Bits* block_ = nullptr;
  std::optional<BlockReader> reader_;
};

template <class Weight>
class WeightAccumulator {
 public:
  using Limbs = detail::Limbs<Weight>;

  WeightAccumulator(Submission& submission, const detail::HistogramJob& job,
                    const detail::WeightSource& weight_source)
      : submission_(submission),
        job_(job),
        weights_(submission, weight_source),
        is_signed_(weight_source.weights.dtype() != DType::uint64),
        output_(submission, job) {
    const std::int64_t cells = job.totals->size();
    const auto room = static_cast<std::int64_t>(submission.tuning().counter_bytes / sizeof(std::uint64_t));
    LimbSpan span{0, Limbs::starts};
    if constexpr (Limbs::floating) {
      if ((span.size() + Limbs::reach) * cells > room) span = find_span();
    }
    sums_.first_limb = span.begin;
    sums_.limb_count = span.size() + Limbs::reach;
    slab_ = detail::ceil_div(cells, detail::ceil_div(sums_.limb_count * cells, room));
    sums_.limbs = submission.scratch<std::uint64_t>((sums_.limb_count + 1) * slab_);
  }

  /// Uses a fused Source for samples of the weights' own float type, and cells stored in scratch otherwise.
  void run() {
    if constexpr (Limbs::floating) {
      if (can_fuse<Weight, 1>(job_) && !Numbering(job_, strategy_for(weights_.batch()).window.hashed).flat) {
        const CellFuser<Weight, 1> fuser(submission_, job_);
        return sum_slabs(weights_.batch(), [&](const Numbering&, std::int64_t first, std::int64_t) {
          return fuser.from(first);
        });
      }
    }
    const CellFinder finder(submission_, job_.axes, job_.masks, job_.samples());
    sum_slabs(std::min(finder.block(), weights_.batch()),
              [&](const Numbering& numbering, std::int64_t first, std::int64_t count) {
                return finder.find(numbering.origin(first), count, numbering.cells);
              });
  }

 private:
  /// The span of limbs that the weights use, which is never empty. Waits for the device.
  LimbSpan find_span() const {
    std::uint64_t used = 0;
    auto* words = submission_.scratch<std::uint32_t>(2);
    submission_.steps().zero(words, sizeof used);
    for (std::int64_t first = 0; first < job_.samples(); first += weights_.batch()) {
      const std::int64_t count = std::min(weights_.batch(), job_.samples() - first);
      submission_.launch(
          submission_.grid_to_reduce(count, sizeof used),
          FindLimbs<Weight>{{weights_.read(first, count), static_cast<std::uint32_t>(count)}, words});
    }
    submission_.steps().copy(&used, words, sizeof used, true);
    submission_.steps().wait();
    return used == 0 ? LimbSpan{0, 1}
                     : LimbSpan{detail::bit_width(used & (0 - used)) - 1, detail::bit_width(used)};
  }

  detail::SumStrategy strategy_for(std::int64_t batch) const {
    return detail::choose_summing(
        {batch, job_.batches.part_size, job_.part_cells(), sums_.limb_count, Limbs::reach},
        submission_.tuning());
  }

  template <class MakeSource>
  void sum_slabs(std::int64_t batch, MakeSource make_source) {
    const detail::SumStrategy strategy = strategy_for(batch);
    const Numbering numbering(job_, strategy.window.hashed);
    const std::int64_t most_uncarried =
        std::min(LimbTotals::max_samples_between_carries, submission_.tuning().samples_per_flush);
    for (std::int64_t first_cell = 0; first_cell < job_.totals->size(); first_cell += slab_) {
      start_slab(first_cell);
      // Only the parts that have cells in the slab are read.
      const std::int64_t begin = first_cell / job_.part_cells() * job_.batches.part_size;
      const std::int64_t end =
          detail::ceil_div(first_cell + sums_.cells, job_.part_cells()) * job_.batches.part_size;
      std::int64_t uncarried = 0;
      for (std::int64_t first = begin - begin % samples_per_load; first < end; first += batch) {
        const std::int64_t count = std::min(batch, end - first);
        if (uncarried + count > most_uncarried) {
          submission_.launch(submission_.grid_over(sums_.cells), CarryLimbs{sums_});
          uncarried = 0;
        }
        uncarried += count;
        const auto source = make_source(numbering, first, count);
        submission_.launch(strategy.grid, SumCells<std::remove_const_t<decltype(source)>, Weight>{
                                              source, weights_.read(first, count), is_signed_,
                                              numbering.shares(first, count, strategy.grid.groups),
                                              numbering.cells, strategy.window, sums_});
      }
      output_.round(sums_, Limbs::unit);
    }
    output_.commit();
  }

  void start_slab(std::int64_t first_cell) {
    sums_.first_cell = static_cast<std::uint32_t>(first_cell);
    sums_.cells = static_cast<std::uint32_t>(std::min(slab_, job_.totals->size() - first_cell));
    sums_.specials = reinterpret_cast<std::uint32_t*>(&sums_.at(sums_.limb_count, 0));
    submission_.steps().zero(sums_.limbs, (sums_.limb_count + 1) * sizeof(std::uint64_t) * sums_.cells);
  }

  Submission& submission_;
  const detail::HistogramJob& job_;
  WeightReader<Weight> weights_;
  bool is_signed_;
  RoundedOutput output_;
  LimbTotals sums_{};
  std::int64_t slab_;
};

}  // namespace

void sum(Submission& submission, const detail::HistogramJob& job, const detail::WeightSource& weight_source) {
  if (weight_source.in_integers())
    return WeightAccumulator<std::uint64_t>(submission, job, weight_source).run();
  if (!weight_source.power && weight_source.weights.dtype() != DType::float64)
    return WeightAccumulator<float>(submission, job, weight_source).run();
  submission.require_float64("weights");
  WeightAccumulator<double>(submission, job, weight_source).run();
}

}  // namespace ogive::gpu
