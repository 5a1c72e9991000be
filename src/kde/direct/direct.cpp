#include "kde/direct/direct.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ogive::detail {
namespace {

/// In more dimensions, the rounding of a float32 squared distance could exceed the error bound.
constexpr std::int64_t max_float32_dimensions = 1024;

/// A power of two to multiply coordinates by. It brings a large width below 1, so that a squared distance
/// overflows only where the log density does. It raises a tiny width just enough that squares do not
/// underflow, since more could overflow the coordinates.
double prescale_for(long double width, bool in_float64) {
  const int exponent = std::ilogb(width);
  const int highest = in_float64 ? 1021 : 125;
  return std::ldexp(
      1.0, std::clamp(std::clamp(exponent, in_float64 ? -400 : -40, -1) - exponent, -highest, highest));
}

}  // namespace

KdeJob direct_job(const ArrayView& samples, const ArrayView& queries, const ArrayView& result, Kernel kernel,
                  long double width) {
  const bool in_float64 = result.dtype() == DType::float64 || samples.shape()[1] > max_float32_dimensions ||
                          width < 0x1p-150 || width > 0x1p150;
  const double prescale = prescale_for(width, in_float64);
  const long double scaled = width * prescale;
  return {.samples = samples,
          .queries = queries,
          .density = result,
          .kernel = kernel,
          .in_float64 = in_float64,
          .prescale = prescale,
          .rate = static_cast<double>(std::numbers::log2e_v<long double> / (2 * scaled * scaled))};
}

ArrayView view_of(const Workspace& workspace, const WhitenedPoints& whitened) {
  return ArrayView(whitened.points, {whitened.count, whitened.dimensions}, workspace.queue().device());
}

void direct_log_sums(const Workspace& workspace, const WhitenedPoints& samples, const WhitenedPoints& queries,
                     Kernel kernel, const std::int64_t* excluded, double* log_sums) {
  const Device device = workspace.queue().device();
  KdeJob job = direct_job(view_of(workspace, samples), view_of(workspace, queries),
                          ArrayView(log_sums, {queries.count}, device), kernel, 1.0L / samples.scale);
  if (samples.weights != nullptr) job.weights = ArrayView(samples.weights, {samples.count}, device);
  job.weight_unit = 1;
  job.excluded = excluded;
  backend_of(workspace.queue()).kde(job, {}).wait();
}

}  // namespace ogive::detail
