#include "statistics/value_accumulator.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "statistics/job.hpp"
#include "statistics/terms.hpp"

namespace ogive::detail {
namespace {

using SumOf = ValueAccumulator::SumOf;
constexpr std::array every_sum{SumOf::weights, SumOf::squared_weights, SumOf::values, SumOf::squares};

/// Limbs for every value of a narrow dtype cost less than measuring the values, with this many samples for
/// each cell.
constexpr std::int64_t min_unmeasured_samples_per_cell = 1024;

/// Shows sums to a job on the scale of one term, which is `shift` limbs below their own.
class ShiftedSums final : public KeptSums {
 public:
  ShiftedSums(OrderedQueue& steps, ExactSums& sums, int shift) : steps_(steps), sums_(sums), shift_(shift) {}

  void make_room(const TermBounds& terms, std::int64_t additions) override {
    if (sums_.make_room(steps_, {shifted(terms.starts, shift_), terms.count}, additions)) steps_.last.wait();
  }

  LimbArray limbs() const override {
    LimbArray limbs = sums_.limbs();
    limbs.first_limb -= shift_;
    return limbs;
  }

  const ArrayView& memory() const override { return sums_.memory(); }

  static LimbSpan shifted(LimbSpan span, int shift) {
    return span.empty() ? span : LimbSpan{span.begin + shift, span.end + shift};
  }

