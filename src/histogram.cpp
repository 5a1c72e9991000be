#include "ogive/histogram.hpp"

#include <array>
#include <cmath>

#include "backend.hpp"
#include "exact.hpp"
#include "float_mode.hpp"
#include "ogive/checks.hpp"
#include "ogive/dispatch.hpp"
#include "ogive/range.hpp"
#include "plan_cache.hpp"
#include "storage.hpp"
#include "text.hpp"

namespace ogive {
namespace {

/// The value of a key, or nothing for NaN and NaT.
template <class Key>
std::optional<Number> number_of(DType dtype, std::uint64_t key) {
  const auto code = detail::KeyCode<Key>::of(dtype);
  if (key < code.first_number) return std::nullopt;
  const Key bits = code.bits(static_cast<Key>(key));
  if (is_floating(dtype) || dtype == DType::boolean) {
    std::array<std::byte, sizeof(double)> element{};
    detail::store(element.data(), bits, false);
    return detail::load_as<double>(element.data(), dtype, false);
  }
  if (is_signed_integer(dtype)) return std::int64_t{static_cast<std::make_signed_t<Key>>(bits)};
  return std::uint64_t{bits};
}

using KeyReader = std::optional<Number> (*)(DType, std::uint64_t);

const DispatchTable<KeyReader>& sample_types() {
  using enum DType;
  static const DispatchTable<KeyReader> table{
      {{boolean, int8, uint8}, number_of<std::uint8_t>},
      {{int16, uint16, float16, bfloat16}, number_of<std::uint16_t>},
      {{int32, uint32, float32}, number_of<std::uint32_t>},
      {{int64, uint64, float64, time64}, number_of<std::uint64_t>},
  };
  return table;
}

/// The nearest float64 that is not further in than `number`, looking `toward` one of the infinities.
double round_outward(const Number& number, double toward) {
  const auto exact = std::visit([](auto value) { return static_cast<detail::Exact>(value); }, number);
  const auto nearest = static_cast<double>(exact);
  return (toward < 0 ? nearest > exact : nearest < exact) ? std::nextafter(nearest, toward) : nearest;
}

void check_counts(const Queue& queue, const check::Arguments& inputs, const ArrayView& counts,
                  std::int64_t bins) {
  const check::Arguments output{"counts", counts};
  check::dtype(output, DType::int64);
  check::size(output, bins);
  check::writable(output);
  check::on_device_or_host(queue, inputs);
  check::on_device_or_host(queue, output);
  check::no_overlap(inputs, output);
}

}  // namespace

std::vector<DType> histogram_dtypes() {
  return sample_types().supported();
}

Event histogram(const Queue& queue, const ArrayView& samples, const Axis& axis, const ArrayView& counts,
                const HistogramOptions& options) {
  const detail::IeeeMode ieee;
  sample_types().at(samples.dtype(), "samples");
  check_counts(queue, {"samples", samples}, counts, axis.bins());
  return queue.backend().histogram(
      {samples, axis.plans().get(axis, samples.dtype()), std::nullopt, counts, options.accumulate},
      options.after);
}

Event histogram(const Queue& queue, const ArrayView& samples, const ArrayView& edges, LastEdge last,
                const ArrayView& counts, const HistogramOptions& options) {
  const detail::IeeeMode ieee;
  sample_types().at(samples.dtype(), "samples");
  sample_types().at(edges.dtype(), "edges");
  check::ndim({"edges", edges}, 1);
  check::min_size({"edges", edges}, 2);
  Axis::check_bins(edges.size() - 1);
  check_counts(queue, {{"samples", samples}, {"edges", edges}}, counts, edges.size() - 1);
  return queue.backend().histogram(
      {samples, nullptr, detail::GivenEdges{edges, last}, counts, options.accumulate}, options.after);
}

std::vector<std::int64_t> histogram(const ArrayView& samples, const Axis& axis) {
  std::vector<std::int64_t> counts(axis.bins());
  histogram(cpu_queue(), samples, axis, counts, {.accumulate = true});
  return counts;
}

std::optional<SampleRange> sample_range(const Queue& queue, const ArrayView& samples, const RangeOptions& options) {
  const detail::IeeeMode ieee;
  const Events& after = options.after;
  const KeyReader number = sample_types().at(samples.dtype(), "samples");
  check::on_device_or_host(queue, {"samples", samples});
  if (samples.size() == 0) return std::nullopt;
  const detail::KeyRange keys = queue.backend().key_range(samples, after);
  const auto lowest = number(samples.dtype(), keys.lowest);
  const auto highest = number(samples.dtype(), keys.highest);
  if (!lowest || !highest) {
    detail::refuse("samples: an automatic range needs finite samples, found ",
                   samples.dtype() == DType::time64 ? "NaT" : "NaN", "; give a range to leave those out");
  }
  return SampleRange{*lowest, *highest};
}

Axis covering_axis(const Queue& queue, const ArrayView& samples, std::int64_t bins, const RangeOptions& after) {
  const detail::IeeeMode ieee;
  Axis::check_bins(bins);
  const std::optional<SampleRange> range = sample_range(queue, samples, after);
  if (!range) return Axis::even(bins, 0, 1);
  const double lo = round_outward(range->lowest, -detail::infinity<double>);
  const double hi = round_outward(range->highest, detail::infinity<double>);
  if (std::isinf(lo) || std::isinf(hi)) {
    detail::refuse(
        "samples: an automatic range needs finite samples, found infinity; give a range to leave those out");
  }
  const double pad = lo == hi ? 0.5 : 0;
  if (lo - pad == hi + pad) {
    detail::refuse("bins: too many bins for the range: every sample is ", lo,
                   ", where float64 is too coarse");
  }
  return Axis::even(bins, lo - pad, hi + pad);
}

}  // namespace ogive
