// The entry points of bincount: a histogram whose bin plan has a slot for each integer, and no tables.

#include "ogive/bincount.hpp"

#include <algorithm>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "histogram/call.hpp"
#include "numeric/exact.hpp"
#include "ogive/detail/services.hpp"
#include "ogive/dispatch.hpp"

namespace ogive {
namespace {

void check_type(const ArrayView& x) {
  if (x.dtype() > DType::uint64) detail::refuse_dtype("x", name(x.dtype()), bincount_dtypes());
}

}  // namespace

std::vector<DType> bincount_dtypes() {
  std::vector<DType> dtypes = histogram_dtypes();
  std::erase_if(dtypes, [](DType dtype) { return dtype > DType::uint64; });
  return dtypes;
}

std::int64_t bincount_length(const Queue& queue, const ArrayView& x, const RangeOptions& options) {
  check_type(x);
  const std::optional<SampleRange> range = sample_range(queue, x, options);
  if (!range) return 0;
  const detail::Exact lowest = detail::exact(range->lowest);
  const detail::Exact highest = detail::exact(range->highest);
  if (lowest < 0) detail::refuse("x", "no negative values", static_cast<std::int64_t>(lowest));
  if (highest >= Axis::max_bins) {
    detail::refuse("x", {"values below ", Axis::max_bins, ", the most bins"},
                   static_cast<std::uint64_t>(highest));
  }
  return static_cast<std::int64_t>(highest) + 1;
}

detail::PlannedCoordinate detail::planned_integers(const ArrayView& x, std::int64_t length) {
  check_type(x);
  if (length < 0 || length > Axis::max_bins) refuse("length", {"0 to ", Axis::max_bins, " bins"}, length);
  return {x, length, std::make_shared<BinPlan>(length, x.dtype())};
}

Event bincount(const Queue& queue, const ArrayView& x, std::int64_t length, const ArrayView& totals,
               const HistogramOptions& options) {
  const detail::IeeeMode ieee;
  const detail::PlannedCoordinate values = detail::planned_integers(x, length);
  if (length > 0) return detail::run_histogram(queue, {&values, 1}, totals, options);
  check::size({"totals", totals}, 0);
  return detail::join_events(queue, options.after, {});
}

std::vector<std::int64_t> bincount(const ArrayView& x) {
  const Queue queue = cpu_queue();
  std::vector<std::int64_t> counts(bincount_length(queue, x));
  bincount(queue, x, std::ssize(counts), counts, {.accumulate = true});
  return counts;
}

}  // namespace ogive
