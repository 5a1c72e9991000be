#include "ogive/kde.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend.hpp"
#include "float_mode.hpp"
#include "ogive/checks.hpp"
#include "ogive/dispatch.hpp"
#include "text.hpp"

namespace ogive {

using detail::refuse;

namespace {

/// Past this, the rounding of a float32 squared distance could exceed the error bound.
constexpr std::int64_t max_float32_dimensions = 1024;
constexpr std::int64_t max_dimensions = std::int64_t{1} << 20;

struct Reading {
  DType result;  ///< the narrowest type that a KDE of this type is computed in
  bool centre;   ///< whether even float64 would round it
};

const DispatchTable<Reading>& readings() {
  using enum DType;
  static const DispatchTable<Reading> table{
      {{boolean, int8, int16, uint8, uint16, float16, bfloat16, float32}, {float32, false}},
      {{int32, uint32, float64}, {float64, false}},
      {{int64, uint64, time64}, {float64, true}},
  };
  return table;
}

void check_weight_type(DType dtype) {
  std::vector<DType> numbers = readings().supported();
  std::erase(numbers, DType::time64);
  if (std::ranges::count(numbers, dtype) == 0) refuse_dtype("weights", name(dtype), numbers);
}

ArrayView as_points(std::string_view label, const ArrayView& array) {
  check::max_ndim({label, array}, 2);
  if (array.ndim() == 2) return array;
  const std::int64_t width = size_of(array.dtype());
  const Shape strides{array.ndim() == 1 ? array.strides()[0] : width, width};
  return {array.data(),
          array.dtype(),
          {array.size(), 1},
          {strides, array.device(), false, array.swapped(), array.owner()}};
}

/// Shrinks a bandwidth above 1, so that a squared distance overflows only where the log density does. A small
/// one is raised no further than needed to keep squares from underflowing, since coordinates could overflow.
double prescale_for(double bandwidth, bool in_float64) {
  const int exponent = std::ilogb(bandwidth);
  const int highest = in_float64 ? 1021 : 125;
  return std::ldexp(
      1.0, std::clamp(std::clamp(exponent, in_float64 ? -400 : -40, -1) - exponent, -highest, highest));
}

}  // namespace

std::vector<DType> kde_dtypes() {
  return readings().supported();
}

DType kde_result_dtype(DType samples, DType queries) {
  return std::max(readings().at(samples, "samples").result, readings().at(queries, "queries").result);
}

Event kde(const Queue& queue, const ArrayView& samples, const ArrayView& queries, const ArrayView& density,
          const KdeOptions& options) {
  const detail::IeeeMode ieee;
  const DType result = kde_result_dtype(samples.dtype(), queries.dtype());
  const ArrayView sample_points = as_points("samples", samples);
  const ArrayView query_points = as_points("queries", queries);
  const std::int64_t d = sample_points.shape()[1];
  check::min_size({"samples", samples}, 1);
  if (d > max_dimensions) {
    refuse("samples: expected at most ", max_dimensions, " dimensions, found shape ",
           detail::describe(samples.shape()), "; samples are rows, so it may need transposing");
  }
  if (query_points.shape()[1] != d) {
    refuse("queries: expected shape (m, ", d, "), the dimension of the samples, found ",
           detail::describe(queries.shape()));
  }
  const double h = options.bandwidth;
  if (!(h > 0) || !std::isfinite(h)) refuse("bandwidth: expected a positive finite number, found ", h);
  if (options.weights) check_weight_type(options.weights->dtype());
  check::ndim({"weights", options.weights}, 1);
  check::size({"weights", options.weights}, sample_points.shape()[0]);

  const check::Arguments inputs{{"samples", samples}, {"queries", queries}, {"weights", options.weights}};
  const check::Arguments output{"density", density};
  check::dtype(output, result);
  check::size(output, query_points.shape()[0]);
  check::writable(output);
  check::on_device_or_host(queue, inputs);
  check::on_device_or_host(queue, output);
  check::no_overlap(inputs, output);

  const bool float32_bandwidth = h >= 0x1p-150 && h <= 0x1p150;
  const bool in_float64 = result == DType::float64 || d > max_float32_dimensions || !float32_bandwidth;
  const double prescale = prescale_for(h, in_float64);
  // Each dimension adds the rounding error of this sum, so it is taken in the wider type.
  const long double log_width =
      std::log(static_cast<long double>(h)) + std::log(2 * std::numbers::pi_v<long double>) / 2;
  return queue.backend().kde({.samples = sample_points,
                              .queries = query_points,
                              .weights = options.weights,
                              .density = density,
                              .log = options.log,
                              .in_float64 = in_float64,
                              .centre = readings().at(samples.dtype(), "samples").centre ||
                                        readings().at(queries.dtype(), "queries").centre,
                              .prescale = prescale,
                              .rate = std::numbers::log2e / (2 * (h * prescale) * (h * prescale)),
                              .log_norm = static_cast<double>(-log_width * static_cast<long double>(d))},
                             options.after);
}

std::vector<double> kde(const ArrayView& samples, const ArrayView& queries, const KdeOptions& options) {
  const auto evaluate = [&]<class Real>(Real) {
    std::vector<Real> density(queries.ndim() == 0 ? 1 : queries.shape()[0]);
    kde(cpu_queue(), samples, queries, density, options);
    return std::vector<double>(density.begin(), density.end());
  };
  return kde_result_dtype(samples.dtype(), queries.dtype()) == DType::float32 ? evaluate(0.0F)
                                                                              : evaluate(0.0);
}

}  // namespace ogive
