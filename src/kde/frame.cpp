#include "kde/frame.hpp"

#include <algorithm>
#include <cmath>

#include "kde/arguments.hpp"
#include "kde/kernel_shape.hpp"
#include "text.hpp"

namespace ogive::detail {
namespace {

/// An image whose terms are this far below the nearest one's, as a logarithm, changes no digit of the bound.
constexpr Exact negligible = 34;
/// The logarithm below which a density is zero.
constexpr Exact underflow = 760;

Split split(Exact value) {
  const auto high = static_cast<double>(value);
  return {high, static_cast<double>(value - high)};
}

/// The r beyond which images do not count, where the nearest may be at up to `nearest`.
Exact reach_of(const KdeOptions& options, Exact nearest) {
  if (is_compact(options.kernel)) return 1;
  const bool gaussian = options.kernel == Kernel::gaussian;
  Exact depth = gaussian ? nearest * nearest / 2 : nearest;
  if (!options.log) depth = options.tolerance > 0 ? 0 : std::min(depth, underflow);
  return gaussian ? std::sqrt(2 * (depth + negligible)) : depth + negligible;
}

}  // namespace

Frame::Frame(const Workspace& workspace, const ArrayView& samples, const Bandwidth& bandwidth,
             const KdeOptions& options, bool needs_centre)
    : workspace_(workspace), d_(samples.shape()[1]), diagonal_(bandwidth.diagonal()) {
  const KernelShape shape(options.kernel, d_);
  const std::vector<double> deviations = bandwidth.deviations(d_);
  const std::vector<double> factor = diagonal_ ? deviations : bandwidth.factor(d_);
  Exact log_volume = 0;
  for (std::int64_t j = 0; j < d_; ++j) log_volume += std::log(Exact{factor[diagonal_ ? j : j * d_ + j]});
  log_height_ = static_cast<double>(shape.log_height - log_volume);

  // A round kernel scales by a power of two and needs no centre, so that no coordinate is rounded.
  const bool round = diagonal_ && std::ranges::count(deviations, deviations[0]) == d_;
  if (round) {
    const Exact per_unit = 1 / (deviations[0] * shape.width);
    matrix_.assign(d_, std::ldexp(Exact{1}, std::clamp(std::ilogb(per_unit), -1000, 1000)));
    scale_ = static_cast<double>(per_unit / matrix_[0]);
  } else {
    invert(bandwidth, shape.width);
  }
  const bool centred = needs_centre || !round || !options.bounds.empty();
  find_mirrors(centred ? central_point(workspace, samples) : std::vector<double>(d_), deviations, shape.width,
               options);

  std::vector<double> limits;
  for (const auto [low, high] : options.bounds) limits.insert(limits.end(), {low, high});
  if (!limits.empty()) bounds_ = workspace.upload(limits);
}

void Frame::invert(const Bandwidth& bandwidth, Exact width) {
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

Exact Frame::stretch(std::int64_t j) const {
  if (diagonal_) return matrix_[j] * scale_;
  Exact square = 0;
  for (std::int64_t i = j; i < d_; ++i) square += matrix_[i * (i + 1) / 2 + j] * matrix_[i * (i + 1) / 2 + j];
  return std::sqrt(square);
}

void Frame::find_mirrors(const std::vector<double>& centre, const std::vector<double>& deviations,
                         Exact width, const KdeOptions& options) {
  const auto length_of = [&](std::int64_t j) {
    return Exact{options.bounds[j].high} - options.bounds[j].low;
  };
  Exact diameter = 0;
  for (std::int64_t j = 0; j < std::ssize(options.bounds); ++j)
    diameter += std::isfinite(length_of(j)) ? length_of(j) * stretch(j) : 0;
  const bool separable = diagonal_ && options.kernel == Kernel::gaussian;

  for (std::int64_t j = 0; j < d_; ++j) {
    std::vector<Mirror>& mirrors = mirrors_.emplace_back(1, Mirror{1, centre[j]});
    if (options.bounds.empty()) continue;
    const auto [low, high] = options.bounds[j];
    const Exact length = length_of(j);
    // Between two walls there is an image in every cell of that length; those in cell t are t - 1 cells away.
    const Exact cells = std::isfinite(length)
                            ? 1 + std::floor(reach_of(options, separable ? length * stretch(j) : diameter) *
                                             deviations[j] * width / length)
                            : 1;
    const int walls = (std::isfinite(low) ? 1 : 0) + (std::isfinite(high) ? 1 : 0);
    if ((1 + walls * cells) * static_cast<Exact>(images_) > max_images) {
      refuse("bounds: expected limits that need at most ", max_images,
             " mirror images, found more; bound fewer axes, or use a narrower bandwidth");
    }
    for (int t = 1; t <= cells; ++t) {
      for (const auto& [wall, way] : {std::pair{low, -1}, {high, 1}}) {
        if (!std::isfinite(wall)) continue;
        const Exact shift = t == 1 ? 0 : way * (t - t % 2) * length;
        mirrors.push_back(t % 2 == 0 ? Mirror{1, centre[j] - shift}
                                     : Mirror{-1, wall + (Exact{wall} - centre[j] + shift)});
      }
    }
    images_ *= std::ssize(mirrors);
  }
}

Whitened Frame::whiten(const ArrayView& points, std::int64_t image) const {
  std::vector<Split> origins;
  std::vector<Exact> signs;
  for (const std::vector<Mirror>& mirrors : mirrors_) {
    const Mirror& mirror = mirrors[image % std::ssize(mirrors)];
    image /= std::ssize(mirrors);
    origins.push_back(split(mirror.origin));
    signs.push_back(mirror.sign);
  }
  std::vector<Split> entries;
  for (std::int64_t i = 0; i < d_; ++i) {
    for (std::int64_t j = diagonal_ ? i : 0; j <= i; ++j) {
      const Split entry = split(signs[j] * matrix_[entries.size()]);
      entries.push_back(Split::halved(entry.high, entry.low));
    }
  }

  const Points from = points_of(points);
  Whitened result{workspace_.scratch<double>(points.size()), workspace_.scratch<PointFault>(from.count), {}};
  result.cloud = {result.points.data(), from.count, d_, scale_};
  workspace_.run(PointStage{Whitening{from, workspace_.upload(origins).data(),
                                      workspace_.upload(entries).data(), diagonal_, result.points.data()}});
  workspace_.run(PointStage{CheckPoints{from, bounds_.data(), result.points.data(), result.faults.data()}});
  return result;
}

}  // namespace ogive::detail
