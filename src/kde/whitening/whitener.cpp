#include "kde/whitening/whitener.hpp"

#include <algorithm>
#include <cmath>

#include "kde/arguments.hpp"
#include "kde/point_stages.hpp"
#include "kde/triangular.hpp"
#include "kde/whitening/periods.hpp"

namespace ogive::detail {
namespace {

/// A plain product is off by up to about 1e-11, within the span and the condition number that the contract
/// covers.
constexpr double least_plain_tolerance = 1e-8;
/// The bits in a coarse part of the matrix. With 22 for a coordinate, 10 are left for adding up their
/// products.
constexpr int coarse_bits = 21;

/// The power of two that is nearest below `x`, as far as float64 can multiply by it.
double power_of_two_below(Exact x) {
  return std::ldexp(1.0, std::clamp(ilogb(x), -1000, 1000));
}

}  // namespace

bool is_isotropic(const Bandwidth& bandwidth, std::int64_t d) {
  const std::vector<double> deviations = bandwidth.deviations(d);
  return bandwidth.diagonal() && std::ranges::count(deviations, deviations[0]) == d;
}

WhiteningNeeds WhiteningNeeds::of(const Bandwidth& bandwidth, DType samples, DType queries,
                                  double tolerance) {
  const bool precise =
      kde_result_dtype(samples, queries) == DType::float64 && tolerance < least_plain_tolerance;
  return {precise || bandwidth.diagonal(), is_wide_integer(samples) || is_wide_integer(queries)};
}

Whitener::Whitener(const Workspace& workspace, const ArrayView& samples, const KdeOptions& options,
                   WhiteningNeeds needs)
    : workspace_(workspace),
      kernel_(options.kernel),
      d_(samples.shape()[1]),
      diagonal_(options.bandwidth.diagonal()),
      axes_(d_) {
  const KernelShape shape(options.kernel, d_);
  const std::vector<Exact> matrix = invert(options.bandwidth, shape);
  upload(matrix, needs.compensated);

  const bool centred =
      needs.centred || !is_isotropic(options.bandwidth, d_) || !options.bounds.empty() || has_period(options);
  const std::vector<double> centre = centred ? central_point(workspace, samples) : std::vector<double>(d_);
  std::vector<AxisMap> maps;
  for (std::int64_t j = 0; j < d_; ++j) {
    AxisExtent& axis = axes_[j];
    axis.ends = ends_of_axis(workspace.queue(), samples, options, j);
    const auto [low, high] = axis.ends;
    has_images_ = has_images_ || isfinite(low) || isfinite(high);
    const Exact period = axis.map.period = period_of(options, j);
    const Exact middle = (low + high) / 2;
    axis.map.origin =
        to_double_double(period > 0 ? middle + period * round((centre[j] - middle) / period) : centre[j]);
    maps.push_back(axis.map);
    if (!isfinite(high - low)) continue;
    Exact square = 0;
    for (std::int64_t i = j; !diagonal_ && i < d_; ++i) square += matrix[i * d_ + j] * matrix[i * d_ + j];
    axis.length = (high - low) * (diagonal_ ? 1 / axis.radius : axis.map.scale * sqrt(square));
  }
  maps_ = workspace.upload(maps);

  std::vector<DoubleDouble> limits;
  for (const auto [low, high] : options.bounds)
    limits.insert(limits.end(), {to_double_double(low), to_double_double(high)});
  if (!limits.empty()) bounds_ = workspace.upload(limits);
}

std::vector<Exact> Whitener::invert(const Bandwidth& bandwidth, const KernelShape& shape) {
  const std::vector<double> deviations = bandwidth.deviations(d_);
  std::vector<double> factor = diagonal_ ? deviations : bandwidth.factor(d_);
  Exact log_volume = 0;
  std::vector<Exact> matrix;
  for (std::int64_t j = 0; j < d_; ++j) {
    log_volume += log(Exact{factor[diagonal_ ? j : j * d_ + j]});
    AxisExtent& axis = axes_[j];
    axis.radius = deviations[j] * shape.width;
    axis.map.scale = power_of_two_below(1 / axis.radius);
    if (diagonal_) matrix.push_back(1 / (axis.radius * axis.map.scale));
    for (std::int64_t k = 0; !diagonal_ && k <= j; ++k) factor[j * d_ + k] *= axis.map.scale;
  }
  log_height_ = static_cast<double>(shape.log_height - log_volume);
  if (is_isotropic(bandwidth, d_)) {
    // The rest goes into the scale, so that whitening without a centre rounds no coordinate.
    scale_ = static_cast<double>(matrix[0]);
    std::ranges::fill(matrix, 1);
  }
  if (diagonal_) return matrix;
  const Exact per_width = 1 / shape.width;
  matrix.reserve(d_ * d_);
  for (const double element : inverse_of_lower(factor, d_)) matrix.push_back(element * per_width);
  return matrix;
}

void Whitener::upload(const std::vector<Exact>& matrix, bool compensated) {
  const std::int64_t columns = diagonal_ ? 1 : d_;
  matrix_size_ = round_up(d_, product_rows) * columns;
  std::vector<double> all(matrix_size_ * (compensated ? 3 : 1));
  std::ranges::transform(matrix, all.begin(), [](Exact x) { return static_cast<double>(x); });
  for (std::int64_t first = 0; compensated && first < d_ * columns; first += columns) {
    double most = 0;
    for (std::int64_t i = first; i < first + columns; ++i) most = std::max(most, std::abs(all[i]));
    const double shifter = std::ldexp(0x1.8p52, std::ilogb(most) + 1 - coarse_bits);
    for (std::int64_t i = first; i < first + columns; ++i) {
      const SplitNumber parts = SplitNumber::of({all[i], 0}, shifter);
      all[matrix_size_ + i] = parts.coarse;
      all[2 * matrix_size_ + i] = parts.fine;
    }
  }
  matrices_ = workspace_.upload(all);
}

std::optional<Images> Whitener::images(Exact log_drop, std::int64_t most, double factor) const {
  std::vector<AxisExtent> widened = axes_;
  for (AxisExtent& axis : widened) {
    axis.radius *= factor;
    axis.length /= factor;
  }
  return Images::within(log_drop, most, widened, kernel_, diagonal_);
}

Whitening Whitener::whitening(const ArrayView& points, const AxisMap* maps, double* to) const {
  const auto part = [&](int i) {
    return matrices_.size() > matrix_size_ ? matrices_.data() + i * matrix_size_ : nullptr;
  };
  return {points_of(points),
          maps != nullptr ? maps : maps_.data(),
          matrices_.data(),
          part(1),
          part(2),
          diagonal_,
          to};
}

CheckPoints Whitener::checking(const Whitening& done, PointFault* faults) const {
  return {done.from, bounds_.data(), done.to, faults};
}

WhitenedBuffer Whitener::whiten(const ArrayView& points, const AxisMap* maps, bool bounded) const {
  const std::int64_t count = points.shape()[0];
  WhitenedBuffer result{workspace_.scratch<double>(points.size()), workspace_.scratch<PointFault>(count), {}};
  result.view = {result.points.data(), count, d_, scale_};
  // On a GPU an interrupt is heard between stages, so none may be long.
  const std::int64_t slice = 1 + workspace_.terms_per_stage() / (d_ * (diagonal_ ? 1 : d_));
  for (std::int64_t first = 0; first < count; first += slice) {
    const Whitening stage = whitening(points.rows(first, std::min(slice, count - first)), maps,
                                      result.points.data() + first * d_);
    CheckPoints check = checking(stage, result.faults.data() + first);
    if (!bounded) check.bounds = nullptr;
    workspace_.run(PointStage{stage});
    workspace_.run(PointStage{check});
  }
  return result;
}

}  // namespace ogive::detail
