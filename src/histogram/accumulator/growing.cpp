#include "histogram/accumulator/growing.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "axis/growth.hpp"
#include "axis/traits.hpp"
#include "core/text.hpp"
#include "histogram/call.hpp"
#include "histogram/range.hpp"
#include "numeric/exact.hpp"

namespace ogive::detail {
namespace {

/// A pass that looks for distinct integers cuts its intervals into this many pieces in all, or one for each
/// sample if those are fewer. Each interval gets at least `min_pieces`.
constexpr std::int64_t pieces_per_pass = std::int64_t{1} << 18;
constexpr std::int64_t min_pieces = 8;
/// The labels of this many samples are often those of all, which one pass can then confirm.
constexpr std::int64_t head_samples = std::int64_t{1} << 14;

/// One coordinate of a fill, less the repeats that broadcasting has made of both it and the masks.
class Column {
 public:
  Column(const Queue& queue, const ArrayView& samples, const RangeOptions& options)
      : queue_(queue), samples_(samples), options_(options) {
    check::Arguments unused;
    check_selection(samples, options.selection, unused);
    Shape shape = samples.shape();
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (std::ranges::all_of(arrays(), [&](const ArrayView* array) { return array->strides()[i] == 0; }))
        shape[i] = std::min<std::int64_t>(shape[i], 1);
    }
    crop(shape);
  }

  DType dtype() const { return samples_.dtype(); }
  std::int64_t size() const { return samples_.size(); }

  Column head() const {
    Shape shape = samples_.shape();
    std::int64_t room = head_samples;
    for (std::int64_t& length : std::views::reverse(shape)) {
      length = std::min(length, room);
      room /= std::max<std::int64_t>(length, 1);
    }
    Column first = *this;
    first.crop(shape);
    return first;
  }

  std::optional<SampleRange> finite_range() const { return range_of(queue_, samples_, options_, true); }

  /// Underflow, the bins, overflow, NaN.
  std::vector<std::int64_t> counts(const Axis& axis) const {
    std::vector<std::int64_t> found(axis.bins() + flow_cells);
    histogram(queue_, samples_, axis, found,
              {.selection = options_.selection, .flow = true, .after = options_.after})
        .wait();
    return found;
  }

  /// The distinct integers, in order. Each pass counts pieces of the intervals that are known to hold some.
  std::vector<std::int64_t> distinct() const {
    const std::optional<SampleRange> range = finite_range();
    if (!range) return {};
    if (exact(range->highest) > INT64_MAX) refuse("samples", "labels that fit int64", exact(range->highest));
    std::vector<Interval> intervals{
        {static_cast<std::int64_t>(exact(range->lowest)), static_cast<std::int64_t>(exact(range->highest))}};
    while (std::ranges::any_of(intervals, [](const Interval& each) { return each.first != each.last; }))
      intervals = occupied(pieces_of(intervals));
    std::vector<std::int64_t> labels(intervals.size());
    std::ranges::transform(intervals, labels.begin(), &Interval::first);
    return labels;
  }

 private:
  struct Interval {
    std::int64_t first;
    std::int64_t last;
  };

  std::vector<ArrayView*> arrays() {
    std::vector<ArrayView*> all{&samples_};
    if (options_.selection.where) all.push_back(&*options_.selection.where);
    for (ArrayView& mask : options_.selection.nulls) all.push_back(&mask);
    return all;
  }

  void crop(const Shape& shape) {
    for (ArrayView* array : arrays()) *array = array->restrided(shape, array->strides());
  }

  std::vector<Interval> pieces_of(const std::vector<Interval>& intervals) const {
    const std::uint64_t each =
        std::max(min_pieces, std::min(pieces_per_pass, samples_.size()) / std::ssize(intervals));
    if (std::ssize(intervals) > Axis::max_bins / min_pieces)
      refuse("samples", {"at most ", Axis::max_bins / min_pieces, " distinct labels in a fill"}, "more");
    std::vector<Interval> pieces;
    for (const auto [first, last] : intervals) {
      const auto beyond = [&](std::int64_t from) { return static_cast<std::uint64_t>(last) - from; };
      const auto reach = static_cast<std::int64_t>(beyond(first) / each);
      std::int64_t next = first;
      for (; std::cmp_greater(beyond(next), reach); next += reach + 1) pieces.push_back({next, next + reach});
      pieces.push_back({next, last});
    }
    return pieces;
  }

