// The entry points that find the range of the samples. A back end finds the lowest and highest key.

#include "histogram/range.hpp"

#include <array>
#include <cmath>

#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "core/storage.hpp"
#include "core/text.hpp"
#include "histogram/call.hpp"
#include "numeric/exact.hpp"

namespace ogive {
namespace {

/// `number` as a float64, rounded `toward` one of the infinities.
double round_outward(const Number& number, double toward) {
  const detail::Exact exact = detail::exact(number);
  const auto nearest = static_cast<double>(exact);
  return (toward < 0 ? nearest > exact : nearest < exact) ? std::nextafter(nearest, toward) : nearest;
}

}  // namespace

std::optional<Number> detail::value_of_key(DType dtype, std::uint64_t key) {
  return with_bits(size_of(dtype), [&]<class Key>(Key) -> std::optional<Number> {
    const auto code = KeyCode<Key>::of(dtype);
    if (key < code.first_number) return std::nullopt;
    const Key bits = code.bits(static_cast<Key>(key));
    if (is_signed_integer(dtype)) return std::int64_t{static_cast<std::make_signed_t<Key>>(bits)};
    if (!is_floating(dtype) && dtype != DType::boolean) return std::uint64_t{bits};
    std::array<std::byte, sizeof(double)> element{};
    store(element.data(), bits, false);
    return load_as<double>(element.data(), dtype, false);
  });
}

std::optional<SampleRange> sample_range(const Queue& queue, const ArrayView& samples,
                                        const RangeOptions& options) {
  return detail::range_of(queue, samples, options, false);
}

std::optional<SampleRange> detail::range_of(const Queue& queue, const ArrayView& samples,
                                            const RangeOptions& options, bool only_finite) {
  const IeeeMode ieee;
  check_sample_type(samples.dtype(), "samples");
  check::Arguments inputs{"samples", samples};
  check_selection(samples, options.selection, inputs);
  check::on_device_or_host(queue, inputs);
  if (samples.size() == 0) return std::nullopt;
  const FlatOrder order(samples);
  const KeyRange keys = backend_of(queue).key_range(
      {order.over(samples), masks_of(options.selection, order), false, only_finite}, options.after);
  if (keys.lowest > keys.highest) return std::nullopt;
  const auto lowest = value_of_key(samples.dtype(), keys.lowest);
  const auto highest = value_of_key(samples.dtype(), keys.highest);
  if (!lowest || !highest) {
    refuse_because("samples",
                   {"an automatic range needs finite samples, found ",
                    samples.dtype() == DType::time64 ? "NaT" : "NaN", "; give a range to leave those out"});
  }
  return SampleRange{*lowest, *highest};
}

std::optional<SampleRange> detail::finite_range(const Queue& queue, const ArrayView& samples,
                                                const RangeOptions& options) {
  const std::optional<SampleRange> range = sample_range(queue, samples, options);
  if (range && (isinf(exact(range->lowest)) || isinf(exact(range->highest)))) {
    refuse_because(
        "samples",
        "an automatic range needs finite samples, found infinity; give a range to leave those out");
  }
  return range;
}

Axis covering_axis(const Queue& queue, const ArrayView& samples, std::int64_t bins,
                   const RangeOptions& options) {
  const detail::IeeeMode ieee;
  detail::check_bins(bins);
  const std::optional<SampleRange> range = detail::finite_range(queue, samples, options);
  if (!range) return Axis::even(bins, 0, 1);
  const double lo = round_outward(range->lowest, -detail::infinity<double>);
  const double hi = round_outward(range->highest, detail::infinity<double>);
  const double pad = lo == hi ? 0.5 : 0;
  if (lo - pad == hi + pad) {
    detail::refuse_because(
        "bins", {"too many bins for the range: every sample is ", lo, ", where float64 is too coarse"});
  }
  return Axis::even(bins, lo - pad, hi + pad);
}

}  // namespace ogive