 private:
  OrderedQueue& steps_;
  ExactSums& sums_;
  int shift_;
};

/// An axis with one bin, for everything but NaN.
const Axis& every_number() {
  static const Axis axis = Axis::from_edges(std::array{-infinity<double>, infinity<double>});
  return axis;
}

}  // namespace

void Reductions::include(Statistic statistic, DType dtype, double ddof) {
  if (!is_finite(ddof)) refuse("ddof", "a finite number", ddof);
  extremes = extremes || statistic == Statistic::minimum || statistic == Statistic::maximum;
  if (statistic < Statistic::sum || statistic > Statistic::deviation) return;
  if (dtype == DType::time64)
    refuse<UnsupportedType>("values", "numbers for a sum, mean or spread", "times",
                            "subtract a time and divide by a duration");
  power = std::max(power, statistic > Statistic::mean ? 2 : 1);
  squared_weights = squared_weights || (statistic > Statistic::mean && ddof != 0);
}

ValueAccumulator::ValueAccumulator(const Queue& queue, const Shape& shape, Reductions reductions, DType dtype)
    : steps_{queue}, reductions_(reductions), dtype_(dtype), counts_(zero_counts(steps_, shape)) {
  if (reductions.extremes) extremes_ = zero_counts(steps_, {2 * counts_.size()});
}

ValueAccumulator ValueAccumulator::of_saved(const Queue& queue, Reductions reductions, DType dtype,
                                            const Saved& saved) {
  ValueAccumulator made(queue, saved.counts.shape(), reductions, dtype);
  check::dtype({{"counts", saved.counts}, {"extremes", saved.extremes}}, DType::int64);
  made.weighted_ = saved.weighted;
  made.steps_.copy(saved.counts, made.counts_);
  if (saved.extremes && made.extremes_) made.steps_.copy(*saved.extremes, *made.extremes_);
  for (const SumOf which : every_sum) {
    const std::optional<Digits>& digits = saved.sums.at(which);
    if (digits.has_value() != made.keeps(which)) refuse("digits", "a set for each sum", "more or fewer");
    if (!digits) continue;
    if (digits->rows.ndim() == 2 && digits->rows.shape()[1] != made.counts_.size())
      refuse("digits", {"rows of ", made.counts_.size(), " cells"}, digits->rows.shape()[1]);
    const ExactSums sums = ExactSums::of_digits(made.steps_, *digits);
    // With no digits, they would have the limbs of an unbiased 1.
    made.sums_.at(which) = digits->rows.shape()[0] == 1 ? sums.shifted(product_limb_bias) : sums;
  }
  made.steps_.last.wait();
  return made;
}

ValueAccumulator ValueAccumulator::of_means(const Queue& queue, const ArrayView& counts,
                                            const ArrayView& weights,
                                            const std::optional<ArrayView>& squared_weights,
                                            const ArrayView& means, const ArrayView& deviations) {
  const check::Arguments floats{{"weights", weights},
                                {"squared_weights", squared_weights},
                                {"means", means},
                                {"deviations", deviations}};
  check::dtype(floats, DType::float64);
  check::dtype({"counts", counts}, DType::int64);
  for (const check::Argument& array : floats) check_shape(array, counts.shape(), "the counts");
  // Each cell gets one sample, of its mean and with all its weight. Then the spread is added.
  ValueAccumulator made(queue, counts.shape(), {.power = 2, .squared_weights = true}, DType::float64);
  const Axis every_byte = Axis::even(1, 0, 256);
  const ArrayView bytes = means.retyped(DType::uint8);
  made.add(std::array{planned(bytes, every_byte)}, means,
           {.weights = weights, .batch_dimensions = means.ndim()}, false, true);
  OrderedQueue& steps = made.steps_;
  const auto exactly = [&](const ArrayView& numbers) {
    return ExactSums::of_numbers(steps, steps.duplicate(numbers)).shifted(product_limb_bias);
  };
  made.sums(squares) = made.sums(squares).plus(steps, exactly(deviations));
  made.weighted_ = squared_weights.has_value();
  if (squared_weights) {
    made.sums(SumOf::squared_weights) = exactly(*squared_weights);
  } else {
    made.sums_[SumOf::weights] = made.sums_[SumOf::squared_weights] = std::nullopt;
  }
  steps.copy(counts, made.counts_).wait();
  return made;
}

bool ValueAccumulator::keeps(SumOf which) const {
  if (which >= values) return reductions_.power >= (which == values ? 1 : 2);
  return weighted_ && reductions_.power > 0 && (which == weights || reductions_.squared_weights);
}

ExactSums& ValueAccumulator::sums(SumOf which) {
  std::optional<ExactSums>& kept = sums_.at(which);
  return kept ? *kept : kept.emplace(ExactSums(steps_, counts_.size(), {}).shifted(product_limb_bias));
}

void ValueAccumulator::start_weights() {
  if (std::exchange(weighted_, true) || !sums_[values]) return;
  for (const SumOf which : {weights, squared_weights}) {
    if (keeps(which)) sums_.at(which) = ExactSums::of_numbers(steps_, counts_).shifted(product_limb_bias);
  }
}

Event ValueAccumulator::add(std::span<const PlannedCoordinate> coordinates, const ArrayView& numbers,
                            const HistogramOptions& options, bool skip_nan, bool is_disposable) {
  const IeeeMode ieee;
  const FlatOrder order = order_of(coordinates, options, &numbers);
  HistogramJob job = job_of(coordinates, options, order);
  if (job.cells() != counts_.size() || (extremes_ && numbers.dtype() != dtype_))
    refuse("values", {name(dtype_), " in ", counts_.size(), " cells, as before"},
           {name(numbers.dtype()), " in ", job.cells()});
  if (options.weights) start_weights();
  if (job.samples() == 0 || job.cells() == 0)
    return steps_.last = join_events(steps_.queue, steps_.and_last(options.after), {});
  const FlatArray flat_numbers = order.over(numbers);
  if (skip_nan && missing_bits(numbers.dtype()) != 0)
    job.axes.push_back({flat_numbers, planned(numbers, every_number()).plan, {}, 1, 1, false});
  job.counts = flat(counts_);
  job.accumulate = true;
  job.is_disposable = is_disposable;

  Backend& backend = backend_of(steps_.queue);
  if (extremes_) {
    steps_.last = backend.find_extremes(
        {{job, flat_numbers}, reinterpret_cast<std::uint64_t*>(extremes_->data()), {extremes_->owner()}},
        steps_.and_last(options.after));
    job.counts = {};
  }
  if (reductions_.power == 0)
    return extremes_ ? steps_.last : steps_.last = backend.histogram(job, steps_.and_last(options.after));

  std::optional<ArrayView> factors = options.weights;
  if (weighted_ && !factors) {
    static constexpr std::array<std::uint8_t, 1> one{1};
    factors = steps_.duplicate(one).restrided(numbers.shape(), Shape(numbers.ndim(), 0));
  }
  add_sums(job, flat_numbers, factors ? std::optional(order.over(*factors)) : std::nullopt, options.after);
  return steps_.last;
}

void ValueAccumulator::add_sums(HistogramJob& job, const FlatArray& numbers,
                                const std::optional<FlatArray>& factors, const Events& after) {
  Backend& backend = backend_of(steps_.queue);
  const bool takes_any = job.is_disposable && job.samples() >= min_unmeasured_samples_per_cell * job.cells();
  const auto measured = [&](const FlatArray& array, bool is_value) {
    const DType dtype = array.dtype();
    if (size_of(dtype) < 8 && (takes_any || !is_floating(dtype))) return pieces_of(dtype, {}, is_value);
    return pieces_of(
        dtype, Magnitudes::of(dtype, backend.key_range({array, job.masks, true}, steps_.and_last(after))),
        is_value);
  };
  const std::vector<FactorPiece> v = measured(numbers, true);
  const std::vector<FactorPiece> w = factors ? measured(*factors, false) : std::vector<FactorPiece>{};

  std::deque<ShiftedSums> shifted;
  for (const SumOf which : every_sum) {
    if (!keeps(which)) continue;
    std::vector<const std::vector<FactorPiece>*> arrays(which >= values ? which - values + 1 : 0, &v);
    arrays.insert(arrays.end(), which == squared_weights ? 2 : factors ? 1 : 0, &w);
    const std::vector<ProductTerm> terms = terms_of(arrays);
    LimbSpan starts;
    for (const ProductTerm& term : terms)
      starts = starts + ShiftedSums::shifted(term.starts, product_limb_bias + term.shift);
    std::optional<ExactSums>& kept = sums_.at(which);
    if (!kept) kept.emplace(steps_, counts_.size(), TermBounds{starts, 0});
    kept->make_room(steps_, {starts, 0}, 0);
    for (const ProductTerm& term : terms) {
      job.sums.push_back({{factors.value_or(numbers), {}, term.product, &numbers},
                          {},
                          &shifted.emplace_back(steps_, *kept, product_limb_bias + term.shift),
                          term.starts});
    }
  }
  steps_.last = backend.histogram(job, steps_.and_last(after));
}

ValueAccumulator ValueAccumulator::plus(ValueAccumulator other) const {
  if (other.shape() != shape() || other.reductions_ != reductions_ || (extremes_ && other.dtype_ != dtype_))
    refuse("other", {"the same statistics, for cells of shape ", describe(shape())}, describe(other.shape()));
  ValueAccumulator total = *this;
  total.steps_.last = join_events(steps_.queue, steps_.and_last({other.steps_.last}), {});
  other.steps_ = total.steps_;
  if (weighted_) other.start_weights();
  total.steps_ = other.steps_;
  if (other.weighted_) total.start_weights();
  OrderedQueue& steps = total.steps_;
  total.counts_ = steps.duplicate(counts_);
  add_counts(steps, other.counts_, total.counts_);
  for (const SumOf which : every_sum) {
    std::optional<ExactSums>& ours = total.sums_.at(which);
    const std::optional<ExactSums>& theirs = other.sums_.at(which);
    if (ours && theirs) {
      ours = ours->plus(steps, *theirs);
    } else if (const std::optional<ExactSums> only = ours ? ours : theirs) {
      ours = only->regrouped(steps, counts_.size());
    }
  }
  if (extremes_ && other.extremes_) {
    const ArrayView ours = steps.download(*extremes_);
    const ArrayView theirs = steps.download(*other.extremes_);
    const std::span keys(reinterpret_cast<std::uint64_t*>(ours.data()), ours.size());
    const std::span others(reinterpret_cast<const std::uint64_t*>(theirs.data()), theirs.size());
    std::ranges::transform(keys, others, keys.begin(), greater<std::uint64_t>);
    total.extremes_ = steps.duplicate(ours);
  }
  return total;
}

ValueAccumulator ValueAccumulator::regrouped(const Shape& shape, const CellMap& map) {
  ValueAccumulator made = *this;
  made.counts_ = zero_counts(steps_, shape);
  add_counts(steps_, counts_, made.counts_, map);
  for (std::optional<ExactSums>& each : made.sums_) {
    if (each) each = each->regrouped(steps_, made.counts_.size(), map);
  }
  made.steps_ = steps_;
  return made;
}

ValueAccumulator ValueAccumulator::copy_for(const Queue& queue) {
  if (extremes_ || !is_accessible(queue)) return of_saved(queue, reductions_, dtype_, saved());
  ValueAccumulator copy = *this;
  copy.steps_.queue = queue;
  copy = copy.regrouped(shape(), {});
  steps_.last = copy.steps_.last;
  return copy;
}

Event ValueAccumulator::write(Statistic statistic, double ddof, const ArrayView& results) {
  Reductions needed = reductions_;
  needed.include(statistic, dtype_, ddof);
  if (needed != reductions_ || statistic == Statistic::median)
    refuse("statistic", "one whose sums are kept", "another");
  check::size({"results", results}, counts_.size());
  if (results.size() == 0) return steps_.last;
  if (statistic == Statistic::count) return steps_.copy(counts_.restrided(results.shape(), {}), results);
  if (statistic != Statistic::sum || is_floating(results.dtype()))
    return evaluate(statistic, ddof, values, results);
  try {
    return sums(values).shifted(-product_limb_bias).round(steps_, results);
  } catch (const InvalidArgument&) {  // it would blame the weights
    refuse("values", "sums that fit a 64-bit integer", "one that overflows", "use float values");
  }
}

Event ValueAccumulator::write_weights(bool squared, const ArrayView& results) {
  if (weighted_) return evaluate(Statistic::sum, 0, squared ? squared_weights : weights, results);
  return ExactSums::of_numbers(steps_, counts_).round(steps_, results);
}

Event ValueAccumulator::evaluate(Statistic statistic, double ddof, SumOf summed, const ArrayView& results) {
  const IeeeMode ieee;
  const bool is_extreme = statistic == Statistic::minimum || statistic == Statistic::maximum;
  check::dtype({"results", results}, is_extreme ? dtype_ : DType::float64);
  Owners memory{counts_.owner(), extremes_.value_or(counts_).owner()};
  const auto limbs = [&](SumOf which) {
    if (!keeps(which)) return LimbArray{};
    memory.push_back(sums(which).memory().owner());
    return sums(which).limbs();
  };
  const CellStatistic cell{statistic,
                           weighted_,
                           ddof,
                           reinterpret_cast<const std::uint64_t*>(counts_.data()),
                           limbs(weights),
                           limbs(squared_weights),
                           limbs(summed),
                           limbs(squares),
                           reinterpret_cast<const std::uint64_t*>(extremes_.value_or(counts_).data()),
                           WideKeyCode<std::uint64_t>::of(dtype_),
                           dtype_,
                           size_of(results.dtype())};
  return steps_.last = backend_of(steps_.queue).evaluate({cell, flat(results), memory}, {steps_.last});
}

ValueAccumulator::Saved ValueAccumulator::saved() {
  Saved state{steps_.download(counts_), weighted_, {}, {}};
  for (const SumOf which : every_sum) {
    if (keeps(which)) state.sums.at(which) = sums(which).digits(steps_);
  }
  if (extremes_) state.extremes = steps_.download(*extremes_);
  return state;
}

}  // namespace ogive::detail