  /// There are no samples between the pieces, so each bin may reach to the next.
  std::vector<Interval> occupied(const std::vector<Interval>& pieces) const {
    std::vector<std::int64_t> edges(pieces.size() + 1, pieces.back().last);
    std::ranges::transform(pieces, edges.begin(), &Interval::first);
    const std::vector<std::int64_t> found = counts(Axis::from_edges(edges));
    std::vector<Interval> kept;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (found[1 + i] != 0) kept.push_back(pieces[i]);
    }
    return kept;
  }

  const Queue& queue_;
  ArrayView samples_;
  RangeOptions options_;
};

/// Some of the samples' labels, in order, among which are all that `axis` lacks.
std::vector<std::int64_t> integers_in(const Column& column, const Axis& axis) {
  check_category_samples(axis, column.dtype());
  const auto has_all = [&](const Axis& category) {
    return column.counts(category)[category.bins() + 1] == 0;
  };
  if (column.size() <= head_samples) return has_all(axis) ? std::vector<std::int64_t>{} : column.distinct();
  std::vector<std::int64_t> first = column.head().distinct();
  const Axis::Labels likely = AxisAccess::traits(axis).labels->united(first, "samples");
  return has_all(likely == axis.labels() ? axis : Axis::category(likely)) ? first : column.distinct();
}

/// The same for strings, in the order of their dictionary.
Axis::Labels labels_in(const Column& column, const Axis& axis, const std::vector<std::string>* dictionary) {
  if (dictionary == nullptr) return integers_in(column, axis);
  const LabelSet& known = *AxisAccess::traits(axis).labels;
  std::vector<std::string> labels;
  if (std::ranges::all_of(*dictionary,
                          [&](const std::string& label) { return known.find(label) < known.size(); }))
    return labels;
  const std::vector<std::int64_t> counts = column.counts(Axis::integer(0, std::ssize(*dictionary)));
  DictionaryEncoder occurring;
  for (std::size_t code = 0; code < dictionary->size(); ++code) {
    if (counts[1 + code] != 0) occurring.encode((*dictionary)[code]);
  }
  return occurring.dictionary();
}

}  // namespace

GrowingFill::GrowingFill(const OrderedQueue& steps, const std::vector<Axis>& axes,
                         const std::vector<Coordinate>& coordinates, const Selection& selection,
                         const Events& after)
    : given_(coordinates) {
  if (std::ranges::none_of(axes, &Axis::grows)) return;
  std::vector<Axis> wide = axes;
  std::vector<Growth> growths(axes.size());
  Shape bins(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[i];
    if (axis.grows()) {
      const Column column(steps.queue, coordinates[i].samples, {selection, steps.and_last(after)});
      if (const auto& known = AxisAccess::traits(axis).labels) {
        const auto* dictionary = AxisAccess::traits(coordinates[i].axis).dictionary.get();
        Axis::Labels all = known->united(labels_in(column, axis, dictionary), "samples");
        if (all != axis.labels()) wide[i] = AxisAccess::with_labels(axis, std::move(all));
      } else if (const std::optional<SampleRange> range = column.finite_range()) {
        growths[i] = growth_for(axis, *range);
      }
    }
    bins[i] = growths[i].below + wide[i].bins() + growths[i].above;
  }
  try {
    histogram_shape({}, bins, true);
  } catch (const InvalidArgument&) {  // it would blame the bins
    refuse("samples", {"values that the axes reach with at most ", max_cells, " cells"},
           {"some that need ", describe(bins), " bins"});
  }
  grown_ = coordinates;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (!axes[i].grows()) continue;
    wide[i] = grown(wide[i], growths[i]);
    const auto dictionary = AxisAccess::traits(coordinates[i].axis).dictionary;
    grown_[i].axis = dictionary ? wide[i].with_dictionary(*dictionary) : wide[i];
  }
  regrouping_ = widening(axes, wide);
}

}  // namespace ogive::detail
