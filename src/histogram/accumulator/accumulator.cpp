#include "histogram/accumulator/accumulator.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "histogram/magnitudes.hpp"

namespace ogive::detail {
namespace {

/// Counts that could pass this move to the sums, which cannot overflow. It allows for the bound's own
/// rounding.
constexpr double max_count = 0x1p62;
/// Integers up to this are exact in float64.
constexpr double max_exact_integer = 0x1p53;

/// The low or the high 32 bits of 64-bit integers. Only the high ones have a sign.
ArrayView half_of(const ArrayView& integers, bool high) {
  const bool comes_second = high == ((std::endian::native == std::endian::little) != integers.swapped());
  return integers.retyped(high && integers.dtype() == DType::int64 ? DType::int32 : DType::uint32,
                          comes_second ? 4 : 0);
}

/// One reduction's sums during a job. If there are none yet, they are made with the limbs that the job asks
/// for.
class GrowingSums final : public KeptSums {
 public:
  GrowingSums(OrderedQueue& steps, std::int64_t cells, ExactSums* sums)
      : steps_(steps), cells_(cells), sums_(sums) {}

  void make_room(const TermBounds& terms, std::int64_t additions) override {
    const bool is_new = sums_ == nullptr;
    if (is_new) sums_ = &made_.emplace(steps_, cells_, TermBounds{terms.starts, 0});
    if (sums_->make_room(steps_, terms, additions) || is_new) steps_.last.wait();
  }

  LimbArray limbs() const override { return sums_->limbs(); }
  const ArrayView& memory() const override { return sums_->memory(); }
  ExactSums take() && { return std::move(*sums_); }

