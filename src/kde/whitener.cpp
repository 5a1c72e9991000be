#include "kde/whitener.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "kde/arguments.hpp"
#include "kde/kernel_shape.hpp"

namespace ogive::detail {
namespace {

/// An image whose terms are below exp(-this) times the nearest image's is far within the error bound.
constexpr Exact negligible = 34;

/// The r at which f has fallen to exp(-log_drop).
Exact reach_of(Kernel kernel, Exact log_drop) {
  return is_compact(kernel) ? 1 : kernel == Kernel::gaussian ? std::sqrt(2 * log_drop) : log_drop;
}

}  // namespace

bool is_isotropic(const Bandwidth& bandwidth, std::int64_t d) {
  const std::vector<double> deviations = bandwidth.deviations(d);
  return bandwidth.diagonal() && std::ranges::count(deviations, deviations[0]) == d;
}

Whitener::Whitener(const Workspace& workspace, const ArrayView& samples, const Bandwidth& bandwidth,
                   const KdeOptions& options, bool needs_centre)
    : workspace_(workspace), options_(options), d_(samples.shape()[1]), diagonal_(bandwidth.diagonal()) {
  const KernelShape shape(options.kernel, d_);
  const std::vector<double> deviations = bandwidth.deviations(d_);
  const std::vector<double> factor = diagonal_ ? deviations : bandwidth.factor(d_);
  Exact log_volume = 0;
  for (std::int64_t j = 0; j < d_; ++j) log_volume += std::log(Exact{factor[diagonal_ ? j : j * d_ + j]});
  log_height_ = static_cast<double>(shape.log_height - log_volume);

  // For an isotropic kernel the matrix is a power of two and scale_ holds the remaining factor, so that
  // whitening without a centre rounds no coordinate.
  const bool isotropic = is_isotropic(bandwidth, d_);
  if (isotropic) {
    const Exact per_unit = 1 / (deviations[0] * shape.width);
    matrix_.assign(d_, std::ldexp(Exact{1}, std::clamp(std::ilogb(per_unit), -1000, 1000)));
    scale_ = static_cast<double>(per_unit / matrix_[0]);
  } else {
    invert(bandwidth, shape.width);
  }
  const bool centred = needs_centre || !isotropic || !options.bounds.empty();
  for (const double centre : centred ? central_point(workspace, samples) : std::vector<double>(d_))
    mirrors_.push_back({{1, centre}});
  for (const double deviation : deviations) radii_.push_back(deviation * shape.width);

  std::vector<DoubleDouble> limits;
  for (const auto [low, high] : options.bounds)
    limits.insert(limits.end(), {to_double_double(low), to_double_double(high)});
  if (!limits.empty()) bounds_ = workspace.upload(limits);
}

void Whitener::invert(const Bandwidth& bandwidth, Exact width) {
  if (diagonal_) {
    for (const double deviation : bandwidth.deviations(d_)) matrix_.push_back(1 / (deviation * width));
    return;
  }
  const std::vector<double> factor = bandwidth.factor(d_);
  for (std::int64_t i = 0; i < d_; ++i) {
    for (std::int64_t j = 0; j <= i; ++j) {
      Exact rest = i == j ? 1 / width : 0;
      for (std::int64_t k = j; k < i; ++k) rest -= factor[i * d_ + k] * matrix_[k * (k + 1) / 2 + j];
      matrix_.push_back(rest / factor[i * d_ + i]);
    }
  }
}

Exact Whitener::width_in_r(std::size_t j) const {
  const Exact length = options_.bounds[j].high - options_.bounds[j].low;
  if (!std::isfinite(length)) return 0;
  if (diagonal_) return length / radii_[j];
  Exact square = 0;
  for (std::size_t i = j; i < radii_.size(); ++i)
    square += matrix_[i * (i + 1) / 2 + j] * matrix_[i * (i + 1) / 2 + j];
  return length * std::sqrt(square);
}

std::int64_t Whitener::find_images(Exact log_drop) {
  const bool gaussian = options_.kernel == Kernel::gaussian;
  Exact diameter = 0;
  for (std::size_t j = 0; j < options_.bounds.size(); ++j) diameter += width_in_r(j);
  std::int64_t images = 1;
  for (std::size_t j = 0; j < options_.bounds.size(); ++j) {
    std::vector<Mirror>& mirrors = mirrors_[j];
    const Exact centre = mirrors[0].origin;
    const auto [low, high] = options_.bounds[j];
    const Exact length = high - low;
    // An unbounded axis adds distance to every image of a query, so only the bounded axes set the reach.
    const Exact across = gaussian && diagonal_ ? width_in_r(j) : diameter;
    const Exact reach =
        reach_of(options_.kernel, std::min(log_drop, (gaussian ? across * across / 2 : across) + negligible));
    // Reflections tile the axis with copies of [low, high]. Copy t on each side is t - 1 lengths away.
    const Exact copies = std::isfinite(length) ? 1 + std::floor(reach * radii_[j] / length) : 1;
    const int sides = (std::isfinite(low) ? 1 : 0) + (std::isfinite(high) ? 1 : 0);
    if ((1 + sides * copies) * static_cast<Exact>(images) > max_images) {
      refuse("bounds", {"limits that need at most ", max_images, " mirror images"}, "more",
             "bound fewer axes, or use a narrower bandwidth");
    }
    for (int t = 1; t <= copies; ++t) {
      for (const auto& [limit, sign] : {std::pair{low, -1}, {high, 1}}) {
        if (!std::isfinite(limit)) continue;
        const Exact shift = t == 1 ? 0 : sign * (t - t % 2) * length;
        mirrors.push_back(t % 2 == 0 ? Mirror{1, centre - shift}
                                     : Mirror{-1, limit + (limit - centre + shift)});
      }
    }
    images *= std::ssize(mirrors);
  }
  return images;
}

WhitenedBuffer Whitener::whiten(const ArrayView& points, std::int64_t image) const {
  std::vector<DoubleDouble> origins;
  std::vector<Exact> signs;
  for (const std::vector<Mirror>& mirrors : mirrors_) {
    const Mirror& mirror = mirrors[image % std::ssize(mirrors)];
    image /= std::ssize(mirrors);
    origins.push_back(to_double_double(mirror.origin));
    signs.push_back(mirror.sign);
  }
  std::vector<DoubleDouble> entries;
  for (std::int64_t i = 0; i < d_; ++i) {
    for (std::int64_t j = diagonal_ ? i : 0; j <= i; ++j) {
      const DoubleDouble entry = to_double_double(signs[j] * matrix_[entries.size()]);
      entries.push_back(DoubleDouble::halved(entry.high, entry.low));
    }
  }

  const Points from = points_of(points);
  WhitenedBuffer result{
      workspace_.scratch<double>(points.size()), workspace_.scratch<PointFault>(from.count), {}};
  result.view = {result.points.data(), from.count, d_, scale_};
  workspace_.run(PointStage{Whitening{from, workspace_.upload(origins).data(),
                                      workspace_.upload(entries).data(), diagonal_, result.points.data()}});
  workspace_.run(PointStage{CheckPoints{from, bounds_.data(), result.points.data(), result.faults.data()}});
  return result;
}

}  // namespace ogive::detail