 private:
  OrderedQueue& steps_;
  std::int64_t cells_;
  ExactSums* sums_;
  std::optional<ExactSums> made_;
};

}  // namespace

Accumulator::Accumulator(const Queue& queue, Shape shape, std::vector<Reduction> reductions)
    : steps_{queue}, shape_(std::move(shape)), reductions_(std::move(reductions)) {}

Accumulator Accumulator::of_counts(const Queue& queue, const ArrayView& counts, double bound,
                                   std::vector<Reduction> reductions) {
  Accumulator made(queue, counts.shape(), std::move(reductions));
  made.counts_ = made.steps_.duplicate(counts);
  made.count_bound_ = made.weight_bound_ = bound;
  return made;
}

Accumulator Accumulator::of_numbers(const Queue& queue, std::span<const ArrayView> numbers,
                                    std::vector<Reduction> reductions) {
  const IeeeMode ieee;
  Accumulator made(queue, numbers.front().shape(), std::move(reductions));
  for (const ArrayView& array : numbers)
    made.sums_.push_back(ExactSums::of_numbers(made.steps_, made.steps_.duplicate(array)));
  made.weight_bound_ = infinity<double>;
  return made;
}

Accumulator Accumulator::of_digits(const Queue& queue, Shape shape, std::span<const Digits> digits,
                                   std::vector<Reduction> reductions) {
  if (digits.size() != reductions.size())
    refuse("digits", {"a set for each of ", reductions.size(), " sums"}, digits.size());
  Accumulator made(queue, std::move(shape), std::move(reductions));
  for (const Digits& each : digits) {
    if (each.rows.ndim() == 2 && each.rows.shape()[1] != product(made.shape_))
      refuse("digits", {"rows of ", product(made.shape_), " cells"}, each.rows.shape()[1]);
    made.sums_.push_back(ExactSums::of_digits(made.steps_, each));
  }
  made.weight_bound_ = infinity<double>;
  return made;
}

bool Accumulator::is_accessible(const Queue& queue) const {
  const OrderedQueue there{queue};
  if (counts_) return there.can_access(*counts_);
  return sums_.empty() ? queue.device() == steps_.queue.device() : there.can_access(sums_[0].memory());
}

Event Accumulator::add(std::span<const PlannedCoordinate> coordinates, const HistogramOptions& options,
                       const std::optional<Power>& power) {
  const IeeeMode ieee;
  HistogramOptions checked = options;
  if (power) checked.weights.reset();
  const Shape shape = check_inputs(steps_.queue, coordinates, checked);
  if (shape != shape_) refuse("samples", {"a histogram of shape ", describe(shape_)}, describe(shape));
  if (product(shape_) == 0)
    return steps_.last = join_events(steps_.queue, steps_.and_last(options.after), {});
  const FlatOrder order = order_of(coordinates, options);
  HistogramJob job = job_of(coordinates, options, order);
  job.accumulate = true;
  if (options.weights && power)
    return add_powers(std::move(job), {order.over(*options.weights), power}, options.after);
  if (options.weights) return add_weighted(std::move(job), order, *options.weights, options.after);

  const auto samples = static_cast<double>(job.samples());
  if (count_bound_ + samples > max_count) fold_counts();
  if (!counts_) counts_ = zero_counts(steps_, shape_);
  count_bound_ += samples;
  weight_bound_ += samples;
  job.counts = flat(*counts_);
  return steps_.last = backend_of(steps_.queue).histogram(job, steps_.and_last(options.after));
}

Event Accumulator::add_weighted(HistogramJob job, const FlatOrder& order, const ArrayView& weights,
                                const Events& after) {
  Backend& backend = backend_of(steps_.queue);
  const bool complex = is_complex(weights.dtype());
  if (complex != (std::ranges::count(reductions_, Reduction::imaginary_sum) != 0))
    refuse<UnsupportedType>("weights", complex ? "real numbers" : "complex numbers", name(weights.dtype()));
  // Integers are measured first, since their size decides how they are read and whether a total may overflow.
  std::optional<Magnitudes> integers;
  if (!complex && !is_floating(weights.dtype())) {
    integers = job.samples() == 0
                   ? Magnitudes{}
                   : Magnitudes::of(weights.dtype(), backend.key_range({order.over(weights), job.masks, true},
                                                                       steps_.and_last(after)));
  }
  const bool in_halves = integers && integers->greatest >= max_exact_integer;

  // The job refers to these, so they must not move.
  std::vector<ArrayView> views;
  views.reserve(complex || in_halves ? 2 : 0);
  std::vector<GrowingSums> growing;
  growing.reserve(reductions_.size());
  sums_.reserve(reductions_.size());
  job.sums.reserve(reductions_.size() + 1);
  for (std::size_t i = 0; i < reductions_.size(); ++i) {
    GrowingSums& kept = growing.emplace_back(steps_, job.cells(), sums_.empty() ? nullptr : &sums_[i]);
    const bool squared = reductions_[i] == Reduction::sum_of_squares;
    std::optional<Power> power;
    if (squared || integers) power = Power{.exponent = squared ? 2 : 1};
    std::optional<LimbSpan> starts;
    if (integers) starts = integers->raised(power).span<double>();
    const auto add_sum = [&](const ArrayView& array, const std::optional<Power>& how) {
      job.sums.push_back({{order.over(array), how}, {}, &kept, starts});
    };
    if (complex) {
      add_sum(views.emplace_back(part_of(weights, reductions_[i] == Reduction::imaginary_sum ? 1 : 0)),
              power);
    } else if (in_halves && !squared) {
      add_sum(views.emplace_back(half_of(weights, false)), power);
      add_sum(views.emplace_back(half_of(weights, true)), Power{.scale = 0x1p32});
    } else {
      add_sum(weights, power);
    }
  }
  weight_bound_ += integers ? static_cast<double>(job.samples()) * integers->greatest : infinity<double>;
  steps_.last = backend.histogram(job, steps_.and_last(after));
  for (std::size_t i = sums_.size(); i < growing.size(); ++i) sums_.push_back(std::move(growing[i]).take());
  return steps_.last;
}

Event Accumulator::add_powers(HistogramJob job, const WeightSource& source, const Events& after) {
  fold_counts();
  GrowingSums kept(steps_, job.cells(), sums_.data());
  job.sums.push_back({source, {}, &kept, LimbSpan{0, Limbs<double>::starts}});
  weight_bound_ = infinity<double>;
  return steps_.last = backend_of(steps_.queue).histogram(job, steps_.and_last(after));
}

void Accumulator::fold_counts() {
  if (!counts_ && !sums_.empty()) return;
  const std::int64_t cells = product(shape_);
  std::vector<ExactSums> folded;
  for (std::size_t i = 0; i < reductions_.size(); ++i) {
    const bool counted = counts_ && reductions_[i] != Reduction::imaginary_sum;
    const ExactSums more = counted ? ExactSums::of_numbers(steps_, *counts_) : ExactSums(steps_, cells, {});
    folded.push_back(sums_.empty() ? more : sums_[i].plus(steps_, more));
  }
  sums_ = std::move(folded);
  counts_.reset();
  count_bound_ = 0;
}

void Accumulator::merge(Accumulator other) {
  const IeeeMode ieee;
  if (other.shape_ != shape_ || other.reductions_ != reductions_)
    refuse("other", {"the same sums, for cells of shape ", describe(shape_)}, describe(other.shape_));
  Accumulator total = *this;
  total.steps_.last = join_events(steps_.queue, steps_.and_last({other.steps_.last}), {});
  total.weight_bound_ += other.weight_bound_;
  if (sums_.empty() && other.sums_.empty() && count_bound_ + other.count_bound_ <= max_count) {
    total.counts_ = counts_ ? total.steps_.duplicate(*counts_) : zero_counts(total.steps_, shape_);
    if (other.counts_) add_counts(total.steps_, *other.counts_, *total.counts_);
    total.count_bound_ += other.count_bound_;
  } else {
    total.fold_counts();
    other.steps_ = total.steps_;
    other.fold_counts();
    total.steps_ = other.steps_;
    for (std::size_t i = 0; i < reductions_.size(); ++i)
      total.sums_[i] = total.sums_[i].plus(total.steps_, other.sums_[i]);
  }
  *this = std::move(total);
}

void Accumulator::negate() {
  fold_counts();
  std::vector<ExactSums> changed = sums_;
  for (std::size_t i = 0; i < reductions_.size(); ++i) {
    if (reductions_[i] != Reduction::sum_of_squares) changed[i] = sums_[i].negated(steps_);
  }
  sums_ = std::move(changed);
}

std::optional<ArrayView> Accumulator::plain_counts() {
  if (!sums_.empty()) return std::nullopt;
  if (!counts_) counts_ = zero_counts(steps_, shape_);
  return counts_;
}

Event Accumulator::round(std::size_t reduction, const ArrayView& totals) {
  const IeeeMode ieee;
  check::size({"totals", totals}, product(shape_));
  check::writable({"totals", totals});
  check::on_device_or_host(steps_.queue, {"totals", totals});
  if (totals.size() == 0) return steps_.last;
  if (totals.dtype() == DType::int64) {
    if (const std::optional<ArrayView> counts = plain_counts()) return steps_.copy(*counts, totals);
  }
  fold_counts();
  return sums_.at(reduction).round(steps_, totals);
}

Digits Accumulator::digits(std::size_t reduction) {
  const IeeeMode ieee;
  fold_counts();
  return sums_.at(reduction).digits(steps_);
}

Accumulator Accumulator::regrouped(Shape shape, const CellMap& map) {
  const IeeeMode ieee;
  if (!sums_.empty() || count_bound_ > max_count) fold_counts();
  Accumulator made(steps_.queue, std::move(shape), reductions_);
  made.count_bound_ = count_bound_;
  made.weight_bound_ = weight_bound_;
  if (counts_) {
    made.counts_ = zero_counts(steps_, made.shape_);
    add_counts(steps_, *counts_, *made.counts_, map);
  }
  for (const ExactSums& sums : sums_) made.sums_.push_back(sums.regrouped(steps_, product(made.shape_), map));
  made.steps_ = steps_;
  return made;
}

Accumulator Accumulator::copy_for(const Queue& queue) {
  const IeeeMode ieee;
  Accumulator copy(queue, shape_, reductions_);
  copy.count_bound_ = count_bound_;
  copy.weight_bound_ = weight_bound_;
  OrderedQueue& there = copy.steps_;
  const bool near = (counts_ || !sums_.empty()) && is_accessible(queue);
  if (near) there.last = steps_.last;
  if (counts_) copy.counts_ = there.duplicate(near ? *counts_ : steps_.download(*counts_));
  for (const ExactSums& sums : sums_)
    copy.sums_.push_back(near ? sums.regrouped(there, product(shape_))
                              : ExactSums::of_digits(there, sums.digits(steps_)));
  if (near) steps_.last = there.last;
  return copy;
}

}  // namespace ogive::detail
